// <slide-viewer>: a slide, or a box of one, in deep zoom. OpenSeadragon's own coordinates are slide pixels here.
import { request } from "../http.js";
import { drawShape } from "./drawing.js";
import { recalledView, rememberView } from "./memory.js";
import { Regions } from "./regions.js";
import { svg } from "./svg.js";
import { overlayTiles, slideTiles } from "./tiles.js";

const MOST_MAGNIFICATION = 4;
const SCALE_BAR_PIXELS = 140;
const OWN_KEYS = /^(Arrow|[-+=_]$)/; // the letters and digits are left to the page, for scoring
const NUCLEUS_LAYERS = ["types", "positivity"];
const STACKING = ["tissue", "quality", ...NUCLEUS_LAYERS];

class SlideViewer extends HTMLElement {
  #drawing = null;
  #regions = null;
  #overlays = new Map();
  #following = false;
  #showing = 0;
  #recalled = null;

  connectedCallback() {
    const config = JSON.parse(this.dataset.config);
    this.osd = OpenSeadragon({
      element: this.querySelector(".viewer-picture"),
      drawer: "canvas",
      showNavigationControl: false,
      immediateRender: true,
      animationTime: 0.35,
      zoomPerScroll: 1.35,
      minZoomImageRatio: 0.6,
      visibilityRatio: 0.3,
      imageLoaderLimit: 5, // one of the browser's six connections stays free for saving
      maxImageCacheCount: 300,
      gestureSettingsMouse: { clickToZoom: false, dblClickToZoom: true },
    });
    Object.assign(this.osd.canvas, { role: "application", ariaLabel: `${config.label}. Arrow keys move it; plus and minus zoom.` });
    this.#listen();
    if (config.regions) this.#regions = new Regions(this, { editable: config.regions === "edit" });
    this.show(config);
    this.outline(config.outlines);
    if (config.remember) {
      this.#recalled = recalledView(this);
      rememberView(this);
    }
  }

  disconnectedCallback() {
    this.stopDrawing();
    this.osd.destroy();
  }

  /** Show another slide or box: {slide, box, analysis, stain}. The chosen overlays stay on. */
  show({ slide, box, analysis, stain }) {
    Object.assign(this, { slide, analysis, box: box ?? [0, 0, slide.width, slide.height] });
    this.stopDrawing();
    this.say("");
    this.#showing += 1;
    this.#overlays.clear();
    this.osd.close();
    this.#add(slideTiles(slide), 1, () => {
      this.fit(this.box, { immediately: true });
      for (const viewer of [this, ...this.#partners]) if (viewer.#recalled) viewer.fit(viewer.#recalled, { immediately: true });
    });
    for (const button of this.querySelectorAll("[data-layer]")) {
      button.hidden = !analysis || (button.dataset.layer === "positivity" && stain !== "ihc");
    }
    this.#showOverlays();
    this.#regions?.load();
  }

  /** Screen pixels to one pixel of the slide. */
  get magnification() {
    return this.osd.viewport.getZoom(true) * this.osd.viewport.getContainerSize().x;
  }

  fit(box, { immediately = false } = {}) {
    this.#limitZoom();
    this.osd.viewport.fitBounds(new OpenSeadragon.Rect(...box), immediately);
    this.osd.viewport.applyConstraints(immediately);
    this.#viewChanged();
  }

  /** The part of the slide in view, as [x, y, width, height]. */
  visibleBox() {
    const whole = new OpenSeadragon.Rect(...this.box);
    const { x, y, width, height } = this.osd.viewport.getBounds().intersection(whole) ?? whole;
    return [x, y, width, height].map(Math.round);
  }

  toSlide({ clientX, clientY }) {
    const { left, top } = this.osd.container.getBoundingClientRect();
    const { x, y } = this.osd.viewport.pointFromPixel(new OpenSeadragon.Point(clientX - left, clientY - top), true);
    return { x, y };
  }

  /** An SVG group over the slide, in its pixels. Children of the class "interactive" get pointer events. */
  layer(name) {
    const marks = this.querySelector(".viewer-marks");
    return marks.querySelector(`[data-name="${name}"]`) ?? marks.appendChild(svg("g", { "data-name": name }));
  }

  draggable(element, { move, end }) {
    element.classList.add("interactive");
    element.addEventListener("pointerdown", (press) => {
      const dragging = new AbortController();
      let [last, moved] = [this.toSlide(press), false];
      const on = (type, handle) => element.addEventListener(type, handle, { signal: dragging.signal });
      element.setPointerCapture(press.pointerId);
      on("pointermove", (event) => {
        moved ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > 3;
        if (!moved) return;
        const point = this.toSlide(event);
        move({ ...point, dx: point.x - last.x, dy: point.y - last.y });
        last = point;
      });
      on("lostpointercapture", () => {
        dragging.abort();
        end?.({ moved });
      });
    });
  }

