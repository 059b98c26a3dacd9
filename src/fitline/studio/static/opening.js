// Opening a table or a lesson: the dialog, the file picker, and dropping a file on the page.

import { byId, fill, h, icon, say } from "./dom.js";
import { makeFields, readFields } from "./fields.js";
import { change, setup } from "./server.js";
import { showTab } from "./tabs.js";

const dialog = byId("opening");
const fields = makeFields(["reading"]);

function veil(message) {
  byId("veil").hidden = !message;
  byId("veil").firstElementChild.textContent = message ?? "";
}

export function checkSize(file) {
  if (file.size > setup.upload_bytes) throw new Error(setup.too_large);
}

export function showOpening(error) {
  say(byId("opening-error"), error);
  if (!dialog.open) dialog.showModal();
}

async function open(name, tab, work) {
  dialog.close();
  veil(`Reading ${name}…`);
  try {
    await work();
    showTab(tab);
  } catch (error) {
    showOpening(error.message);
  }
  veil(null);
}

function upload(file) {
  return open(file.name, "data", () => {
    checkSize(file);
    return change(`table?${new URLSearchParams({ name: file.name, ...readFields(fields) })}`, file);
  });
}

function lessonButton({ name, title }) {
  const onclick = () => open(name, "train", () => change("lesson", { name }));
  return h("button", { onclick }, h("strong", name), h("span", title));
}

export function dropzone(title, text, onclick = () => byId("file").click()) {
  return h("button.dropzone", { type: "button", onclick }, icon("upload"), h("strong", title), h("span", text));
}

/** Files dropped on `node` go to `take`, and not to whatever is around it. */
export function acceptDrops(node, take, onHover) {
  let depth = 0;
  const handle = (step) => (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (step !== null) onHover((depth = step ? Math.max(depth + step, 0) : 0) > 0);
    const [file] = event.dataTransfer.files;
    if (event.type !== "drop" || !file || event.isTaken) return;
    event.isTaken = true;
    take(file);
  };
  const steps = { dragenter: 1, dragleave: -1, dragover: null, drop: 0 };
  for (const [type, step] of Object.entries(steps)) node.addEventListener(type, handle(step));
}

export function onChosen(input, take) {
  input.onchange = () => {
    const [file] = input.files;
    input.value = "";
    if (file) take(file);
  };
}

fill(byId("upload-fields"), fields.map((field) => field.row));
fill(byId("lessons"), setup.lessons.map(lessonButton));
byId("open").onclick = () => showOpening();
byId("opening-close").onclick = () => dialog.close();
byId("choose").onclick = () => byId("file").click();
onChosen(byId("file"), upload);
acceptDrops(document, upload, (isOver) => document.body.classList.toggle("dragging", isOver));
