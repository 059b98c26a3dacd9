// The live charts. Frames are merged as they arrive, and only the newest is ever drawn.

import { draw, figure } from "./charts.js";
import { byId, changes, fill, h, latestOnly, toast } from "./dom.js";
import { swatch } from "./runs.js";
import { act, get, state } from "./server.js";
import { openTab } from "./tabs.js";
import { theme } from "./theme.js";

const ROOM_MILLISECONDS = 1200;
const [sceneChanged, newest] = [changes(), latestOnly()];
let latest = { scene: null, data: {} }; // every dataset of the scene, by chart
let shown = { scene: null, charts: [] };
const legend = h("p.legend");
let isDrawing = false;

export function takeFrame({ scene, data, readout }) {
  if (scene !== latest.scene) latest = { scene, data: {} };
  for (const [chart, sets] of Object.entries(data)) latest.data[chart] = { ...latest.data[chart], ...sets };
  latest.readout = readout;
  drawSoon();
}

function drawSoon() {
  if (isDrawing || openTab() !== "train") return;
  isDrawing = true;
  requestAnimationFrame(async () => {
    const { readout } = latest;
    try {
      if (readout) showReadout(readout);
      if (latest.scene === shown.scene) await Promise.all(shown.charts.map(update));
      byId("scene").dispatchEvent(new CustomEvent("drawn", { detail: readout }));
    } finally {
      isDrawing = false;
    }
    if (readout !== latest.readout) drawSoon();
  });
}

async function update(chart) {
  const { name, view, drawn } = chart;
  const fresh = Object.entries(latest.data[name] ?? {}).filter(([set, rows]) => drawn[set] !== rows);
  if (!fresh.length) return;
  const isFirst = !Object.keys(drawn).length;
  for (const [set, rows] of fresh) view.data(set, (drawn[set] = rows));
  await view.runAsync();
  // New rows can bring wider labels. Making room costs a second drawing, so it is done seldom.
  if (isFirst) await view.resize().runAsync();
  else if (name !== "fit") chart.timer ??= setTimeout(makeRoom, ROOM_MILLISECONDS, chart);
}

function makeRoom(chart) {
  chart.timer = null;
  if (shown.charts.includes(chart)) chart.view.resize().runAsync();
}

function showReadout({ figures, share }) {
  const list = byId("readout");
  if (list.children.length !== figures.length) fill(list, figures.map(() => h("div", h("dt"), h("dd"))));
  figures.forEach((texts, index) => {
    [...list.children[index].children].forEach((node, part) => {
      if (node.textContent !== texts[part]) node.textContent = texts[part];
    });
  });
  byId("progress").style.transform = `scaleX(${share})`;
}

const changeView = (part) => act("view", { ...state.view, ...part });

function columnPicker({ columns, column }) {
  const option = (value, text) => h("option", { value, selected: value === column }, text);
  const onchange = ({ target }) => changeView({ column: target.value });
  const choices = [...columns.map((name) => option(name, `Along ${name}`)), option("", "Predicted against actual")];
  return columns.length > 0 && h("select.picker", { id: "along", "aria-label": "What to draw", onchange }, choices);
}

function lossTools() {
  const { by, log } = state.view;
  const radio = (value, text) => {
    const onchange = () => changeView({ by: value });
    return h("label", h("input", { type: "radio", name: "by", id: `by-${value}`, checked: by === value, onchange }), text);
  };
  const onchange = () => changeView({ log: !log });
  return [
    h("div.segments.small", { role: "radiogroup", "aria-label": "Loss by" }, radio("epoch", "Epoch"), radio("batch", "Batch")),
    h("div.segments.small", h("label", h("input", { type: "checkbox", id: "log-axis", checked: log, onchange }), "Log")),
  ];
}

/** Resolves to the view that takes the frames: the overlay, if points hold still beneath it. */
async function drawLive(box, { panels, overlay }) {
  const view = await draw(box, panels[0].spec);
  return view && overlay ? draw(box.appendChild(h("div.overlay")), overlay) : view;
}

async function rebuild() {
  const { scene, charts, along } = await newest(get("scene", { theme: theme() }));
  const tools = { fit: () => columnPicker(along), loss: lossTools };
  const figures = charts.map((chart) => figure(chart, tools[chart.name]?.()));
  const focused = byId("scene").contains(document.activeElement) && document.activeElement.id;
  const built = (shown = { scene, charts: [] });
  fill(byId("scene"), figures.map(({ node }) => node));
  if (focused) byId(focused)?.focus();
  figures.find(({ chart }) => chart.name === "loss")?.boxes[0].after(legend);
  for (const { chart, boxes } of figures) {
    const view = await drawLive(boxes[0], chart);
    if (view) built.charts.push({ name: chart.name, view, drawn: {} });
  }
  latest.readout &&= { ...latest.readout };
  drawSoon();
  if (state.awaits_viewer && built === shown && charts.length) act("seen");
}

export function showScene() {
  const runs = state.runs.filter((run) => state.compared.includes(run.id));
  fill(legend, runs.map((run) => h("span", swatch(run), run.name)));
  // Between two runs the last charts stay, so that the page does not jump.
  byId("scene").classList.toggle("stale", !state.scene);
  if (state.scene && sceneChanged(state.scene, theme())) rebuild().catch((error) => toast(error.message));
  drawSoon();
}
