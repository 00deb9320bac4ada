// The panel beside a core's picture, and the mask that marks off its circle.
import { request } from "../http.js";
import { svg } from "../viewer/svg.js";

export const panel = () => document.getElementById("core-panel");

export async function fetchPanel(coreId) {
  const queue = document.getElementById("queue");
  const query = new URLSearchParams({ in_queue: Boolean(queue), second: queue?.dataset.second ?? false });
  const html = await (await request(`/tma/cores/${coreId}/panel?${query}`)).text();
  return new DOMParser().parseFromString(html, "text/html").getElementById("core-panel");
}

export function showPanel(element) {
  panel().replaceWith(element);
  document.dispatchEvent(new Event("htmx:afterSwap")); // for the page's local times
}

/** Fetch it again, and keep the scores that were half entered. */
export async function refreshPanel() {
  const fresh = await fetchPanel(panel().dataset.core);
  for (const { name, value } of panel().querySelectorAll(":checked")) {
    const choice = fresh.querySelector(`[name=${name}][value="${value}"]`);
    if (choice) choice.checked = true;
  }
  const [typed, field] = [panel(), fresh].map((each) => each.querySelector("[name=percent]"));
  if (typed && field) field.value = typed.value;
  showPanel(fresh);
}

/** Dim the corners of the box, where the neighbours' nuclei are found but not counted. */
export function dimBeyond(viewer, [x, y, radius]) {
  const side = 2.1 * radius;
  const circle = `M${x - radius},${y}a${radius},${radius} 0 1 0 ${2 * radius},0a${radius},${radius} 0 1 0 ${-2 * radius},0`;
  const mask = svg("path", { class: "beyond", d: `M${x - side / 2},${y - side / 2}h${side}v${side}h${-side}Z${circle}` });
  viewer.layer("beyond").replaceChildren(...(radius ? [mask] : []));
}
