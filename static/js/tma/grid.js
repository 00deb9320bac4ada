// The grid editor. Nothing reaches the server until the whole grid is saved.
import { api, toast } from "../http.js";
import { onKey } from "../keys.js";
import { svg } from "../viewer/svg.js";
import "../viewer/viewer.js";
import { addRow, betweenCorners, change, compact, even, flattened, onColumns, removeRow } from "./grid-edits.js";

const byId = (id) => document.getElementById(id);
const viewer = document.querySelector("slide-viewer");
const stored = JSON.parse(byId("grid").dataset.grid);
const [DOWN, ACROSS] = [[0, 1], [1, 0]];
const earlier = [];
let grid = Object.values(Object.groupBy(stored.positions, ({ row }) => row));
let selected = null; // [row, column], from 0

const rowName = (row) => (row >= 26 ? rowName(Math.floor(row / 26) - 1) : "") + String.fromCharCode(65 + (row % 26));
const name = (row, column) => `${rowName(row)}-${column + 1}`;
const circleAt = (row, column) => viewer.layer("positions").children[row * grid[0].length + column];

function select(place) {
  selected = place && grid[place[0]]?.[place[1]] ? place : null;
  viewer.querySelector(".position.selected")?.classList.remove("selected");
  if (selected) circleAt(...selected).classList.add("selected");
  byId("selection").disabled = !selected;
  byId("selected").textContent = selected ? name(...selected) : "none";
}

function circle({ x, y, radius, missing }, row, column) {
  const label = `${name(row, column)}${missing ? ", missing" : ""}`;
  const shape = svg("circle", { class: `position${missing ? " missing" : ""}`, cx: x, cy: y, r: radius, tabindex: 0, role: "button", "aria-label": label });
  for (const type of ["focus", "pointerdown"]) shape.addEventListener(type, () => select([row, column]));
  viewer.draggable(shape, {
    move({ dx, dy }) {
      shape.setAttribute("cx", (x += dx));
      shape.setAttribute("cy", (y += dy));
    },
    end: ({ moved }) => (moved ? edit(change(grid, row, column, { x, y, missing: false }), { focus: true }) : shape.focus()),
  });
  return shape;
}

function draw() {
  const columns = grid[0]?.map((_, column) => grid.map((row) => row[column])) ?? [];
  const d = [...grid, ...columns].map((line) => `M${line.map(({ x, y }) => [x, y]).join("L")}`).join("");
  const text = (words, x, y) => svg("text", { class: "line-name", x, y, "aria-hidden": true }, words);
  viewer.layer("lines").replaceChildren(
    svg("path", { class: "lines", d }),
    ...grid.map(([{ x, y, radius }], row) => text(rowName(row), x - 1.5 * radius, y)),
    ...columns.map(([{ x, y, radius }], column) => text(String(column + 1), x, y - 1.5 * radius)),
  );
  viewer.layer("positions").replaceChildren(...grid.flatMap((line, row) => line.map((position, column) => circle(position, row, column))));
  const cores = grid.flat().filter(({ missing }) => !missing).length;
  byId("grid-size").textContent = grid.length ? `${cores} cores in ${grid.length} rows and ${columns.length} columns` : "No grid yet";
  byId("save").disabled = byId("undo").disabled = !earlier.length;
  byId("compact").disabled = byId("corners").disabled = !grid.length;
  select(selected);
}

function edit(next, { focus = false } = {}) {
  earlier.push(grid);
  grid = next;
  draw();
  if (focus && selected) circleAt(...selected).focus({ preventScroll: true });
}

function undo() {
  grid = earlier.pop() ?? grid;
  draw();
}

const EDITS = {
  toggle: (row, column, { missing }) => change(grid, row, column, { missing: !missing }),
  smaller: (row, column, { radius }) => change(grid, row, column, { radius: radius / 1.06 }),
  larger: (row, column, { radius }) => change(grid, row, column, { radius: radius * 1.06 }),
  sameSize: (row, column, { radius }) => grid.map((line) => line.map((position) => ({ ...position, radius }))),
  rowAbove: (row) => addRow(grid, row, DOWN),
  rowBelow: (row) => addRow(grid, row + 1, DOWN),
  removeRow: (row) => removeRow(grid, row),
  columnLeft: (row, column) => onColumns(addRow)(grid, column, ACROSS),
  columnRight: (row, column) => onColumns(addRow)(grid, column + 1, ACROSS),
  removeColumn: (row, column) => onColumns(removeRow)(grid, column),
};
const applied = (change) => change(...selected, grid[selected[0]][selected[1]]);

async function save() {
  const positions = flattened(grid);
  const places = new Map(stored.positions.map(({ id, row, column }) => [id, `${row},${column}`]));
  const renumbered = positions.every(({ id }) => !id) || positions.some(({ id, row, column }) => id && places.get(id) !== `${row},${column}`);
  if (stored.mapped && renumbered && !confirm("Cores change their rows or columns, so the map must be loaded again. Save?")) return;
  await api("PUT", stored.save, { version: stored.version, positions });
  earlier.length = 0;
  location.assign(stored.done);
}

byId("selection").addEventListener("click", ({ target }) => target.dataset.edit && edit(applied(EDITS[target.dataset.edit])));
byId("compact").addEventListener("click", () => edit(compact(grid)));
byId("corners").addEventListener("click", () => edit(betweenCorners(grid)));
byId("undo").addEventListener("click", undo);
byId("save").addEventListener("click", () => save().catch(({ message }) => toast(message, { danger: true })));
byId("even").addEventListener("submit", async (event) => {
  event.preventDefault();
  const { rows, columns } = event.target.elements;
  const box = await viewer.draw("rectangle");
  if (box) edit(even(rows.valueAsNumber, columns.valueAsNumber, box.bbox));
});
addEventListener("beforeunload", (event) => earlier.length && event.preventDefault());

onKey((key, { target }) => {
  const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[key];
  const nudged = (row, column, { x, y, radius }) => change(grid, row, column, { x: x + (step[0] * radius) / 8, y: y + (step[1] * radius) / 8 });
  if (key === "z") undo();
  else if (selected && step && target.matches(".position")) edit(applied(nudged), { focus: true });
  else if (selected && key === "m") edit(applied(EDITS.toggle), { focus: true });
  else return false;
  return true;
});
draw();
