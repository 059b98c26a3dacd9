// Talking to the studio. All state lives there, so a reload or a second tab shows the same.

import { byId, h, toast } from "./dom.js";

const listeners = [];
export let state = null;

export const onState = (listener) => listeners.push(listener);
export const selectedRun = () => state.runs.find((run) => run.id === state.selected);

export function refresh() {
  if (state) for (const listener of listeners) listener(state);
}

function accept(next) {
  if (state && next.instance !== state.instance) return location.reload();
  if (state && next.version <= state.version) return;
  state = next;
  refresh();
}

export async function request(path, init) {
  const response = await fetch(`api/${path}`, init).catch(() => {
    throw new Error("The studio is not answering. Check that it is still running.");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Error(body.error ?? `The studio answered ${response.status}. See its terminal.`);
}

export async function get(path, query = {}) {
  return (await request(`${path}?${new URLSearchParams(query)}`)).json();
}

export async function post(path, body = {}) {
  const isFile = body instanceof File;
  const headers = { "content-type": isFile ? "application/octet-stream" : "application/json" };
  return request(path, { method: "POST", headers, body: isFile ? body : JSON.stringify(body) });
}

/** Ask for a change. The answer is the new state. */
export async function change(path, body) {
  accept(await (await post(path, body)).json());
}

/** As `change`, for a control that has no place of its own for an error. */
export const act = (path, body) => change(path, body).catch((error) => toast(error.message));

export async function save(response, name) {
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function connect(onFrame) {
  let events;
  function follow() {
    // A browser allows six connections to a server, so tabs out of sight give theirs up.
    events?.close();
    if (document.hidden && state) return;
    events = new EventSource("api/events");
    events.onopen = () => (byId("offline").hidden = true);
    events.onerror = () => (byId("offline").hidden = false);
    events.addEventListener("frame", ({ data }) => onFrame(JSON.parse(data)));
    events.addEventListener("state", ({ data }) => {
      accept(JSON.parse(data));
      if (document.hidden) events.close();
    });
  }
  document.addEventListener("visibilitychange", follow);
  follow();
}

export const setup = await get("setup");
