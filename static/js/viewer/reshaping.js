// Moving and reshaping a GeoJSON Polygon or MultiPolygon. Each change gives a new one.
import { svg } from "./svg.js";

const MOST_HANDLES = 60;
const PULLED_PIXELS = 30; // a freehand outline has a corner every few pixels, so a handle takes its neighbours along
const STEP_PIXELS = 5;

const cornersOf = ({ coordinates, type }) => coordinates.flat(type === "Polygon" ? 1 : 2);

function mapped(geometry, change) {
  const within = (part) => (typeof part[0] === "number" ? change(part) : part.map(within));
  return { type: geometry.type, coordinates: within(geometry.coordinates) };
}

function boundsOf(geometry) {
  const along = (axis, pick) => cornersOf(geometry).reduce((best, corner) => pick(best, corner[axis]), cornersOf(geometry)[0][axis]);
  return [along(0, Math.min), along(1, Math.min), along(0, Math.max), along(1, Math.max)];
}

const moved = (geometry, dx, dy) => mapped(geometry, ([x, y]) => [x + dx, y + dy]);

function pulled(geometry, [atX, atY], dx, dy, reach) {
  const corners = cornersOf(geometry);
  const isBox = corners.length === 5 && [0, 1].every((axis) => new Set(corners.map((corner) => corner[axis])).size === 2);
  return mapped(geometry, ([x, y]) => {
    if (isBox) return [x === atX ? x + dx : x, y === atY ? y + dy : y];
    const share = Math.max(0, 1 - Math.hypot(x - atX, y - atY) / reach);
    return [x + share * dx, y + share * dy];
  });
}

/** After an arrow key, which moves it, or with Shift stretches it; null for any other key. */
export function stepped(viewer, geometry, { key, shiftKey }) {
  const direction = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[key];
  if (!direction) return null;
  const [dx, dy] = direction.map((sign) => (sign * STEP_PIXELS) / viewer.magnification);
  if (!shiftKey) return moved(geometry, dx, dy);
  const [left, top, right, bottom] = boundsOf(geometry);
  return mapped(geometry, ([x, y]) => [x + (dx * (x - left)) / (right - left), y + (dy * (y - top)) / (bottom - top)]);
}

/** Handles on its corners, and one at its centre that moves it. They `preview` each shape, and `keep` the last. */
export function handles(viewer, geometry, { preview, keep }) {
  function handle(kind, [x, y], change) {
    const dot = svg("circle", { class: `handle ${kind}`, cx: x, cy: y });
    let changed;
    viewer.draggable(dot, {
      move(to) {
        dot.setAttribute("cx", to.x);
        dot.setAttribute("cy", to.y);
        preview((changed = change(to.x - x, to.y - y)));
      },
      end: ({ moved }) => moved && keep(changed),
    });
    return dot;
  }

  const corners = cornersOf(geometry).slice(1);
  const [left, top, right, bottom] = boundsOf(geometry);
  return [
    ...corners
      .filter((_, index) => index % Math.ceil(corners.length / MOST_HANDLES) === 0)
      .map((at) => handle("corner", at, (dx, dy) => pulled(geometry, at, dx, dy, PULLED_PIXELS / viewer.magnification))),
    handle("centre", [(left + right) / 2, (top + bottom) / 2], (dx, dy) => moved(geometry, dx, dy)),
  ];
}
