// The side panel: target, features, method and options. A draft survives a reload.

import { byId, fill, h, options, say } from "./dom.js";
import { flagOf, makeFields, readFields, valueOf, writeFields } from "./fields.js";
import { change, refresh, selectedRun, state } from "./server.js";
import { showSettings, showTab } from "./tabs.js";

const MANY_COLUMNS = 12;
const form = byId("settings");
let table, fields, ticks, lastTarget;

const isDescent = () => form.elements.method.value === "descent";
const draftKey = () => `${state.instance} ${table.id}`;

export const chosenTarget = () => byId("target").value;

function read() {
  const features = ticks.filter((tick) => tick.box.checked).map((tick) => tick.name);
  return { target: chosenTarget(), features, values: readFields(fields) };
}

export function writeSettings({ target, features, values }) {
  byId("target").value = lastTarget = target;
  for (const { name, box } of ticks) box.checked = features.includes(name);
  form.elements.method.value = values.optimizer ? "descent" : "exact";
  writeFields(fields, values);
  tidy();
}

/** Show only what applies. */
function tidy() {
  const values = Object.fromEntries(fields.map((field) => [field.keyword, valueOf(field)]));
  for (const { row, group, exact_only, needs: [other, ...allowed] } of fields) {
    const isMet = !other || (allowed.length ? allowed.includes(values[other]) : values[other]);
    row.hidden = !isMet || (isDescent() ? exact_only : group === "descent");
  }
  const wanted = byId("filter").value.toLowerCase();
  for (const { name, row, box } of ticks) {
    row.hidden = name === chosenTarget() || !name.toLowerCase().includes(wanted);
    box.disabled = Boolean(values.formula);
  }
  byId("target").disabled = Boolean(values.formula);
  byId("by-formula").hidden = !values.formula;
  byId("fit").textContent = isDescent() ? "Train" : "Fit";
  sessionStorage.setItem("draft", JSON.stringify({ key: draftKey(), form: read() }));
}

function tickFor({ name, kind, unusable }) {
  const box = h("input", { type: "checkbox" });
  const row = h("label", { title: unusable ?? name }, box, h("bdi", name), h(`span.kind.${kind}`, { "aria-hidden": "true" }, kind));
  return { name, unusable, box, row };
}

export function showSettingsFor(opened) {
  table = opened;
  const names = table.columns.map((column) => column.name);
  fields = makeFields(["descent", "model", "more"], names);
  ticks = table.columns.map(tickFor);
  const rows = (isMore) => fields.filter((f) => (f.group === "more") === isMore).map((f) => f.row);
  fill(byId("target"), options(names));
  fill(byId("features"), ticks.map((tick) => tick.row));
  fill(byId("main-fields"), rows(false));
  fill(byId("more-fields"), rows(true));
  Object.assign(byId("filter"), { value: "", hidden: names.length <= MANY_COLUMNS });
  byId("columns").hidden = Boolean(table.lesson);
  const draft = JSON.parse(sessionStorage.getItem("draft"));
  writeSettings(draft?.key === draftKey() ? draft.form : (selectedRun()?.form ?? table.form));
  showError(null);
  form.hidden = false;
}

/** The message names an option, so its field is marked. */
function showError(message) {
  say(byId("settings-error"), message);
  for (const { keyword, input } of fields) {
    const isNamed = Boolean(message?.startsWith(`${flagOf(keyword)} `));
    input.setAttribute("aria-invalid", isNamed);
    if (isNamed && input.closest("details")) byId("more").open = true;
    if (isNamed) input.focus();
  }
}

/** Start a run with the settings as they stand, by this method if one is given. */
export async function startRun(method) {
  if (method) form.elements.method.value = method;
  tidy();
  try {
    await change("runs", read());
    showError(null);
    showTab(isDescent() ? "train" : "results");
  } catch (error) {
    showSettings(true);
    showError(error.message);
  }
}

function tickShown(wanted) {
  for (const tick of ticks) if (!tick.row.hidden) tick.box.checked = wanted(tick);
  tidy();
}

form.oninput = tidy;
form.onsubmit = (event) => {
  event.preventDefault();
  startRun();
};
byId("tick-all").onclick = () => tickShown((tick) => !tick.unusable);
byId("tick-none").onclick = () => tickShown(() => false);
byId("target").onchange = () => {
  // A former target is more often an outcome than a cause, so it is not ticked unasked.
  ticks.find((tick) => tick.name === lastTarget).box.checked = false;
  lastTarget = chosenTarget();
  tidy();
  refresh();
};
