// Single-key shortcuts that keep out of the way of typing.

const TYPING = "textarea, select, input:not([type=radio], [type=checkbox], [type=range], [type=button])";

/** Call `handle(key, event)` for each key pressed outside a text field; it returns true for those it used. */
export function onKey(handle) {
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest(TYPING)) return;
    if (handle(event.key.length === 1 ? event.key.toLowerCase() : event.key, event)) event.preventDefault();
  });
}
