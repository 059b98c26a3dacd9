// What the Results and Predict views share: the selected run's model, or why there is none.

import { byId, changes, empty, fill, h, latestOnly, problem } from "./dom.js";
import { act, get, selectedRun, state } from "./server.js";
import { startRun } from "./settings.js";
import { showTab } from "./tabs.js";
import { theme } from "./theme.js";

function absence(run) {
  if (!run) {
    const button = h("button.primary", { onclick: () => startRun("exact") }, "Fit exactly");
    return empty("No model yet", "Choose a target and its features, then fit.", button);
  }
  if (run.problem) return [problem(run.problem), empty(`${run.name} has no model`, "Change the settings, and try again.")];
  const stop = h("button", { onclick: () => act("control", { run: run.id, button: "stop" }) }, run.kind === "exact" ? "Cancel" : "Stop and keep it");
  if (run.ended) return empty(`${run.name} was stopped before it had a model`, "Fit again to get one.");
  if (run.kind === "exact") return h("div.empty.busy", h("p", "Fitting…"), stop);
  const watch = h("button.primary", { onclick: () => showTab("train") }, "Watch it train");
  const text = "Let it finish, or stop it and use the model as it stands.";
  return empty(`${run.name} has not finished`, text, h("div.row", watch, stop));
}

export function runPicker(id) {
  const onchange = ({ target }) => act("select", { run: Number(target.value) });
  const option = (run) => h("option", { value: run.id, selected: run.id === state.selected }, `${run.name}: ${run.label}`);
  return state.runs.length > 1 && h("select.picker", { id, "aria-label": "Run", onchange }, state.runs.map(option));
}

/** Returns the function that keeps a view up to date. `render` is given the run and its results. */
export function modelView(id, render) {
  const [changed, newest] = [changes(), latestOnly()];
  return async () => {
    const run = selectedRun();
    if (!changed(run?.id, run?.ended, state.runs.map((each) => each.id), theme())) return;
    const hadFocus = document.activeElement.id === `${id}-run`;
    try {
      const results = await newest(run?.has_model ? get(`runs/${run.id}/results`) : Promise.resolve());
      if (results) render(run, results);
      else fill(byId(id), runPicker(`${id}-run`), absence(run));
    } catch (error) {
      fill(byId(id), problem(error.message));
    }
    if (hadFocus) byId(`${id}-run`)?.focus();
  };
}
