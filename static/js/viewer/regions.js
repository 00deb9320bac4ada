// A slide's regions of interest and exclusions: shown on its viewer, and drawn, reshaped and removed there.
import { api, toast } from "../http.js";
import { handles, stepped } from "./reshaping.js";
import { pathData, svg } from "./svg.js";

const WORDS = { roi: "Region of interest", exclusion: "Excluded area" };

export class Regions {
  #selected = null; // { region, shape, unsaved }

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
    this.viewer.layer("regions").replaceChildren();
    this.#select(null);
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
      Object.assign(shape, { tabIndex: 0, role: "button", ariaLabel: `${words}. Arrows move it, and with Shift stretch it. Delete removes it.` });
      shape.addEventListener("focus", () => this.#select({ region, shape }));
      shape.addEventListener("keydown", (event) => this.#selected && this.#press(event));
    }
    return shape;
  }

  #select(selected) {
    if (this.#selected?.unsaved) {
      this.#preview(this.#selected.region.geometry);
      this.viewer.say("");
    }
    this.#selected?.shape.classList.remove("selected");
    this.#selected = selected;
    selected?.shape.classList.add("selected");
    const actions = { preview: (geometry) => this.#preview(geometry), keep: (geometry) => this.#reshape(geometry) };
    this.viewer.layer("handles").replaceChildren(...(selected ? handles(this.viewer, selected.region.geometry, actions) : []));
    if (this.removeButton) this.removeButton.hidden = !selected;
  }

  #preview(geometry) {
    this.#selected.unsaved = geometry;
    for (const path of this.#selected.shape.querySelectorAll("path")) path.setAttribute("d", pathData(geometry));
  }

  #press(event) {
    const { region, shape, unsaved } = this.#selected;
    const geometry = stepped(this.viewer, unsaved ?? region.geometry, event);
    if (geometry) {
      this.#preview(geometry);
      this.viewer.layer("handles").replaceChildren();
      this.viewer.say("Enter keeps the change. Esc puts it back.");
    } else if (event.key === "Enter" && unsaved) this.#reshape(unsaved);
    else if (event.key === "Escape" && unsaved) this.#select({ region, shape });
    else if (["Delete", "Backspace"].includes(event.key)) this.#remove();
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  async #reshape(geometry) {
    const { id } = this.#selected.region;
    this.viewer.layer("handles").replaceChildren();
    const kept = await this.#change("PUT", `${this.#path}/${id}`, { geometry });
    if (!kept) this.#select(null);
    else this.viewer.querySelector(`.region[data-id="${kept.id}"]`)?.focus({ preventScroll: true });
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
    this.#change("DELETE", `${this.#path}/${this.#selected.region.id}`);
  }

  async #change(method, path, body) {
    let answer;
    try {
      answer = await api(method, path, body);
    } catch (error) {
      return toast(error.message, { danger: true });
    }
    await this.load();
    this.viewer.emit("regionschanged");
    return answer;
  }
}
