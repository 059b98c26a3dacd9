// Puts the charts that Python defines on the page, and keeps them fitted to their boxes.

import { fill, h, problem } from "./dom.js";

const ERRORS_ONLY = 1;
const library = import("../vega.js");
const views = new Map();

const sizes = new ResizeObserver((entries) => {
  for (const { target, contentRect: { width, height } } of entries) {
    const view = views.get(target);
    const size = `${Math.round(width)} ${Math.round(height)}`;
    if (!view || !width || target.dataset.size === size) continue;
    target.dataset.size = size;
    view.width(width).height(height).resize().runAsync();
  }
});

function forgetRemoved() {
  for (const [box, view] of views) {
    if (box.isConnected) continue;
    sizes.unobserve(box);
    views.delete(box);
    view.finalize();
  }
}

/** Draw in a box that is on the page. Resolves to the view, or to null if the box has gone. */
export async function draw(box, spec) {
  await library;
  forgetRemoved();
  if (!box.isConnected) return null;
  const [width, height] = [box.clientWidth || 400, box.clientHeight || 300];
  const tooltip = { theme: document.documentElement.dataset.theme };
  // A live chart starts with no rows, which Vega would warn of.
  const options = { actions: false, renderer: "canvas", tooltip, logLevel: ERRORS_ONLY };
  const { view } = await window.vegaEmbed(box, { ...spec, width, height }, options);
  box.dataset.size = `${width} ${height}`;
  views.set(box, view);
  sizes.observe(box);
  return view;
}

/** A card for a chart, with a box for each of its panels. */
export function figure(chart, tools) {
  const several = chart.panels.length > 1;
  const boxes = chart.panels.map(({ height }) =>
    h("div.plot", { style: `--height: ${height}px`, role: "img", "aria-label": `Chart: ${chart.title}` }),
  );
  const panel = ({ title, caption }, i) => h("div", title && h("h3", title), caption && h("p.hint", caption), boxes[i]);
  const node = h(
    "figure.card",
    { "data-chart": chart.name },
    h("div.heading", h("h2", chart.title), tools),
    several ? h("div.multiples", chart.panels.map(panel)) : boxes,
    chart.caption && h("figcaption", chart.caption),
  );
  node.classList.toggle("wide", several);
  return { chart, node, boxes };
}

/** Add finished charts to a grid, one at a time so that the page stays responsive. */
export async function showCharts(grid, charts, tools) {
  const figures = charts.map((chart) => figure(chart, tools?.(chart)));
  fill(grid, figures.map(({ node }) => node));
  for (const each of figures) await drawPanels(each);
}

export async function drawPanels({ chart, boxes }) {
  for (const [index, box] of boxes.entries()) {
    await draw(box, chart.panels[index].spec).catch((error) => fill(box, problem(error.message)));
    await new Promise((resolve) => setTimeout(resolve));
  }
}
