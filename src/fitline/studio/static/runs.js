// The table of runs, which is also the key to the charts' colours.

import { byId, changes, fill, h, icon, scrolling } from "./dom.js";
import { act, setup, state } from "./server.js";
import { writeSettings } from "./settings.js";
import { theme } from "./theme.js";

const runsChanged = changes();

const statusPill = (run) => h(`span.status.${run.status}`, run.status);

export function swatch({ colour, kind }) {
  const node = h("span.swatch");
  if (colour !== null) node.style.borderColor = setup.colours[theme()][colour];
  node.classList.toggle("dashed", kind === "exact");
  return node;
}

function row(run) {
  const isSelected = run.id === state.selected;
  const select = () => act("select", { run: run.id }).then(() => run.form && writeSettings(run.form));
  const remove = (event) => {
    event.stopPropagation();
    act("control", { run: run.id, button: "remove" });
  };
  return h(
    "tr",
    { onclick: select, "aria-current": isSelected && "true" },
    h("th", { scope: "row" }, h("button.plain", { id: `run-${run.id}`, "aria-pressed": `${isSelected}` }, swatch(run), run.name)),
    h("td.text", run.label, h("small", run.columns)),
    h("td", run.epochs),
    h("td", run.loss),
    h("td", run.score),
    h("td.text", statusPill(run)),
    h("td", h("button.quiet", { "aria-label": `Remove ${run.name}`, onclick: remove }, icon("close"))),
  );
}

export function showRuns() {
  if (!runsChanged(state.runs, state.selected, theme())) return;
  const node = byId("runs");
  const focused = node.contains(document.activeElement) && document.activeElement.id;
  const head = h(
    "tr",
    ["Run", "Settings"].map((text) => h("th.text", text)),
    ["Epochs", "Training loss", "Held out"].map((text) => h("th", text)),
    h("th.text", "Status"),
    h("td"),
  );
  const table = h("table.figures", h("thead", head), h("tbody", state.runs.map(row)));
  const hint = h("span.hint", "Change a setting and train again to compare.");
  fill(node, h("div.heading", h("h2", "Runs"), hint), scrolling("Runs", table));
  node.hidden = !state.runs.length;
  if (focused) byId(focused)?.focus();
}
