// What every page does. Forms are sent from here, so that a refusal keeps what was typed.
import { UNREACHABLE, request, toast } from "./http.js";

function showRefusal(form, message) {
  if (!form?.querySelector("input:not([type=hidden]), textarea")) return toast(message, { danger: true });
  const note = Object.assign(document.createElement("p"), { className: "notice danger form-error", role: "alert" });
  note.textContent = message;
  form.querySelector(".form-error")?.remove();
  form.append(note);
  note.scrollIntoView({ block: "nearest" });
}

async function send(form, submitter) {
  const body = new FormData(form, submitter);
  form.ariaBusy = "true";
  try {
    const action = submitter?.getAttribute("formaction") ?? form.getAttribute("action") ?? location.href;
    const multipart = form.enctype === "multipart/form-data";
    const response = await request(action, { method: "POST", body: multipart ? body : new URLSearchParams(body) });
    const next = new URL(response.headers.get("HX-Redirect") ?? location.href, location.href);
    const samePage = next.pathname + next.search === location.pathname + location.search;
    if (samePage) {
      history.replaceState(null, "", next);
      location.reload();
    } else location.assign(next);
  } catch (error) {
    form.ariaBusy = null;
    showRefusal(form, error.message);
    form.querySelector("[autocomplete=current-password]")?.select();
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post" || "plain" in form.dataset) return;
  event.preventDefault();
  if (!form.ariaBusy && (!form.dataset.confirm || confirm(form.dataset.confirm))) send(form, event.submitter);
});

document.addEventListener("change", ({ target }) => {
  target.closest("form[data-submit-on-change]")?.requestSubmit();
  if (target.matches("[data-reveal]")) target.form.elements.password.type = target.checked ? "text" : "password";
});

document.addEventListener("click", async ({ target }) => {
  // Choosing the same file again, after mending it, would otherwise fire no change.
  if (target.matches("input[type=file]")) target.value = "";
  if (target.closest("[data-back]")) history.back();
  if (target.closest("[data-print]")) print();
  const text = target.closest("[data-copy]")?.dataset.copy;
  if (text && navigator.clipboard) navigator.clipboard.writeText(text).then(() => toast("Copied."));
  else if (text) prompt("Copy this:", text);
});

addEventListener("pageshow", () => document.querySelectorAll("form[aria-busy]").forEach((form) => (form.ariaBusy = null)));

document.addEventListener("htmx:beforeRequest", ({ target }) => target.querySelector(":scope > .form-error")?.remove());
document.addEventListener("htmx:responseError", ({ target, detail }) => showRefusal(target.closest("form"), detail.xhr.responseText));
document.addEventListener("htmx:sendError", () => toast(UNREACHABLE, { danger: true }));
document.addEventListener("htmx:afterRequest", ({ target, detail }) => detail.successful && target.matches("form[data-reset]") && target.reset());

// Elements with hx-trigger="poll" ask often at first, since most jobs are short, and less often as the wait grows.
const POLLING = '[hx-trigger~="poll"]';
function poll(waitedMs = 0) {
  const waiting = document.querySelectorAll(POLLING);
  const pauseMs = Math.min(Math.max(waitedMs / 6, 150), 2000);
  setTimeout(() => {
    for (const element of document.hidden ? [] : waiting) {
      if (!element.matches(".htmx-request")) element.dispatchEvent(new Event("poll"));
    }
    poll(waiting.length ? waitedMs + pauseMs : 0);
  }, pauseMs);
}
poll();

// A poll's answer may reload the page, which would cancel a link or a form that is on its way. The next poll asks again.
let leavingUntil = 0;
addEventListener("beforeunload", () => (leavingUntil = Date.now() + 10_000)); // a download leaves us here
addEventListener("pageshow", () => (leavingUntil = 0));
document.addEventListener("htmx:beforeOnLoad", (event) => {
  const leaving = Date.now() < leavingUntil || document.querySelector("form[aria-busy]");
  if (leaving && event.target.matches(POLLING)) event.preventDefault();
});

function showLocalTimes() {
  for (const time of document.querySelectorAll("time[datetime]")) {
    time.textContent = new Date(time.dateTime).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  }
}
showLocalTimes();
document.addEventListener("htmx:afterSwap", showLocalTimes);

const flash = document.querySelector(".toast");
if (flash) toast(flash.textContent);
