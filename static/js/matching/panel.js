// The matches panel: its feedback buttons, and searching by a region drawn on the case's viewer.
import { api, toast } from "../http.js";
import { pathData, svg } from "../viewer/svg.js";

const panel = () => document.getElementById("matches");
const form = () => document.getElementById("match-search");
const viewer = () => document.querySelector("slide-viewer");
const region = () => Number(document.getElementById("match-results").dataset.region) || null;
const casePath = () => `/cases/${panel().dataset.case}`;
const searchAgain = () => htmx.trigger(form(), "search-again");

/** Load the whole panel again, as its list of regions may have changed. */
function reload(changes, kept = new FormData(form())) {
  const query = new URLSearchParams({ ...Object.fromEntries(kept), ...changes });
  return htmx.ajax("GET", `${casePath()}/matches?${query}`, { target: panel(), swap: "outerHTML" });
}

/** The search then survives a reload, and the way back from a match. */
function keepInAddress(search) {
  const tab = new URLSearchParams(location.search).get("tab");
  const query = [search, tab && `tab=${tab}`].filter(Boolean).join("&");
  history.replaceState(null, "", query ? `?${query}` : location.pathname);
}

const actions = {
  refine(button) {
    form().hidden = !form().hidden;
    button.ariaExpanded = String(!form().hidden);
  },
  reset: () => reload({}, []),
  wholeCase: () => reload({ region: "" }),
  async judge(button) {
    await api("PUT", `${casePath()}/matches/${button.dataset.judge}/feedback`, { better: JSON.parse(button.value), region: region() });
    searchAgain();
  },
  async drawSearch() {
    const geometry = await viewer().draw("rectangle");
    if (!geometry) return;
    const search = await api("POST", `${casePath()}/region-searches`, { geometry });
    await reload({ region: search.region, by: "image" });
  },
  async describe() {
    await api("POST", `${casePath()}/region-searches`, { region: region() });
    searchAgain();
  },
  async removeSearch() {
    await api("DELETE", `/slides/${panel().dataset.slide}/regions/${region()}`);
    await reload({ region: "" });
  },
};

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("#matches button");
  const name = Object.keys(button?.dataset ?? {}).find((key) => key in actions);
  try {
    await actions[name]?.(button);
  } catch (error) {
    toast(error.message, { danger: true });
  }
});

document.addEventListener("input", ({ target }) => {
  if (target.matches(".weights input")) target.previousElementSibling.textContent = `×${target.value}`;
});

document.addEventListener("htmx:afterSettle", () => {
  const results = document.getElementById("match-results");
  if (!results) return;
  const { geometry, search } = results.dataset;
  keepInAddress(search);
  const paths = geometry ? ["halo", "region roi"].map((name) => svg("path", { class: name, d: pathData(JSON.parse(geometry)) })) : [];
  viewer()?.layer("search").replaceChildren(...paths);
});
