// A slide's regions of interest and exclusions: shown on its viewer, and drawn and removed there.
import { api, toast } from "../http.js";
import { pathData, svg } from "./svg.js";

const WORDS = { roi: "Region of interest", exclusion: "Excluded area" };

export class Regions {
  #selected = null;

  constructor(viewer, { editable }) {
    this.viewer = viewer;
    this.editable = editable;
    this.removeButton = viewer.querySelector("[data-remove-region]");
    this.removeButton?.addEventListener("click", () => this.#remove());
    viewer.addEventListener("slideclick", () => this.#select(null));
    for (const button of viewer.querySelectorAll("[data-draw]")) button.addEventListener("click", () => this.#draw(button));
  }

  get #path() {
    return `/slides/${this.viewer.slide.id}/regions`;
  }

  async load() {
    const path = this.#path;
    this.#select(null);
    this.viewer.layer("regions").replaceChildren();
    const regions = await api("GET", path).catch(() => []);
    if (path === this.#path) this.viewer.layer("regions").replaceChildren(...regions.map((region) => this.#shape(region)));
  }

  #shape(region) {
    const words = [WORDS[region.kind], region.name, region.kind === "roi" && region.classification].filter(Boolean).join(": ");
    const d = pathData(region.geometry);
    const shape = svg("g", { class: `region ${region.kind}`, "data-id": region.id }, svg("title", {}, words));
    shape.append(svg("path", { class: "halo", d }), svg("path", { d }));
    const [x, y, width, height] = this.viewer.box;
    const inView = region.x < x + width && region.y < y + height && region.x + region.width > x && region.y + region.height > y;
    if (!inView) shape.setAttribute("display", "none");
    if (this.editable) {
      shape.classList.add("interactive");
      Object.assign(shape, { tabIndex: 0, role: "button", ariaLabel: `${words}. Delete removes it.` });
      shape.addEventListener("focus", () => this.#select(shape));
      shape.addEventListener("keydown", ({ key }) => ["Delete", "Backspace"].includes(key) && this.#remove());
    }
    return shape;
  }

  #select(shape) {
    this.#selected?.classList.remove("selected");
    this.#selected = shape;
    shape?.classList.add("selected");
    if (this.removeButton) this.removeButton.hidden = !shape;
  }

  async #draw(button) {
    if (button.ariaPressed === "true") return this.viewer.stopDrawing();
    button.ariaPressed = "true";
    const geometry = await this.viewer.draw(button.dataset.draw);
    button.ariaPressed = "false";
    if (geometry) this.#change("POST", this.#path, { geometry, kind: button.dataset.kind });
  }

  #remove() {
    this.viewer.osd.canvas.focus();
    this.#change("DELETE", `${this.#path}/${this.#selected.dataset.id}`);
  }

  async #change(method, path, body) {
    try {
      await api(method, path, body);
    } catch (error) {
      return toast(error.message, { danger: true });
    }
    await this.load();
    this.viewer.emit("regionschanged");
  }
}
