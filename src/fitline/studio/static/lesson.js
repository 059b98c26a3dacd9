// The card that introduces a lesson, above the settings.

import { byId, fill, h } from "./dom.js";
import { dropzone } from "./opening.js";
import { act } from "./server.js";
import { showTab } from "./tabs.js";

export function showLesson(lesson) {
  byId("lesson").hidden = !lesson;
  if (!lesson) return;
  const replay = () => act("lesson", { name: lesson.name }).then(() => showTab("train"));
  fill(
    byId("lesson"),
    dropzone("Use your own table", "Drop a CSV, Excel or Parquet file"),
    h("div.heading", h("h2", "Lesson"), h("button.link", { type: "button", onclick: replay }, "Play again")),
    h("p.lead", lesson.title),
    h("p.hint", `${lesson.training}. Try settings of your own below, and compare the runs.`),
  );
}
