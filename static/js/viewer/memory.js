// The last view that the reader chose, so that a case stays where it was left on the way to its scores or its matches.

const nameOf = (viewer) => `${viewer.slide.id}:${viewer.box}`;

export function recalledView(viewer) {
  const kept = JSON.parse(sessionStorage.getItem("view"));
  return kept?.name === nameOf(viewer) ? kept.box : null;
}

export function rememberView(viewer) {
  let moved = false;
  const move = () => (moved = true);
  for (const gesture of ["drag", "scroll", "double-click", "pinch", "key"]) viewer.osd.addHandler(`canvas-${gesture}`, move);
  viewer.querySelector("[aria-label=Zoom]").addEventListener("click", move);
  addEventListener("pagehide", () => {
    if (moved) sessionStorage.setItem("view", JSON.stringify({ name: nameOf(viewer), box: viewer.visibleBox() }));
  });
}
