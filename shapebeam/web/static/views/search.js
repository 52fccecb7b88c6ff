// Searching by a drawing, a file, or one of the collection's shapes.

import { addressOf, choiceOf, currentAddress, go } from "../address.js";
import { request } from "../api.js";
import { markBreak } from "../parts/breaks.js";
import { cards, hitCard } from "../parts/cards.js";
import { button, element, labelled, select } from "../parts/dom.js";
import { conditionBoxes, setValue } from "../parts/filters.js";
import { drawingPad } from "../parts/pad.js";
import { figure } from "../parts/pictures.js";
import { counted, isDoubtful, sayError } from "../state.js";

export const title = "Search";
const RANKINGS = { match: "Closely, by outline", vector: "Quickly", diffusion: "By the whole family" };
const METHODS = {
  auto: "Automatic",
  backdrop: "Photo",
  drawing: "Line drawing",
  dark: "The dark parts",
  light: "The light parts",
  alpha: "Transparency",
};
const HELP =
  "A score of 1 is the same shape. The blue line is the query, turned and mirrored to lie on the hit. " +
  "Ranking closely compares the outlines point by point; by the whole family also favours shapes that are like the best hits.";
const FRAGMENT_HELP =
  "The blue line shows where the piece lies on each hit. The score grows with how much of its edge fits, and how closely.";
const MARKING = " You need not say where the break is. If you know, click its two ends on the piece.";
const files = new Map(); // This tab's uploads and drawings, by the key that the address has for them.
const pad = drawingPad((drawing) => searchBy(drawing));

function searchBy(file) {
  const key = Math.random().toString(36).slice(2, 10);
  files.set(key, file);
  const { view, values } = currentAddress();
  go(addressOf("search", { ...(view === "search" && values), id: undefined, outline: undefined, file: key }));
}

function upload(file) {
  if (!file) return;
  pad.show(file);
  searchBy(file);
}

export function takeDropsAndPastes() {
  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    upload(event.dataTransfer.files[0]);
  });
  document.addEventListener("paste", (event) => upload(event.clipboardData.files[0]));
}

export function controls(values) {
  const chooser = element("input", { type: "file", hidden: true, onchange: (event) => upload(event.target.files[0]) });
  const clear = () => {
    pad.clear();
    go(addressOf("search"));
  };
  const inverted = { "": "The object", true: "The background" };
  return [
    element(
      "div",
      { class: "drawing" },
      pad.canvas,
      element(
        "div",
        {},
        button("Choose a file", () => chooser.click()),
        button("Undo stroke", pad.undo),
        button("Clear", clear),
        chooser,
      ),
    ),
    element(
      "div",
      { class: "settings" },
      conditionBoxes(values),
      labelled(
        "The query is",
        select("fragment", { "": "A whole shape", true: "A broken piece" }, values.fragment, setValue),
      ),
      !values.fragment && labelled("Ranking", select("rank", RANKINGS, values.rank, setValue)),
      labelled(
        "Hits",
        element("input", { name: "k", type: "number", min: 1, max: 200, value: values.k ?? 24, onchange: setValue }),
      ),
      files.has(values.file) && labelled("Cut out as", select("silhouette", METHODS, values.silhouette, setValue)),
      files.has(values.file) && labelled("Take", select("invert", inverted, values.invert, setValue)),
    ),
  ];
}

function ask(values, format) {
  const parameters = {
    where: choiceOf(values).where,
    rank: values.rank,
    fragment: values.fragment,
    k: values.k,
    format,
  };
  if (values.id) return request(`shapes/${encodeURIComponent(values.id)}/similar`, parameters);
  const file = files.get(values.file);
  const path = file ? values.fragment && file.curve : values.outline;
  if (path) return request("search", { ...parameters, kind: "path" }, { method: "POST", body: path });
  const kind = /\.(csv|tsv|txt|tps|xy|roi)$/i.test(file.name ?? "") ? "outline" : "image";
  return request(
    "search",
    { ...parameters, kind, silhouette: values.silhouette, invert: values.invert },
    { method: "POST", body: file },
  );
}

async function saveHits(values) {
  const href = URL.createObjectURL(await (await ask(values, "csv")).blob());
  element("a", { href, download: "hits.csv" }).click();
}

function queryFigure(outline, isOpen, values) {
  const path = element(
    "path",
    isOpen ? { class: "laid", d: outline.replace("Z", "") } : { class: "query", d: outline },
  );
  const made = figure(path);
  if (values.fragment && !isOpen) {
    markBreak(made, outline, (curve) =>
      go(addressOf("search", { ...values, id: undefined, file: undefined, outline: curve })),
    );
  }
  return made;
}

export async function load(values) {
  if (!values.id && !values.outline && !files.has(values.file)) {
    return { content: [], message: "Draw an outline in one stroke or several, or choose, drop or paste a picture." };
  }
  const { query, hits, probabilities, note, is_open: isOpen } = await (await ask(values, "json")).json();
  // Another tab or person lacks the file, so its outline goes into the address.
  if (files.has(values.file) && currentAddress().values.file === values.file) {
    history.replaceState(null, "", addressOf("search", { ...currentAddress().values, outline: query.outline }));
  }
  const name = values.id && (await (await request(`shapes/${values.id}`)).json()).caption;
  const classes = Object.entries(probabilities)
    .slice(0, 3)
    .map(([label, chance]) => `${label} ${Math.round(100 * chance)}%`);
  const summary = element(
    "div",
    { id: "query" },
    queryFigure(query.outline, isOpen, values),
    element(
      "div",
      {},
      element("h2", {}, name || files.get(values.file)?.name || "Your outline"),
      isDoubtful(query) &&
        element("p", { class: "error" }, "This silhouette is doubtful. Try another way of cutting out."),
      element("p", {}, classes.join(", ")),
      element("p", { class: "hint" }, values.fragment ? FRAGMENT_HELP + (isOpen ? "" : MARKING) : HELP),
      button("Save hits as CSV", () => saveHits(values).catch(sayError)),
    ),
  );
  return {
    content: [summary, cards(hits.map((hit) => hitCard(hit, query)))],
    message: counted(hits.length, "hit"),
    problem: note,
  };
}
