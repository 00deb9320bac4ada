// Talking to the server, and telling the user how it went.

export const UNREACHABLE = "The server cannot be reached. Try again in a moment.";

export function toast(message, { danger = false } = {}) {
  const note = Object.assign(document.createElement("p"), { className: "toast", textContent: message });
  note.classList.toggle("danger", danger);
  document.getElementById("toasts").replaceChildren(note);
}

/** Like fetch, but rejects with the server's own words when it refuses. */
export async function request(url, options = {}) {
  const headers = { "HX-Request": "true", ...options.headers };
  const response = await fetch(url, { ...options, headers }).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (response.ok) return response;
  const isJson = response.headers.get("Content-Type")?.includes("json");
  throw new Error(isJson ? (await response.json()).detail : await response.text());
}

/** Call the JSON API: api("POST", "/cases", {…}). */
export async function api(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  const response = await request(`/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
  return response.status === 204 ? null : response.json();
}
