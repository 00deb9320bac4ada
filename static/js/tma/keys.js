// Scoring by keyboard. A control with data-key is pressed by that key; two digits are QSP and QSS.
// P, a percentage and Enter stand for the first digit.
import { api, toast } from "../http.js";
import { onKey } from "../keys.js";
import { panel, refreshPanel } from "./panel.js";

let turn = Promise.resolve();

/** Run after all that was asked for before, so that a quick reader's keys go to the right cores. */
export function inTurn(work) {
  turn = turn.then(work).catch(({ message }) => toast(message, { danger: true }));
}

export const keyed = (key) => document.querySelector(`[data-key="${CSS.escape(key)}"]:not(:disabled)`);

function enter(digit, form, send) {
  const choice = form.querySelector(`[name=${form.elements.qsp.value ? "qss" : "qsp"}][value="${digit}"]`);
  if (!choice) throw new Error("QSP runs from 0 to 6, and QSS from 0 to 3.");
  choice.checked = true;
  if (choice.name === "qss") return send(form);
}

/** A percentage settles QSP. */
function rank(form) {
  const typed = parseFloat(form.elements.percent.value.replace(",", "."));
  const choice = [...form.elements.qsp].findLast(({ dataset }) => Number(dataset.from) <= typed);
  if (choice) choice.checked = true;
}

/**
 * Make the core panel work. `saved(reading)` follows each reading. `actions` maps a selector to what pressing
 * such a control does.
 */
export function readCores({ second = false, saved, actions = {} }) {
  const percent = () => scores()?.elements.percent;
  const scores = () => document.querySelector("[data-reading=scores]");

  async function send(form, submitter) {
    const reading = { ...Object.fromEntries(new FormData(form, submitter)), second };
    const stored = await api("POST", `/cores/${panel().dataset.core}/readings`, reading).catch((error) => {
      form.querySelectorAll(":checked").forEach((choice) => (choice.checked = false));
      throw error;
    });
    scores().reset();
    await saved(stored);
  }

  async function callTissue(button) {
    const tissue = button.ariaPressed === "true" ? null : button.value;
    await api("POST", button.closest("[data-tissue]").dataset.tissue, { core_ids: [panel().dataset.core], tissue });
    await refreshPanel();
  }

  const presses = Object.entries({ "[data-tissue] button": callTissue, ...actions });
  const actionOf = (control) => presses.find(([selector]) => control?.matches(selector))?.[1];

  function press(key) {
    if (key === "p") return percent()?.focus();
    if (document.activeElement === percent()) {
      // Typed while this core was still loading.
      percent().value += key.length === 1 ? key : "";
      return rank(scores());
    }
    if (/^\d$/.test(key)) return scores() && enter(key, scores(), send);
    if (key === "Escape") return scores()?.reset();
    if (key === "a") return document.getElementById("accept") && send(document.getElementById("accept"));
    const control = keyed(key);
    if (control?.form?.dataset.reading) return send(control.form, control);
    return actionOf(control) ? actionOf(control)(control) : control?.click();
  }

  onKey((key, event) => {
    if (!/^([\w.,]|Escape)$/.test(key)) return false;
    if (!event.repeat) inTurn(() => press(key)); // a key held down must not accept a whole queue
    return key !== "Escape";
  });
  document.addEventListener("input", ({ target }) => target === percent() && rank(scores()));
  document.addEventListener("keydown", (event) => {
    const leaves = event.key === "Escape" || (event.key === "Enter" && !scores()?.elements.qss.value);
    if (event.target !== percent() || !leaves) return;
    event.preventDefault();
    percent().blur();
  });
  document.addEventListener("click", ({ target }) => {
    const control = target.closest("button");
    if (actionOf(control)) inTurn(() => actionOf(control)(control));
  });
  document.addEventListener("submit", (event) => {
    const { target: form, submitter } = event;
    if (!form.dataset.reading) return;
    event.preventDefault();
    inTurn(() => form.isConnected && send(form, submitter));
  }, { capture: true });
}
