// The controls by which shapes are chosen. Each changes the address.

import { changed, go } from "../address.js";
import { element, labelled } from "./dom.js";

export const setValue = (event) => event.target.isConnected && go(changed({ [event.target.name]: event.target.value }));

function textBox(text, name, values, more) {
  return labelled(
    text,
    element("input", { name, type: "search", value: values[name] ?? "", onchange: setValue, ...more }),
  );
}

export const findBox = (values) => textBox("Find", "find", values, { placeholder: "Part of a name or field" });

export const conditionBoxes = (values) => [
  textBox("Label", "label", values, { list: "labels", placeholder: "Any" }),
  textBox("Filter", "where", values, { placeholder: "site=north, length>=20" }),
];

export const filters = (values) => [findBox(values), ...conditionBoxes(values)];

export function pager(values, total, size) {
  const offset = Number(values.offset) || 0;
  if (total <= size && !offset) return "";
  const link = (text, to) => element("a", { href: changed({ offset: to }) }, text);
  // Edits may have emptied the last page of a list.
  if (offset >= total) return element("p", { class: "pager" }, link("Back to the first page", 0));
  return element(
    "p",
    { class: "pager" },
    offset > 0 && link("Previous", Math.max(offset - size, 0)),
    element("span", {}, `${(offset + 1).toLocaleString()} to ${Math.min(offset + size, total).toLocaleString()}`),
    offset + size < total && link("Next", offset + size),
  );
}
