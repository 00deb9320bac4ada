// Scoring by keyboard: a digit scores the current criterion and moves to the next.
import { onKey } from "../keys.js";

const form = document.querySelector("form.scoring");
const rows = [...form.querySelectorAll(".criterion")];
const { gleason, sign_off: signOff } = form.elements;
let current = 0;

function go(index) {
  const row = rows[Math.max(0, Math.min(index, rows.length - 1))];
  const input = row.querySelector(":checked") ?? row.querySelector("input");
  input.focus();
  if (input === gleason) gleason.select();
}

function setGrade(text) {
  gleason.value = text;
  for (const button of form.querySelectorAll("[data-grade]")) button.ariaPressed = String(button.dataset.grade === text);
}

function score(value) {
  const choice = rows[current].querySelector(`[type=radio][value="${value}"]`);
  if (!choice) return;
  choice.checked = true;
  go(current + 1);
}

form.addEventListener("focusin", ({ target }) => {
  if (target.closest(".criterion")) current = rows.indexOf(target.closest(".criterion"));
  rows.forEach((row, index) => row.classList.toggle("current", index === current));
});

form.addEventListener("click", ({ target }) => {
  const grade = target.closest("[data-grade]")?.dataset.grade;
  if (!grade) return;
  setGrade(grade);
  go(rows.length);
});

gleason.addEventListener("input", ({ inputType }) => {
  const typed = gleason.value;
  const { suggested } = rows.at(-1).dataset;
  if (inputType !== "insertText") setGrade(typed);
  else if (/^(b|benign.)$/i.test(typed)) setGrade("benign");
  else if (/^a$/i.test(typed)) setGrade(suggested ?? "");
  else setGrade(typed.replace(/^([345])([345])$/, "$1+$2"));
});

gleason.addEventListener("keydown", (event) => {
  if (event.key !== "ArrowUp") return;
  event.preventDefault();
  go(current - 1);
});

onKey((key, { target }) => {
  const inCriteria = Boolean(target.closest(".criterion"));
  if (rows[current].contains(gleason) && /^[\dab]$/.test(key)) {
    go(current); // the key itself then lands in the field
    return false;
  }
  if (/^\d$/.test(key)) score(key);
  else if (key === "n") score(0);
  else if (key === "a") score(rows[current].dataset.suggested);
  else if (key === "Backspace" || key === "Delete") rows[current].querySelectorAll(":checked").forEach((choice) => (choice.checked = false));
  else if (key === "ArrowDown" && inCriteria) go(current + 1);
  else if (key === "ArrowUp" && inCriteria) go(current - 1);
  else if (key === "Enter" && !target.closest("a, button, summary")) form.requestSubmit(form.querySelector("footer button"));
  else return false;
  return true;
});

// Somebody who signs off one case in a sitting usually signs off the next.
signOff.checked = sessionStorage.getItem("sign off") === "true";
signOff.addEventListener("change", () => sessionStorage.setItem("sign off", signOff.checked));

setGrade(gleason.value);
go(0);
