// The Predict view: type values in, or give a file.

import { byId, card, fill, h, latestOnly, options, problem, toast } from "./dom.js";
import { modelView, runPicker } from "./model.js";
import { acceptDrops, checkSize, dropzone, onChosen } from "./opening.js";
import { post, save, state } from "./server.js";

const LEVELS = [50, 80, 90, 95, 99];
const newest = latestOnly();
let typed = new Map(); // what the user entered, kept from run to run on one table
let typedFor = null;
let level = 0.95;

function field({ name, value, hint, levels }) {
  const input = levels ? h("select", options(levels)) : h("input", { autocomplete: "off" });
  input.value = typed.get(name) ?? value;
  if (input.selectedIndex < 0) input.value = value;
  input.oninput = () => typed.set(name, input.value);
  return { name, input, row: h("label.field", h("span", h("bdi", name), h("small", hint)), input) };
}

function chance({ name, share, text }) {
  return h("div.chance", h("bdi", name), h("progress", { value: share, "aria-label": name }), h("span", text));
}

function answer({ problem: message, value, interval, chances, note }) {
  if (message) return problem(message);
  return [
    h("p.value", { id: "prediction" }, value),
    interval && h("p.interval", { id: "interval" }, h("strong", interval.range), h("span.hint", interval.meaning)),
    chances.map(chance),
    note && h("p.caution", note),
  ];
}

function fileCard(run) {
  const input = h("input", { type: "file", id: "predict-file", hidden: true });
  const zone = dropzone("Drop a file, or choose one", "You get its rows back as CSV, each with a prediction.", () => input.click());
  const error = h("div");
  async function take(file) {
    zone.classList.add("busy");
    try {
      checkSize(file);
      const response = await post(`runs/${run.id}/predictions?${new URLSearchParams({ name: file.name, level })}`, file);
      await save(response, `${file.name.replace(/\.[^.]*$/, "")}-predictions.csv`);
      const { message, notes } = JSON.parse(response.headers.get("x-summary"));
      fill(error, notes.map((note) => h("p.caution", note)));
      toast(message);
    } catch ({ message }) {
      fill(error, problem(message));
    }
    zone.classList.remove("busy");
  }
  onChosen(input, take);
  acceptDrops(zone, take, (isOver) => zone.classList.toggle("over", isOver));
  return card("Predict a whole file", zone, input, error);
}

function levelPicker(onChange) {
  const option = (n) => h("option", { value: n / 100, selected: n / 100 === level }, `${n}% interval`);
  function onchange({ target }) {
    level = Number(target.value);
    onChange();
  }
  return h("select.picker", { "aria-label": "Interval", onchange }, LEVELS.map(option));
}

export const showPredict = modelView("predict", (run, results) => {
  if (typedFor !== state.table) [typed, typedFor] = [new Map(), state.table];
  const fields = results.inputs.map(field);
  const output = h("div", { id: "answer", "aria-live": "polite" });
  async function ask(event) {
    if (event?.type === "submit") event.preventDefault();
    const values = Object.fromEntries(fields.map(({ name, input }) => [name, input.value]));
    const asked = post(`runs/${run.id}/predict`, { values, level }).then((response) => response.json());
    fill(output, answer(await newest(asked).catch(({ message }) => ({ problem: message }))));
  }
  const form = h("form.fields", { oninput: ask, onsubmit: ask }, fields.map((f) => f.row));
  const heading = h("div.heading", h("h2", "Predicted ", h("bdi", results.target)), results.has_interval && levelPicker(ask));
  const title = h("div", h("h2", "Try values of your own"), h("p.hint", results.title));
  fill(
    byId("predict"),
    h("div.title", title, runPicker("predict-run")),
    h("div.asking", h("div.card", form), h("div.card.answer", heading, output)),
    fileCard(run),
  );
  ask();
});
