// The gallery: select cores by click, shift-click or arrows and space, and call them all with one key.
import { api, toast } from "../http.js";
import { onKey } from "../keys.js";
import { inTurn, keyed } from "./keys.js";

const gallery = document.getElementById("gallery");
const boxes = [...document.querySelectorAll(".tile input")];
const chosen = () => boxes.filter((box) => box.checked);
let last = null;

function select(wanted) {
  boxes.forEach((box, index) => (box.checked = wanted(box, index)));
  document.getElementById("chosen").textContent = `${chosen().length} selected`;
}

async function call(selection, tissue) {
  await api("POST", `/arrays/${gallery.dataset.array}/tissue`, { core_ids: selection.map((box) => box.value), tissue });
  for (const tile of selection.map((box) => box.closest(".tile"))) {
    tile.dataset.call = tissue;
    tile.querySelector(".badge").textContent = tissue || "uncalled";
  }
  select((box) => box.checked && !selection.includes(box));
  const left = document.querySelectorAll(".tile[data-call='']").length;
  toast(`${selection.length} ${tissue ? `called ${tissue}` : "cleared"}. ${left ? `${left} still uncalled.` : "Every core is called."}`);
}

gallery?.addEventListener("click", ({ target, shiftKey }) => {
  const kind = target.closest("[data-select]")?.dataset.select;
  if (kind) select((box) => kind === "uncalled" && !box.closest(".tile").dataset.call);
  const large = target.closest("[data-large]");
  if (large) large.ariaPressed = String(large.ariaPressed !== "true");
  const at = boxes.indexOf(target);
  if (at < 0) return;
  const [from, to] = shiftKey && last !== null ? [Math.min(at, last), Math.max(at, last)] : [at, at];
  const { checked } = target;
  select((box, index) => (from <= index && index <= to ? checked : box.checked));
  last = at;
});

gallery?.addEventListener("submit", (event) => {
  event.preventDefault();
  const selection = chosen().length ? chosen() : boxes.filter((box) => box === document.activeElement);
  inTurn(() => call(selection, event.submitter.value));
});

onKey((key, { target }) => {
  const across = boxes.filter((box) => box.closest(".tile").offsetTop === boxes[0].closest(".tile").offsetTop).length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[key];
  if (step && boxes.includes(target)) boxes[boxes.indexOf(target) + step]?.focus();
  else if (keyed(key)) keyed(key).click();
  else return key === "Enter" && boxes.includes(target); // which would press the first call's button
  return true;
});
