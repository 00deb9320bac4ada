// The overlay's slider, moving the overlay by hand, and drawing a region on a cube.
const overlay = document.getElementById("overlay");
const move = document.getElementById("move");

document.getElementById("opacity")?.addEventListener("input", ({ target }) => overlay.setAttribute("opacity", target.value));

function showMove() {
  const [right, down, degrees] = ["right_um", "down_um", "degrees"].map((name) => move.elements[name].valueAsNumber || 0);
  const { width, height } = overlay.getBBox();
  overlay.setAttribute("transform", `translate(${right / move.dataset.mpp} ${down / move.dataset.mpp}) rotate(${degrees} ${width / 2} ${height / 2})`);
  const moved = Boolean(right || down || degrees);
  document.getElementById("unsaved").hidden = !moved;
  document.getElementById("accept").hidden = moved; // what is accepted must be what is seen
}

function drag(press) {
  press.preventDefault();
  const { right_um: right, down_um: down } = move.elements;
  const [fromRight, fromDown] = [right.valueAsNumber || 0, down.valueAsNumber || 0];
  const micronsAPixel = move.dataset.mpp / overlay.ownerSVGElement.getScreenCTM().a;
  overlay.setPointerCapture(press.pointerId);
  overlay.onlostpointercapture = () => (overlay.onpointermove = null);
  overlay.onpointermove = ({ clientX, clientY }) => {
    right.value = Math.round(fromRight + (clientX - press.clientX) * micronsAPixel);
    down.value = Math.round(fromDown + (clientY - press.clientY) * micronsAPixel);
    showMove();
  };
}

if (move) {
  move.addEventListener("input", showMove);
  move.addEventListener("reset", () => setTimeout(showMove)); // the fields are reset after this event
  overlay.addEventListener("pointerdown", drag);
}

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
