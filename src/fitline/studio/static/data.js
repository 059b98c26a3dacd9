// The Data view: the first rows, how each column was read, and charts against the target.

import { showCharts } from "./charts.js";
import { byId, changes, fill, h, latestOnly, noteList, problem, say, scrolling } from "./dom.js";
import { makeFields, readFields, writeFields } from "./fields.js";
import { change, get } from "./server.js";
import { chosenTarget } from "./settings.js";
import { theme } from "./theme.js";

const [tableChanged, chartsChanged, newest] = [changes(), changes(), latestOnly()];
const grid = h("div.charts");

function heading({ name, kind, summary, blanks, unusable }) {
  return h(
    "th",
    { scope: "col", class: kind },
    h("bdi", name),
    h("div", h(`span.kind.${kind}`, kind)),
    h("small", summary),
    blanks > 0 && h("small.warn", `${blanks.toLocaleString("en")} blank`),
    unusable && kind !== "unreadable" && h("small.warn", unusable),
  );
}

function preview({ columns, preview: rows }) {
  const cell = (text, i) => h("td", { class: columns[i].kind }, text);
  const body = rows.map((row, i) => h("tr", h("th", { scope: "row" }, `${i + 1}`), row.map(cell)));
  const head = h("tr", h("td"), columns.map(heading));
  return scrolling("The first rows", h("table.preview", h("thead", head), h("tbody", body)));
}

function rereading(table) {
  const fields = makeFields(["reading"]);
  const error = problem();
  error.hidden = true;
  writeFields(fields, table.reading);
  const onsubmit = (event) => {
    event.preventDefault();
    change("reading", readFields(fields)).catch(({ message }) => say(error, message));
  };
  const form = h("form.fields", { onsubmit }, fields.map((f) => f.row), h("button", "Read again"));
  return h("details", h("summary", "Read it another way"), form, error);
}

async function showDataCharts() {
  grid.classList.add("stale");
  const answer = await newest(get("table/charts", { target: chosenTarget(), theme: theme() })).catch(
    ({ message }) => ({ problem: message }),
  );
  grid.classList.remove("stale");
  if (answer.problem) fill(grid, h("div.wide", problem(answer.problem)));
  else await showCharts(grid, answer.charts);
}

export function showData(table) {
  if (tableChanged(table.id)) {
    const download = table.lesson && h("a", { href: "api/table/lesson.csv", download: table.name }, "Download");
    const title = h("div.heading", h("h2", "The table"), h("span.hint", table.shown), download);
    const notes = table.notes.length > 0 && noteList(table.notes);
    fill(byId("data"), h("div.card", title, preview(table), notes, rereading(table)), fill(grid));
  }
  if (chartsChanged(table.id, chosenTarget(), theme())) showDataCharts();
}
