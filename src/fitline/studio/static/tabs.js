// The four views. The address holds the open one, so that a reload returns to it.

import { byId } from "./dom.js";

const NAMES = ["data", "train", "results", "predict"];

export const openTab = () => NAMES.find((name) => location.hash === `#/${name}`);

let onChange;

export function showTab(name) {
  if (name !== openTab()) byId("main").scrollTop = 0;
  history.replaceState(null, "", `#/${name}`);
  for (const each of NAMES) {
    byId(`tab-${each}`).setAttribute("aria-selected", each === name);
    byId(`tab-${each}`).tabIndex = each === name ? 0 : -1;
    byId(each).hidden = each !== name;
  }
  showSettings(false);
  onChange();
}

/** In a narrow window the settings take the place of the views. */
export function showSettings(shown) {
  byId("settings-toggle").setAttribute("aria-expanded", shown);
  document.body.classList.toggle("settings-open", shown);
}

export function startTabs(listener) {
  onChange = listener;
  NAMES.forEach((name, index) => {
    byId(`tab-${name}`).onclick = () => showTab(name);
    byId(`tab-${name}`).onkeydown = (event) => {
      const to = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[event.key];
      if (to === undefined) return;
      event.preventDefault();
      showTab(NAMES.at(to % NAMES.length));
      byId(`tab-${openTab()}`).focus();
    };
  });
  byId("settings-toggle").onclick = () => showSettings(!document.body.matches(".settings-open"));
  byId("skip").onclick = (event) => {
    event.preventDefault();
    byId("main").focus();
  };
  addEventListener("hashchange", () => openTab() && showTab(openTab()));
  if (openTab()) showTab(openTab());
}
