// The Results view: scores, terms, notes, charts, downloads and the command.

import { drawPanels, figure, showCharts } from "./charts.js";
import { byId, card, fill, h, icon, noteList, options, problem, textTable, toast } from "./dom.js";
import { modelView, runPicker } from "./model.js";
import { get, request, save } from "./server.js";
import { theme } from "./theme.js";

function downloadButton(run, name, text) {
  async function onclick({ currentTarget: button }) {
    button.classList.add("busy");
    await request(`runs/${run.id}/${name}`)
      .then((response) => save(response, name))
      .catch((error) => toast(error.message));
    button.classList.remove("busy");
  }
  return h("button", { onclick, title: `Download ${name}` }, icon("download"), text);
}

function commandCard({ command, command_hint }) {
  const code = h("code", { id: "command" }, command);
  async function onclick() {
    getSelection().selectAllChildren(code);
    await navigator.clipboard.writeText(command).then(
      () => toast("Copied the command."),
      () => toast("The command is selected. Copy it with the keyboard."),
    );
  }
  const title = h("div.heading", h("h2", "Repeat this run"), h("span.hint", command_hint));
  return h("div.card", title, h("div.command", code, h("button", { onclick }, icon("copy"), "Copy")));
}

const tile = ({ label, value, detail }) => h("div.card", h("dt", label), h("dd", value), h("dd.hint", detail));

/** The chart of effects shows the leading columns, or the one that is picked. */
function effectPicker(run, columns) {
  const picker = h("select.picker", { "aria-label": "Column" }, h("option", { value: "" }, "Leading columns"), options(columns));
  picker.onchange = async () => {
    const chart = await get(`runs/${run.id}/effect`, { theme: theme(), column: picker.value }).catch((error) => toast(error.message));
    if (!chart) return;
    const old = picker.closest("figure");
    const drawn = figure(chart, picker);
    drawn.node.classList.add("wide");
    old.replaceWith(drawn.node);
    picker.focus();
    await drawPanels(drawn);
  };
  return picker;
}

/** The first two charts stand above the tables. */
async function addCharts(leading, rest, run, { inputs }) {
  const columns = inputs.map((input) => input.name);
  const tools = (chart) => chart.name === "effect" && columns.length > 1 && effectPicker(run, columns);
  try {
    const charts = await get(`runs/${run.id}/charts`, { theme: theme() });
    await showCharts(leading, charts.slice(0, 2), tools);
    await showCharts(rest, charts.slice(2), tools);
  } catch (error) {
    fill(leading, problem(error.message));
  }
}

export const showResults = modelView("results", (run, results) => {
  const [leading, rest] = [h("div.charts.leading"), h("div.charts")];
  const actions = [
    runPicker("results-run"),
    downloadButton(run, "model.json", "Model"),
    downloadButton(run, "report.html", "Report"),
  ];
  fill(
    byId("results"),
    h("div.title", h("div", h("h2", results.title), h("p.hint", results.extent)), h("div.row", actions)),
    h("dl.tiles", results.tiles.map(tile)),
    leading,
    results.equation && card("Equation", h("p.equation", results.equation)),
    results.tables.map((table) => card(table.title, textTable(table), table.footnote && h("p.hint", table.footnote))),
    results.notes.length > 0 && card("Notes", noteList(results.notes)),
    commandCard(results),
    results.script && card("The lesson's script", h("pre", { tabindex: 0 }, results.script)),
    rest,
  );
  addCharts(leading, rest, run, results);
});
