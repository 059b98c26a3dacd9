// The Train view: the controls over the live charts, and their keys.

import { byId, changes, empty, fill, h, say, toast } from "./dom.js";
import { showRuns } from "./runs.js";
import { showScene } from "./scene.js";
import { act, selectedRun, setup, state } from "./server.js";
import { startRun } from "./settings.js";
import { openTab, showTab } from "./tabs.js";

const BUTTONS = ["reset", "play", "step", "epoch", "stop"];
const KEYS = { " ": "play", ArrowRight: "step", r: "reset", R: "reset" };
const PATIENCE_MILLISECONDS = 3000;
const WAITING = "Getting ready. The first training on a computer also compiles its loop, which takes a while.";
const emptyChanged = changes();
let waitTimer;

const isMoving = (run) => !run.paused && ["preparing", "training"].includes(run.status);

function invitation(run) {
  const onclick = () => startRun("descent");
  const results = h("button", { onclick: () => showTab("results") }, "See its results");
  return empty(
    run ? `${run.name} was solved in one go` : "Watch a model learn",
    "Gradient descent finds the line step by step. Train, and watch it close in on the exact answer.",
    h("div.row", h("button.primary", { onclick }, "Train by descent"), run && results),
  );
}

export function showTrain() {
  const run = selectedRun();
  const isLive = Boolean(run) && run.kind !== "exact";
  const solved = run?.has_model ? run : null;
  if (emptyChanged(isLive, solved?.name)) fill(byId("train-empty"), !isLive && invitation(solved));
  byId("train-empty").hidden = isLive;
  byId("transport").hidden = byId("scene").hidden = !isLive;
  say(byId("run-problem"), run?.problem);
  showRuns();
  if (!isLive) return;
  byId("play").setAttribute("aria-label", isMoving(run) ? "Pause" : "Play");
  byId("play").querySelector("use").setAttribute("href", isMoving(run) ? "#i-pause" : "#i-play");
  for (const name of ["step", "epoch", "stop"]) byId(name).setAttribute("aria-disabled", run.ended);
  byId("speed").value = state.speed;
  byId("status").className = `status ${run.status}`;
  say(byId("status"), run.status);
  explainAnyWait(run);
  showScene();
}

function explainAnyWait({ status }) {
  clearTimeout(waitTimer);
  if (status === "preparing") waitTimer = setTimeout(toast, PATIENCE_MILLISECONDS, WAITING);
}

function press(name) {
  const run = selectedRun();
  if (byId(name).getAttribute("aria-disabled") === "true") return;
  act("control", { run: run.id, button: name === "play" && isMoving(run) ? "pause" : name });
}

function onKey(event) {
  const name = event.key === "ArrowRight" && event.shiftKey ? "epoch" : KEYS[event.key];
  const isTaken = event.target.closest(
    `input, select, dialog, .table, [role=tab]${event.key === " " ? ", button, summary" : ""}`,
  );
  if (!name || isTaken || event.ctrlKey || event.metaKey || event.altKey) return;
  if (openTab() !== "train" || byId("transport").hidden) return;
  event.preventDefault();
  press(name);
}

for (const name of BUTTONS) byId(name).onclick = () => press(name);
fill(byId("speed"), setup.speeds.map(([value, text]) => h("option", { value }, text)));
byId("speed").onchange = ({ target }) => act("speed", { name: target.value });
document.addEventListener("keydown", onKey);
