// What is being asked, and which view shows it.

import { get, request } from "./api.js";
import { drawingPad } from "./pad.js";
import { cards, element, failureTable, figure, space } from "./parts.js";

const PAGE = 60;
const byId = (id) => document.getElementById(id);
const settings = byId("settings").elements;
const pad = drawingPad(byId("pad"), (blob) => ask({ body: blob, kind: "image" }));
const count = (total, noun) => `${total.toLocaleString("en")} ${noun}${total === 1 ? "" : "s"}`;
let query = null;
let view = "browse";
let latest = 0;

function conditions() {
  const typed = settings.where.value.split(";").filter((text) => text.trim());
  return settings.label.value ? [`label=${settings.label.value}`, ...typed] : typed;
}

function search(format) {
  const ranking = { k: settings.k.value, rank: settings.rank.value, where: conditions(), format };
  if (query.id) return request(`shapes/${query.id}/similar`, ranking);
  const cutting = { kind: query.kind, silhouette: settings.silhouette.value, invert: settings.invert.checked };
  return request("search", { ...ranking, ...cutting }, query.body);
}

function queryPanel({ query: found, probabilities }) {
  const doubtful = found.confidence < 0.5;
  return [
    figure({ d: found.outline, class: "query" }),
    element("p", { class: doubtful ? "hint doubtful" : "hint" }, `Silhouette by ${found.method}${doubtful ? ", doubtful" : ""}`),
    ...Object.entries(probabilities).map(([label, chance]) =>
      element("p", { class: "line" }, element("span", {}, label), element("span", {}, `${(100 * chance).toFixed(1)}%`))),
  ];
}

async function listing(path, where, offset, noun, draw) {
  const found = await get(path, { where, offset, limit: PAGE });
  const turn = (text, to) => element("button", { onclick: () => show(view, to) }, text);
  const paging = element("div", { class: "line" },
    offset ? turn("Previous", offset - PAGE) : element("span"),
    offset + PAGE < found.total ? turn("Next", offset + PAGE) : null);
  return { message: count(found.total, noun), content: [draw(found), paging].flat() };
}

const VIEWS = {
  async search() {
    if (!query) return { message: "Draw a shape, drop a picture, or click a shape under Browse.", content: [] };
    const answer = await (await search("json")).json();
    return { message: count(answer.hits.length, "hit"), content: [cards(answer.hits, pick, answer.query)], panel: queryPanel(answer) };
  },
  browse: (offset) => listing("shapes", conditions(), offset, "shape", ({ rows }) => cards(rows, pick)),
  doubtful: (offset) => listing("shapes", [...conditions(), "confidence<0.5"], offset, "doubtful silhouette", ({ rows }) => cards(rows, pick)),
  duplicates: (offset) => listing("duplicates", [], offset, "group", ({ groups }) => groups.map((rows) => cards(rows, pick))),
  failures: (offset) => listing("failures", [], offset, "failure", ({ failures }) => failureTable(failures)),
  async morphospace() {
    const found = await get("morphospace", { where: conditions() });
    return { message: `${count(found.points.length, "shape")}, placed by outline and coloured by label`, content: [space(found, pick)] };
  },
};

async function show(name, offset = 0) {
  const mine = ++latest;
  view = name;
  for (const button of document.querySelectorAll("nav button")) button.setAttribute("aria-current", button.dataset.view === name);
  Object.assign(byId("message"), { textContent: "Working…", className: "" });
  const shown = await VIEWS[name](offset).catch((error) => ({ message: error.message, content: [], failed: true }));
  if (mine !== latest) return; // A later request has overtaken this one.
  Object.assign(byId("message"), { textContent: shown.message, className: shown.failed ? "error" : "" });
  byId("view").replaceChildren(...shown.content);
  if (name === "search") byId("query").replaceChildren(...shown.panel ?? []);
  byId("save").hidden = !shown.panel;
  scrollTo(0, 0);
}

function ask(next) {
  query = next;
  settings.silhouette.value = "auto";
  settings.invert.checked = false;
  byId("cutting").hidden = next?.kind !== "image";
  show("search");
}

function pick(row) {
  pad.clear();
  ask({ id: row.id });
}

function upload(file) {
  if (!file) return;
  pad.show(file);
  ask({ body: file, kind: /\.(csv|tsv|txt|tps|xy)$/i.test(file.name) ? "outline" : "image" });
}

let version = null;
async function followStatus() {
  const status = await get("status");
  if (status.version === version) return;
  version = status.version;
  byId("summary").textContent = `${count(status.rows, "shape")} · version ${version}`;
  const chosen = settings.label.value;
  const labels = Object.entries(status.labels.counts).sort(([a], [b]) => a.localeCompare(b));
  settings.label.replaceChildren(new Option("Any", ""),
    ...labels.map(([label, total]) => new Option(`${label} (${total})`, label, false, label === chosen)));
}

for (const button of document.querySelectorAll("nav button")) button.addEventListener("click", () => show(button.dataset.view));
byId("settings").addEventListener("change", (event) => show(event.target.closest("#cutting") ? "search" : view));
byId("settings").addEventListener("submit", (event) => event.preventDefault());
byId("choose").addEventListener("click", () => byId("file").click());
byId("file").addEventListener("change", ({ target }) => { upload(target.files[0]); target.value = ""; });
byId("clear").addEventListener("click", () => { pad.clear(); ask(null); });
byId("save").addEventListener("click", async () => {
  const href = URL.createObjectURL(await (await search("csv")).blob());
  element("a", { href, download: "hits.csv" }).click();
});
document.addEventListener("paste", (event) => upload(event.clipboardData.files[0]));
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => { event.preventDefault(); upload(event.dataTransfer.files[0]); });

show("browse");
followStatus();
setInterval(() => followStatus().catch(() => {}), 5000);
