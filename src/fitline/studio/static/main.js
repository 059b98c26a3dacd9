// Starts the page, and shows each new state in whichever view is open.

import { showData } from "./data.js";
import { byId, changes, latestOnly, toast } from "./dom.js";
import { showLesson } from "./lesson.js";
import { showPredict } from "./predict.js";
import { showResults } from "./results.js";
import { takeFrame } from "./scene.js";
import { connect, get, onState, refresh, selectedRun } from "./server.js";
import { showSettingsFor } from "./settings.js";
import { openTab, showTab, startTabs } from "./tabs.js";
import { followTheme } from "./theme.js";
import { showTrain } from "./train.js";

const VIEWS = { data: showData, train: showTrain, results: showResults, predict: showPredict };
const [tableChanged, newest] = [changes(), latestOnly()];
let table = null;

async function loadTable() {
  table = await newest(get("table"));
  document.title = `${table.name} · fitline studio`;
  byId("source-name").textContent = table.lesson?.name ?? table.name;
  byId("source-size").textContent = table.size;
  byId("starting").hidden = true;
  showLesson(table.lesson);
  showSettingsFor(table);
  showTab(openTab() ?? (selectedRun() ? "train" : "data"));
}

onState((state) => {
  if (state.table === null) return;
  if (tableChanged(state.table)) loadTable().catch((error) => toast(error.message));
  if (table?.id === state.table) VIEWS[openTab()]?.(table);
});
followTheme(refresh);
startTabs(refresh);
connect(takeFrame);
