// The map's form. htmx previews it on every input.
const form = document.getElementById("map");

// A map comes from the file or the pasted text, whichever was given last.
form?.addEventListener("input", ({ target }) => {
  const other = { file: "text", text: "file" }[target.name];
  if (other) form.elements[other].value = "";
}, { capture: true });

form?.addEventListener("click", ({ target }) => {
  if (!target.dataset.turns) return;
  const { quarter_turns: turns, flip_left_right: leftRight, flip_top_bottom: topBottom } = form.elements;
  const mirrored = "mirrored" in target.dataset;
  topBottom.checked = mirrored && target.dataset.turns === "2";
  leftRight.checked = mirrored && !topBottom.checked;
  turns.value = topBottom.checked ? "0" : target.dataset.turns;
  turns.focus();
  turns.dispatchEvent(new Event("input", { bubbles: true }));
});