  draw(shape) {
    this.stopDrawing();
    this.#drawing = new AbortController();
    return drawShape(this, shape, this.#drawing.signal);
  }

  stopDrawing() {
    this.#drawing?.abort();
  }

  say(message) {
    this.querySelector(".viewer-message").textContent = message;
  }

  emit(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail, bubbles: true }));
  }

  #listen() {
    const { osd } = this;
    osd.addHandler("viewport-change", () => this.#viewChanged());
    osd.addHandler("after-resize", () => this.#limitZoom());
    osd.addHandler("zoom", () => this.#lead());
    osd.addHandler("canvas-key", (event) => (event.preventDefaultAction = !OWN_KEYS.test(event.originalEvent.key)));
    osd.addHandler("canvas-click", ({ quick, originalEvent }) => {
      if (quick) this.emit("slideclick", { ...this.toSlide(originalEvent), shiftKey: originalEvent.shiftKey });
    });
    osd.addHandler("tile-load-failed", ({ tile }) => {
      // An image element keeps the server's reason to itself.
      if (!this.querySelector(".viewer-message").textContent) request(tile.getUrl()).catch(({ message }) => this.say(message));
    });
    for (const cover of this.querySelectorAll(".viewer-marks, .viewer-sheet")) {
      cover.addEventListener("wheel", (event) => {
        event.preventDefault();
        osd.canvas.dispatchEvent(new WheelEvent("wheel", event));
      }, { passive: false });
    }
    this.addEventListener("click", ({ target }) => {
      const button = target.closest("button");
      if (button?.dataset.layer) this.#toggle(button);
      if (button?.dataset.zoom) osd.viewport.zoomBy(Number(button.dataset.zoom)).applyConstraints();
      if (button?.matches("[data-fit]")) this.fit(this.box);
    });
  }

  #add(tileSource, detail, added) {
    const showing = this.#showing;
    this.osd.addTiledImage({
      tileSource,
      width: this.slide.width,
      clip: new OpenSeadragon.Rect(...this.box.map((value) => value * detail)),
      success: ({ item }) => (showing === this.#showing ? added(item) : this.osd.world.removeItem(item)),
    });
  }

  #toggle(button) {
    button.ariaPressed = String(button.ariaPressed !== "true");
    if (NUCLEUS_LAYERS.includes(button.dataset.layer)) {
      const other = NUCLEUS_LAYERS.find((layer) => layer !== button.dataset.layer);
      this.querySelector(`[data-layer=${other}]`).ariaPressed = "false";
    }
    this.#showOverlays();
  }

  #showOverlays() {
    STACKING.forEach((layer) => {
      const button = this.querySelector(`[data-layer=${layer}]`);
      const on = button.ariaPressed === "true" && !button.hidden;
      this.querySelector(`[data-legend=${layer}]`).hidden = !on;
      this.#overlays.get(layer)?.setOpacity(Number(on));
      if (!on || this.#overlays.has(layer)) return;
      const tiles = overlayTiles(this.slide, layer, this.analysis);
      this.#overlays.set(layer, null);
      this.#add(tiles, tiles.width / this.slide.width, (item) => {
        this.#overlays.set(layer, item);
        const { world } = this.osd;
        for (const name of STACKING) if (this.#overlays.get(name)) world.setItemIndex(this.#overlays.get(name), world.getItemCount() - 1);
        this.#showOverlays();
      });
    });
  }

  /** Boxes, each perhaps with a label and a link, in place of any earlier ones. */
  outline(outlines) {
    this.layer("outlines").replaceChildren();
    for (const { box, label, href } of outlines) {
      const [x, y, width, height] = box;
      const shape = svg(href ? "a" : "g", { class: "outline", ...(href && { href }) });
      shape.classList.toggle("interactive", Boolean(href));
      shape.append(svg("rect", { class: "halo", x, y, width, height }), svg("rect", { x, y, width, height }));
      if (label) shape.append(svg("text", { x, y, dx: "0.3em", dy: "1.15em" }, label));
      this.layer("outlines").append(shape);
    }
  }

  #limitZoom() {
    const { viewport } = this.osd;
    viewport.maxZoomLevel = MOST_MAGNIFICATION / viewport.getContainerSize().x;
  }

  get #partners() {
    const linked = [...document.querySelectorAll("slide-viewer[data-link]")];
    return linked.filter((other) => other !== this && other.dataset.link === this.dataset.link && other.slide?.mpp);
  }

  /** Bring linked viewers to this one's microns per screen pixel. */
  #lead() {
    if (this.#following || !this.slide?.mpp || !this.osd.world.getItemCount()) return;
    const { viewport } = this.osd;
    const screenPixelsAMicron = (viewport.getZoom() * viewport.getContainerSize().x) / this.slide.mpp;
    const immediately = viewport.getZoom() === viewport.getZoom(true);
    for (const other of this.#partners) {
      const theirs = other.osd.viewport;
      other.#following = true;
      theirs.zoomTo((screenPixelsAMicron * other.slide.mpp) / theirs.getContainerSize().x, null, immediately);
      other.#following = false;
      other.#viewChanged();
    }
  }

  #viewChanged() {
    const { x, y, width, height } = this.osd.viewport.getBounds(true);
    if (!(this.magnification > 0 && height > 0)) return;
    const marks = this.querySelector(".viewer-marks");
    marks.setAttribute("viewBox", `${x} ${y} ${width} ${height}`);
    marks.style.setProperty("--pixel", 1 / this.magnification);
    this.#drawScaleBar();
    this.emit("viewchange");
  }

  #drawScaleBar() {
    const bar = this.querySelector(".viewer-scale");
    bar.hidden = !this.slide.mpp;
    if (bar.hidden) return;
    const micronsAPixel = this.slide.mpp / this.magnification;
    const most = SCALE_BAR_PIXELS * micronsAPixel;
    const microns = [5, 2, 1].map((step) => step * 10 ** Math.floor(Math.log10(most))).find((length) => length <= most);
    bar.firstElementChild.style.width = `${microns / micronsAPixel}px`;
    bar.firstElementChild.textContent = microns < 1000 ? `${microns} µm` : `${microns / 1000} mm`;
  }
}

customElements.define("slide-viewer", SlideViewer);
