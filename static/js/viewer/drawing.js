// Drawing one rectangle or polygon on a viewer, by pointer or by keyboard.
import { svg } from "./svg.js";

const HINTS = {
  rectangle: "Drag a rectangle. By keyboard, Space marks a corner at the centre. Esc cancels.",
  polygon: "Drag round the area, or click its corners and press Enter. Space marks the centre. Esc cancels.",
};
const NEAR_PIXELS = 8;

function ringOf(shape, points) {
  if (shape === "polygon" || points.length < 2) return points;
  const [[left, top], [right, bottom]] = [points[0], points.at(-1)];
  return [[left, top], [right, top], [right, bottom], [left, bottom]];
}

function geometryOf(ring) {
  const [xs, ys] = [0, 1].map((axis) => ring.map((point) => point[axis]));
  const bbox = [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
  if (ring.length < 3 || bbox[0] === bbox[2] || bbox[1] === bbox[3]) return null;
  return { type: "Polygon", coordinates: [[...ring, ring[0]]], bbox };
}

/** Resolves to a GeoJSON polygon in slide pixels, or to null if the user gives up or `signal` aborts. */
export function drawShape(viewer, shape, signal) {
  const sheet = viewer.querySelector(".viewer-sheet");
  const outline = svg("polygon", { class: "drawn" });
  const listening = new AbortController();
  const points = [];
  let pressed = null;

  const within = ({ x, y }) => {
    const [left, top, width, height] = viewer.box;
    const clamp = (value, low, high) => Math.round(10 * Math.min(Math.max(value, low), high)) / 10;
    return [clamp(x, left, left + width), clamp(y, top, top + height)];
  };
  const centre = () => within(viewer.osd.viewport.getCenter());
  const near = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]) * viewer.magnification < NEAR_PIXELS;
  const preview = (next) => outline.setAttribute("points", ringOf(shape, [...points, next]).join(" "));

  return new Promise((resolve) => {
    function end(keep) {
      listening.abort();
      outline.remove();
      sheet.hidden = true;
      viewer.say("");
      resolve(keep ? geometryOf(ringOf(shape, points)) : null);
    }

    function mark(point) {
      if (points.length > 2 && (near(point, points[0]) || near(point, points.at(-1)))) return end(true);
      points.push(point);
      if (shape === "rectangle" && points.length === 2) end(true);
    }

    const on = (target, type, handle) => target.addEventListener(type, handle, { signal: listening.signal, capture: true });
    on(signal, "abort", () => end(false));
    on(viewer, "viewchange", () => document.activeElement === viewer.osd.canvas && !pressed && preview(centre()));
    on(sheet, "pointerdown", (event) => {
      if (event.button) return;
      event.preventDefault();
      sheet.setPointerCapture(event.pointerId);
      pressed = { at: within(viewer.toSlide(event)), dragged: false };
    });
    on(sheet, "pointermove", (event) => {
      const point = within(viewer.toSlide(event));
      if (pressed && !near(point, pressed.at)) {
        if (!pressed.dragged || shape === "polygon") points.push(pressed.at);
        pressed = { at: point, dragged: true };
      }
      preview(point);
    });
    on(sheet, "pointerup", (event) => {
      if (!pressed) return;
      const [point, { dragged }] = [within(viewer.toSlide(event)), pressed];
      pressed = null;
      if (!dragged) return mark(point);
      points.push(point);
      end(true);
    });
    on(document, "keydown", (event) => {
      const act = { Escape: () => end(false), Enter: () => end(true), " ": () => mark(centre()), Backspace: () => points.pop() };
      if (!act[event.key] || (event.key !== "Escape" && event.target !== viewer.osd.canvas)) return;
      event.preventDefault();
      event.stopPropagation();
      act[event.key]();
    });

    viewer.layer("drawing").append(outline);
    viewer.say(HINTS[shape]);
    sheet.hidden = false;
    viewer.osd.canvas.focus();
  });
}
