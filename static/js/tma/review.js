// The review queue. The next core's picture and panel are loaded while this one is read.
import { api, toast } from "../http.js";
import "../viewer/viewer.js";
import { inTurn, readCores } from "./keys.js";
import { dimBeyond, fetchPanel, showPanel } from "./panel.js";

const { array, second } = document.getElementById("queue").dataset;
const viewers = [...document.querySelectorAll("slide-viewer")]; // the one in sight comes first
const element = (selector) => document.querySelector(selector);
const outlines = (viewer) => viewer.querySelector("[data-layer=positivity]");
const loaded = new WeakMap();
const done = [];
let queue = [];
let ahead = null;

function load(viewer, core) {
  if (loaded.get(viewer) === core) return;
  loaded.set(viewer, core);
  viewer.show({ ...core, stain: "ihc" });
  dimBeyond(viewer, core.circle);
}

function showPictures(core, next) {
  if (outlines(viewers[0]).ariaPressed !== outlines(viewers[1]).ariaPressed) outlines(viewers[1]).click();
  if (loaded.get(viewers[1]) === core) viewers.reverse();
  viewers.forEach((viewer, index) => (viewer.inert = index > 0));
  load(viewers[0], core);
  if (next) load(viewers[1], next);
}

async function show() {
  const [core, next] = queue;
  const total = done.length + queue.length;
  const coming = core && (ahead?.core === core ? ahead.panel.catch(() => fetchPanel(core.id)) : fetchPanel(core.id));
  // Should the panel not come, the last core's form must not stay beside this core's picture.
  const blank = Object.assign(document.createElement("div"), { id: "core-panel" });
  const fresh = await coming?.catch(({ message }) => toast(message, { danger: true }));
  showPanel(fresh ?? blank);
  element(".viewers").hidden = !core;
  element("[data-open]").hidden = !core || second === "true"; // the core's own page shows the first reading
  element("#finished").hidden = Boolean(core);
  element("#place").textContent = core ? `Core ${done.length + 1} of ${total}` : `All ${total} read`;
  element("#read").value = total && done.length / total;
  element("[data-undo]").disabled = !done.length;
  element("[data-skip]").disabled = !next;
  element("[data-outlines]").disabled = !core?.analysis;
  if (!core) return element("#finished a").focus();
  element("[data-open]").href = `/tma/cores/${core.id}`;
  showPictures(core, next);
  ahead = next && { core: next, panel: fetchPanel(next.id) };
  ahead?.panel.catch(() => {}); // asked for again when its turn comes
}

async function fill() {
  queue = await api("GET", `/arrays/${array}/queue?second=${second}`);
}

async function saved(reading) {
  const core = queue.shift();
  done.push({ core, reading });
  toast(`${core.name}: ${reading.qsp === null ? "unscorable" : `QSP ${reading.qsp}, QSS ${reading.qss}`}`);
  if (!queue.length) await fill().catch(() => {}); // workers may have flagged more meanwhile
  await show();
}

async function undo() {
  const { core, reading } = done.at(-1);
  await api("POST", `/cores/${core.id}/readings/${reading.id}/undo`);
  done.pop();
  queue.unshift(core);
  toast(`${core.name}: undone`);
  await show();
}

function later() {
  queue.push(queue.shift());
  return show();
}

readCores({
  second: second === "true",
  saved,
  actions: { "[data-undo]": undo, "[data-skip]": later, "[data-outlines]": () => viewers.forEach((viewer) => outlines(viewer).click()) },
});
inTurn(() => fill().then(show));
