// The overlay's slider, and drawing a region on a cube.
document.getElementById("opacity")?.addEventListener("input", ({ target }) => {
  document.getElementById("overlay").setAttribute("opacity", target.value);
});

const drawing = document.getElementById("drawing");
let corners = null;

function extend(event) {
  if (!corners) return;
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(drawing.getScreenCTM().inverse());
  const last = corners.at(-1);
  if (last && Math.hypot(x - last[0], y - last[1]) < drawing.viewBox.baseVal.width / 200) return;
  corners.push([x.toFixed(1), y.toFixed(1)]);
  document.getElementById("stroke").setAttribute("points", corners.join(" "));
}

drawing?.addEventListener("pointerdown", (event) => {
  if (event.button) return;
  drawing.setPointerCapture(event.pointerId);
  corners = [];
  extend(event);
});
drawing?.addEventListener("pointermove", extend);
drawing?.addEventListener("pointercancel", () => (corners = null));
drawing?.addEventListener("pointerup", () => {
  const form = document.getElementById("region");
  if (corners?.length > 2) {
    form.elements.corners.value = corners.join(" ");
    form.requestSubmit();
  }
  corners = null;
});
