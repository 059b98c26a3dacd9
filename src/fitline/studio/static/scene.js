// The live charts. Frames are merged as they arrive, and only the newest is ever drawn.

import { draw, figure } from "./charts.js";
import { byId, changes, fill, h, latestOnly, toast } from "./dom.js";
import { act, get, state } from "./server.js";
import { openTab } from "./tabs.js";
import { theme } from "./theme.js";

const [sceneChanged, newest] = [changes(), latestOnly()];
let latest = { scene: null, data: {} }; // every dataset of the scene, by chart
let shown = { scene: null, charts: [] };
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

async function update({ name, view, drawn }) {
  const fresh = Object.entries(latest.data[name] ?? {}).filter(([set, rows]) => drawn[set] !== rows);
  for (const [set, rows] of fresh) view.data(set, (drawn[set] = rows));
  if (fresh.length) await view.runAsync();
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

function lossTools() {
  const { by, log } = state.view;
  const radio = (value, text) => {
    const onchange = () => act("view", { by: value, log });
    return h("label", h("input", { type: "radio", name: "by", id: `by-${value}`, checked: by === value, onchange }), text);
  };
  const onchange = () => act("view", { by, log: !log });
  return [
    h("div.segments.small", { role: "radiogroup", "aria-label": "Loss by" }, radio("epoch", "Epoch"), radio("batch", "Batch")),
    h("div.segments.small", h("label", h("input", { type: "checkbox", id: "log-axis", checked: log, onchange }), "Log")),
  ];
}

async function rebuild() {
  const { scene, charts } = await newest(get("scene", { theme: theme() }));
  const figures = charts.map((chart) => figure(chart, chart.name === "loss" && lossTools()));
  const focused = byId("scene").contains(document.activeElement) && document.activeElement.id;
  const built = (shown = { scene, charts: [] });
  fill(byId("scene"), figures.map(({ node }) => node));
  if (focused) byId(focused)?.focus();
  for (const [index, { name, panels }] of charts.entries()) {
    const view = await draw(figures[index].boxes[0], panels[0].spec);
    if (view) built.charts.push({ name, view, drawn: {} });
  }
  latest.readout &&= { ...latest.readout };
  drawSoon();
  if (state.awaits_viewer && built === shown && charts.length) act("seen");
}

export function showScene() {
  // Between two runs the last charts stay, so that the page does not jump.
  byId("scene").classList.toggle("stale", !state.scene);
  if (state.scene && sceneChanged(state.scene, theme())) rebuild().catch((error) => toast(error.message));
  drawSoon();
}
