// What the pages share. Users' text enters a page only through `make`, which never parses it.
const PAGES = { "/": "Search", "/reader": "Reader", "/replay": "Replay", "/study": "Study", "/layout": "Layout", "/docs": "API" };
const SVG = new Set(["svg", "g", "rect", "line", "circle", "polyline", "text", "foreignObject"]);

export const $ = (id) => document.getElementById(id);
export const percent = (share) => `${Math.round(share * 100)}%`;
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const clip = (value, least, most) => Math.max(least, Math.min(value, most));

export function make(tag, attributes = {}, ...children) {
  const element = SVG.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

export const row = (...cells) => make("tr", {}, ...cells.map((cell) => make("td", {}, ...[cell].flat())));

export function fault(message = "") {
  $("fault").textContent = message.charAt(0).toUpperCase() + message.slice(1);
}

/** An event handler whose errors are shown. */
export const guarded = (work) => async (event) => {
  event?.preventDefault?.();
  fault();
  try {
    await work(event);
  } catch (error) {
    fault(error.message);
  }
};

/** Sends a form as it is, and anything else as JSON. An error has the `status`, if there was an answer. */
export async function call(path, body, method = body ? "POST" : "GET") {
  const json = body && !(body instanceof FormData);
  const options = json ? { body: JSON.stringify(body), headers: { "content-type": "application/json" } } : { body };
  const response = await fetch(path, { method, ...options }).catch(() => {
    throw new Error("Foveate does not answer; start `foveate serve` again");
  });
  if (response.ok) return response.headers.get("content-type").includes("json") ? response.json() : response.blob();
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(error), { status: response.status });
}

export function download(name, content) {
  const url = URL.createObjectURL(content instanceof Blob ? content : new Blob([content]));
  make("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

export const stem = (name) => name.replace(/\.[^.]*$/, "");

/** A file that is chosen in `input`, or dropped or pasted anywhere. */
export function onFile(input, work) {
  const take = (event, files) => files?.[0] && guarded(() => work(files[0]))(event);
  input.onchange = (event) => take(event, input.files);
  const bring = (event, files) => {
    if (!files?.length) return;
    input.files = files;
    take(event, files);
  };
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => bring(event, event.dataTransfer.files));
  addEventListener("paste", (event) => event.clipboardData.getData("text") || bring(event, event.clipboardData.files));
}

const links = Object.entries(PAGES).map(([href, name]) => make("a", { href, ...(href === location.pathname && { "aria-current": "page" }) }, name));
document.body.prepend(make("header", {}, make("b", {}, make("img", { src: "/static/icon.svg", alt: "" }), "Foveate"), make("nav", {}, ...links)));
document.body.append(make("p", { id: "fault", role: "alert" }));
addEventListener("keydown", (event) => event.key === "Escape" && fault());
