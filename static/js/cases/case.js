// The case page: its tabs, picking a region, and the laboratory's own fields.
import { onKey } from "../keys.js";
import "./shortcuts.js";

const tabs = [...document.querySelectorAll("[role=tab]")];
const viewer = document.getElementById("query-viewer");

function choose(chosen) {
  for (const tab of tabs) {
    tab.ariaSelected = String(tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
  chosen.focus();
  const address = new URL(location);
  address.searchParams.set("tab", chosen.dataset.tab);
  history.replaceState(null, "", address);
}

async function pickRegion(form, how) {
  let box = viewer.visibleBox();
  if (how === "drawn") {
    const shape = await viewer.draw("rectangle");
    if (!shape) return;
    const [left, top, right, bottom] = shape.bbox.map(Math.round);
    box = [left, top, right - left, bottom - top];
  }
  ["x", "y", "width", "height"].forEach((name, index) => (form.elements[name].value = box[index]));
  form.requestSubmit();
}

function addField(form) {
  const template = form.querySelector("template");
  template.before(template.content.cloneNode(true));
  [...form.querySelectorAll("[name=field_name]")].at(-1).focus();
}

document.querySelector(".tabbed").addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.tab) choose(button);
  if (button?.dataset.box) viewer.fit(JSON.parse(button.dataset.box));
  if (button?.dataset.pick) pickRegion(button.form, button.dataset.pick);
  if (button?.matches("[data-add-field]")) addField(button.form);
});

onKey((key, { target }) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (step && tabs.includes(target)) choose(tabs.at((tabs.indexOf(target) + step) % tabs.length));
});

// The end of an analysis reloads the page, which must not take what is being typed with it.
document.getElementById("details")?.addEventListener("input", () => {
  document.addEventListener("htmx:beforeOnLoad", (event) => {
    if (!event.detail.xhr.getResponseHeader("HX-Refresh")) return;
    event.preventDefault();
    event.target.replaceWith("Done. Save your changes under Details to go on.");
  });
}, { once: true });
