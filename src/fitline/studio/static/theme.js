// Light or dark: the system's choice, until the user makes one.

import { byId } from "./dom.js";

const system = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;

export const theme = () => root.dataset.theme;

export function followTheme(onChange) {
  function apply() {
    root.dataset.theme = localStorage.getItem("theme") ?? (system.matches ? "dark" : "light");
    onChange();
  }
  system.addEventListener("change", apply);
  addEventListener("storage", apply);
  byId("theme").onclick = () => {
    localStorage.setItem("theme", theme() === "dark" ? "light" : "dark");
    apply();
  };
  apply();
}
