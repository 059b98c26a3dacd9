// Form fields, as Python describes them.

import { h, options } from "./dom.js";
import { setup } from "./server.js";

export const flagOf = (keyword) => `--${keyword.replaceAll("_", "-")}`;

function control({ keyword: name, kind, blank, choices }, columns) {
  if (kind === "switch") return h("input", { name, type: "checkbox" });
  if (kind === "choice" || kind === "column") {
    const unset = blank && h("option", { value: "" }, blank);
    return h("select", { name }, unset, options(kind === "column" ? columns : choices));
  }
  const inputmode = { whole: "numeric", number: "decimal" }[kind];
  return h("input", { name, inputmode, placeholder: blank, autocomplete: "off", spellcheck: "false" });
}

/** The fields of some groups, each with its `row` to place and its `input`. */
export function makeFields(groups, columns = []) {
  return groups
    .flatMap((group) => setup.fields.filter((field) => field.group === group))
    .map((field) => {
      const input = control(field, columns);
      const row = h(`label.field.${field.kind}`, { title: flagOf(field.keyword) }, h("span", field.label), input);
      return { ...field, input, row };
    });
}

export function valueOf({ input, kind }) {
  return kind === "switch" ? (input.checked ? "on" : "") : input.value;
}

export function readFields(fields) {
  const set = fields.filter((field) => !field.row.hidden && valueOf(field));
  return Object.fromEntries(set.map((field) => [field.keyword, valueOf(field)]));
}

export function writeFields(fields, values) {
  for (const { keyword, kind, input } of fields) {
    const value = values[keyword] ?? "";
    if (kind === "switch") input.checked = Boolean(value);
    else input.value = value;
    if (input.selectedIndex < 0) input.selectedIndex = 0;
  }
}
