// Building the page. Text only ever becomes text nodes, so no name or cell can be markup.

export const byId = (id) => document.getElementById(id);

/** `h("p.hint", {title}, "text", child)`. Children that are false or null are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, ...rest);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

export function icon(name) {
  const svg = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const use = svg("use");
  use.setAttribute("href", `#i-${name}`);
  return fill(svg("svg"), use);
}

/** Show a message in its place, or hide the place when there is none. */
export function say(node, message) {
  if (node.textContent !== (message ?? "")) node.textContent = message ?? "";
  node.hidden = !message;
}

export const options = (values) => values.map((value) => h("option", { value }, value));

export const card = (title, ...children) => h("div.card", h("h2", title), children);

export const empty = (title, text, action) => h("div.empty", h("h2", title), h("p", text), action);

export const problem = (message) => h("p.problem", { role: "alert" }, message);

/** A table that scrolls by itself, by keyboard too. */
export function scrolling(label, table) {
  return h("div.table", { tabindex: 0, role: "region", "aria-label": label }, table);
}

export function textTable({ title, headings, rows }) {
  const head = h("tr", headings.map((text) => h("th", { scope: "col" }, text)));
  const body = rows.map(([name, ...figures]) =>
    h("tr", h("th", { scope: "row" }, name), figures.map((text) => h("td", text))),
  );
  return scrolling(title, h("table.figures", h("thead", head), h("tbody", body)));
}

export const noteList = (notes) => h("ul.notes", notes.map((note) => h("li", note)));

let toastTimer;

export function toast(message) {
  const node = byId("toast");
  node.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => node.replaceChildren(), 2500 + 40 * message.length);
}

/** Returns a test that is true whenever its arguments differ from the last call's. */
export function changes() {
  let last;
  return (...values) => last !== (last = JSON.stringify(values));
}

/** Returns a wrapper for promises: only the latest one given to it ever settles. */
export function latestOnly() {
  let latest;
  return async (promise) => {
    latest = promise;
    await Promise.allSettled([promise]);
    return latest === promise ? promise : new Promise(() => {});
  };
}
