// Resumable uploads, and <drop-zone>, which takes files and folders for the form around it.
import { UNREACHABLE, api } from "./http.js";

const AT_ONCE = 3;
const CHUNK_BYTES = 32 * 2 ** 20;
const RETRY_DELAYS = [0, 1, 2, 5, 10, ...Array(40).fill(15)].map((seconds) => seconds * 1000);
const LISTED = 6;

const nameOf = (file) => file.droppedPath || file.webkitRelativePath || file.name;

/** Where an upload's address is kept between visits. tus would keep the file's name, which may be a patient's. */
function storageKey(file) {
  const hash = [...nameOf(file)].reduce((sum, letter) => (Math.imul(sum, 31) + letter.codePointAt(0)) | 0, 0);
  return `upload:${file.size}:${file.lastModified}:${hash}`;
}

function reasonOf(error) {
  try {
    return JSON.parse(error.originalResponse.getBody()).detail;
  } catch {
    return error.originalResponse ? `The server refused the file (${error.originalResponse.getStatus()}).` : UNREACHABLE;
  }
}

function uploadFile(file, onBytes, signal) {
  const [name, key] = [nameOf(file), storageKey(file)];
  return new Promise((resolve) => {
    const upload = new tus.Upload(file, {
      endpoint: "/api/v1/uploads",
      uploadUrl: localStorage.getItem(key),
      metadata: { filename: name },
      chunkSize: CHUNK_BYTES,
      retryDelays: RETRY_DELAYS,
      storeFingerprintForResuming: false,
      onShouldRetry: ({ originalResponse }) => [0, 409, 500, 502, 503, 504].includes(originalResponse?.getStatus() ?? 0),
      onUploadUrlAvailable: () => localStorage.setItem(key, upload.url),
      onProgress: onBytes,
      onError: (error) => resolve({ name, error: reasonOf(error) }),
      onSuccess() {
        localStorage.removeItem(key);
        resolve({ name, key, id: upload.url.split("/").at(-1) });
      },
    });
    signal.addEventListener("abort", () => {
      localStorage.removeItem(key);
      upload.abort(true).catch(() => {}); // what the server still holds expires by itself
      resolve({ name, error: "Cancelled." });
    });
    upload.start();
  });
}

/** Upload files a few at a time. Resolves to {name, id} or {name, error} for each, in order. */
async function uploadFiles(files, onProgress, signal) {
  const waiting = [...files].entries();
  const total = [...files].reduce((sum, file) => sum + file.size, 0);
  const results = [];
  let sent = 0;

  async function work() {
    for (const [index, file] of waiting) {
      let counted = 0;
      const count = (bytes) => {
        [sent, counted] = [sent + bytes - counted, bytes];
        onProgress(total ? sent / total : 1);
      };
      results[index] = signal.aborted ? { name: nameOf(file), error: "Cancelled." } : await uploadFile(file, count, signal);
      count(file.size);
    }
  }
  const warn = (event) => event.preventDefault();
  addEventListener("beforeunload", warn);
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  removeEventListener("beforeunload", warn);
  return results;
}

async function filesUnder(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [Object.assign(file, { droppedPath: entry.fullPath.slice(1) })];
  }
  const [reader, found] = [entry.createReader(), []];
  for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    found.push(...(await Promise.all(batch.map(filesUnder))).flat());
  }
  return found;
}

