// The shapes placed by the two main ways in which their outlines differ.

import { addressOf, choiceOf, go } from "../address.js";
import { get } from "../api.js";
import { element, labelled, select } from "../parts/dom.js";
import { filters, setValue } from "../parts/filters.js";
import { extent } from "../parts/pictures.js";
import { counted, state } from "../state.js";

export const title = "Morphospace";
const COLOURS = "#1d4ed8 #ea580c #16a34a #db2777 #7c3aed #0891b2 #ca8a04 #dc2626 #4d7c0f #0f172a #f0abfc #92400e".split(
  " ",
);
const OTHER = "#9ca3af";
const [WIDTH, HEIGHT, MARGIN] = [1600, 1000, 70];
const coloursByField = new Map();

export function controls(values) {
  const fields = Object.fromEntries(["label", ...state.fields].map((name) => [name, name]));
  return [...filters(values), labelled("Colour by", select("colour", fields, values.colour, setValue))];
}

// A value keeps its colour when the filters change. Labels get theirs from the whole collection.
// Once all are given out, the values in view borrow the colours of those that are not.
function coloursOf(field, counts) {
  const kept = coloursByField.get(field) ?? new Map();
  coloursByField.set(field, kept);
  const commonestFirst = (entries) =>
    entries
      .sort((a, b) => b[1] - a[1])
      .map(([value]) => value)
      .filter(Boolean);
  for (const value of commonestFirst(field === "label" ? Object.entries(state.labels) : [...counts])) {
    if (!kept.has(value) && kept.size < COLOURS.length) kept.set(value, COLOURS[kept.size]);
  }
  const colours = new Map([...kept].filter(([value]) => counts.has(value)));
  const free = COLOURS.filter((colour) => ![...colours.values()].includes(colour));
  for (const value of commonestFirst([...counts])) {
    if (!colours.has(value) && free.length) colours.set(value, free.shift());
  }
  return colours;
}

function legend(colours, counts, total) {
  const named = [...colours].map(([value, colour]) => [value, colour, counts.get(value)]);
  const rest = total - named.reduce((sum, [, , count]) => sum + count, 0);
  const items = [...named, ...(rest ? [["others or none", OTHER, rest]] : [])].map(([value, colour, count]) =>
    element(
      "li",
      {},
      element("svg", { viewBox: "0 0 1 1" }, element("path", { d: "M0 0H1V1H0Z", fill: colour })),
      `${value} (${count})`,
    ),
  );
  return element("ul", { class: "legend" }, items);
}

function plot(points, shares, colours) {
  const [left, right] = extent(points.map((point) => point.x));
  const [low, high] = extent(points.map((point) => point.y));
  const zoom = Math.min((WIDTH - 2 * MARGIN) / (right - left || 1), (HEIGHT - 2 * MARGIN) / (high - low || 1));
  const size = Math.min(0.7, 5 / Math.sqrt(points.length));
  const marks = points.map((point) =>
    element(
      "path",
      {
        d: point.outline,
        fill: colours.get(point.value) ?? OTHER,
        transform: `translate(${WIDTH / 2 + (point.x - (left + right) / 2) * zoom} ${HEIGHT / 2 - (point.y - (low + high) / 2) * zoom}) scale(${size})`,
        onclick: () => go(addressOf("shape", { id: point.id })),
      },
      element("title", {}, [point.caption, point.value].filter(Boolean).join("\n")),
    ),
  );
  const axis = (number, transform) =>
    element("text", { transform }, `Component ${number + 1}: ${Math.round(100 * shares[number])}% of the variation`);
  return element(
    "svg",
    { class: "space", viewBox: `0 0 ${WIDTH} ${HEIGHT}` },
    axis(0, `translate(${WIDTH / 2} ${HEIGHT - 12})`),
    axis(1, `translate(28 ${HEIGHT / 2}) rotate(-90)`),
    marks,
  );
}

export async function load(values) {
  const colour = values.colour ?? "label";
  const { total, points, shares, note } = await get("morphospace", { ...choiceOf(values), offset: undefined, colour });
  if (note) return { content: [], problem: note };
  const counts = new Map([...Map.groupBy(points, (point) => point.value)].map(([value, some]) => [value, some.length]));
  const colours = coloursOf(colour, counts);
  const sample = points.length < total ? `A sample of ${points.length.toLocaleString()} of ` : "";
  return {
    content: [legend(colours, counts, points.length), plot(points, shares, colours)],
    message: `${sample}${counted(total, "shape")}, placed by outline`,
  };
}
