// The page of one core: its panel follows every reading, region and corrected nucleus.
import { api } from "../http.js";
import { svg } from "../viewer/svg.js";
import "../viewer/viewer.js";
import { inTurn, readCores } from "./keys.js";
import { dimBeyond, panel, refreshPanel } from "./panel.js";

const POLL_MS = 300;
const MARK_RADIUS_UM = 1.8;
const viewer = document.querySelector("slide-viewer");
const undo = document.querySelector("[data-undo-correction]");
const path = `/cores/${panel().dataset.core}/corrections`;
let corrections = [];
let poll;

/** Keep the outlines in step with the panel, and ask again while the core is being scored. */
function follow() {
  const analysis = Number(panel().dataset.analysis) || null;
  if (viewer && analysis !== viewer.analysis) viewer.show({ slide: viewer.slide, box: viewer.box, analysis, stain: "ihc" });
  clearTimeout(poll);
  if ("waiting" in panel().dataset) poll = setTimeout(() => inTurn(refresh), POLL_MS);
}

const refresh = () => refreshPanel().finally(follow);

function drawCorrections() {
  const r = MARK_RADIUS_UM / viewer.slide.mpp;
  const marks = corrections.map(({ x, y, call }) => svg("circle", { class: `correction ${call}`, cx: x, cy: y, r }));
  viewer.layer("corrections").replaceChildren(...marks);
  if (undo) undo.disabled = !corrections.length;
}

function chooseTool(button) {
  for (const tool of document.querySelectorAll("[data-call]")) {
    tool.ariaPressed = String(tool === button && tool.ariaPressed !== "true");
  }
  viewer.say(button.ariaPressed === "true" ? "Click a nucleus, or press Enter on the picture for the one at its centre." : "");
}

async function correct({ x, y }) {
  const call = document.querySelector("[data-call][aria-pressed=true]")?.dataset.call;
  if (!call) return;
  corrections.push(await api("POST", path, { x, y, call }));
  drawCorrections();
  await refresh();
}

async function undoCorrection() {
  await api("DELETE", `${path}/${corrections.at(-1).id}`);
  corrections.pop();
  drawCorrections();
  await refresh();
}

readCores({ saved: refresh, actions: { "[data-call]": chooseTool, "[data-undo-correction]": undoCorrection } });
follow();
if (viewer) {
  dimBeyond(viewer, JSON.parse(viewer.parentElement.dataset.circle));
  viewer.addEventListener("slideclick", ({ detail }) => inTurn(() => correct(detail)));
  viewer.addEventListener("regionschanged", () => inTurn(refresh));
  viewer.osd.canvas.addEventListener("keydown", ({ key }) => key === "Enter" && inTurn(() => correct(viewer.osd.viewport.getCenter())));
  inTurn(async () => {
    if (!viewer.analysis) return;
    corrections = await api("GET", path);
    drawCorrections();
  });
}