/** The files of a drop event, with those inside its folders. */
async function droppedFiles({ dataTransfer }) {
  const entries = [...dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  return entries.length ? (await Promise.all(entries.map(filesUnder))).flat() : [...dataTransfer.files];
}

const sizeInWords = (bytes) =>
  bytes >= 1e9 ? `${(bytes / 1e9).toFixed(1)} GB` : bytes >= 1e6 ? `${(bytes / 1e6).toFixed(0)} MB` : `${Math.ceil(bytes / 1e3)} kB`;

class DropZone extends HTMLElement {
  #results = [];
  #queue = Promise.resolve();
  #unfinished = 0;
  #cancel = new AbortController();
  #heldSubmit = null;

  connectedCallback() {
    this.form = this.closest("form");
    this.form?.addEventListener("submit", (event) => this.#hold(event));
    this.addEventListener("dragover", (event) => {
      event.preventDefault();
      this.classList.add("over");
    });
    this.addEventListener("dragleave", () => this.classList.remove("over"));
    this.addEventListener("drop", async (event) => {
      event.preventDefault();
      this.classList.remove("over");
      this.#upload(await droppedFiles(event));
    });
    for (const picker of this.querySelectorAll("[type=file]")) {
      picker.addEventListener("change", () => {
        this.#upload([...picker.files]);
        picker.value = "";
      });
    }
    this.querySelector("[data-clear]").addEventListener("click", () => this.#clear());
    this.querySelector("[data-use-path]")?.addEventListener("click", () => this.#useServerPath());
    this.querySelector("[data-path]")?.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      this.#useServerPath();
    });
  }

  #upload(chosen) {
    if (chosen.length && "single" in this.dataset) this.#clear();
    const here = new Set(this.#results.map(({ key }) => key));
    const files = chosen.filter((file) => !here.has(storageKey(file)));
    if (!files.length) return;
    const size = files.reduce((sum, file) => sum + file.size, 0);
    const show = (fraction) => {
      this.querySelector("progress").value = fraction;
      this.querySelector("[data-sent]").textContent = `Uploading: ${sizeInWords(fraction * size)} of ${sizeInWords(size)}`;
    };
    show(0);
    this.#run((signal) => uploadFiles(files, show, signal));
  }

  #useServerPath() {
    const input = this.querySelector("[data-path]");
    const path = input.value.trim();
    if (!path) return input.focus();
    input.value = "";
    this.#run(() =>
      api("POST", "/uploads/from-server", { path }).then(
        (uploads) => uploads.map(({ id }, index) => ({ id, name: uploads.length > 1 ? `${path}, slide ${index + 1}` : path })),
        ({ message }) => [{ name: path, error: message }],
      ),
    );
  }

  #run(task) {
    const { signal } = this.#cancel;
    if (!this.#unfinished) this.#results = this.#results.filter(({ id }) => id); // earlier failures have been seen
    this.#unfinished += 1;
    this.#render();
    this.#queue = this.#queue.then(async () => {
      const results = await task(signal);
      this.#unfinished -= 1;
      if (!signal.aborted) this.#results.push(...results);
      this.#render();
      if (!this.#unfinished && !signal.aborted) this.#finish();
    });
  }

  #finish() {
    const detail = this.#results.filter(({ id }) => id);
    const [held, whole] = [this.#heldSubmit, detail.length === this.#results.length];
    this.#heldSubmit = null;
    this.dispatchEvent(new CustomEvent("uploaded", { detail, bubbles: true }));
    if (whole && (held || "submit" in this.dataset)) this.form?.requestSubmit(held?.submitter);
  }

  /** A form that is sent early waits for its files. */
  #hold(event) {
    if (this.querySelector("[data-path]")?.value.trim()) this.#useServerPath();
    if (!this.#unfinished) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    this.#heldSubmit = event;
    this.#render();
  }

  #clear() {
    this.#cancel.abort();
    this.#cancel = new AbortController();
    for (const { id } of this.#results) if (id) fetch(`/api/v1/uploads/${id}`, { method: "DELETE" }).catch(() => {});
    [this.#results, this.#heldSubmit] = [[], null];
    this.#render();
  }

  #render() {
    const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
    const done = this.#results.filter(({ id }) => id);
    const lines = [
      ...this.#results.filter(({ error }) => error).map(({ name, error }) => make("li", { className: "failed", textContent: `${name}: ${error}` })),
      ...done.slice(0, LISTED).map(({ name }) => make("li", { textContent: name })),
    ];
    if (done.length > LISTED) lines.push(make("li", { textContent: `and ${done.length - LISTED} more` }));
    this.querySelector("ul").replaceChildren(...lines);
    this.querySelector("[data-ids]").replaceChildren(...done.map(({ id }) => make("input", { type: "hidden", name: this.dataset.name, value: id })));
    this.querySelector("[data-progress]").hidden = !this.#unfinished;
    this.querySelector("[data-held]").hidden = !this.#heldSubmit;
    Object.assign(this.querySelector("[data-clear]"), {
      hidden: !this.#unfinished && !this.#results.length,
      textContent: this.#unfinished ? "Cancel" : "Clear",
    });
  }
}

customElements.define("drop-zone", DropZone);
