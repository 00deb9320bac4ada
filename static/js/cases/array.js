// An H&E array's cores, with the patients that the map gives them.
import "../viewer/viewer.js";

function outlineCores() {
  const cores = document.getElementById("laid")?.dataset.outlines;
  if (cores) document.querySelector("slide-viewer").outline(JSON.parse(cores));
}

outlineCores();
document.addEventListener("htmx:afterSwap", outlineCores);
