// One shape: its photo with the outline, all that is known of it, and its neighbours.

import { addressOf } from "../address.js";
import { get } from "../api.js";
import { cards, hitCard } from "../parts/cards.js";
import { element, labelled, table } from "../parts/dom.js";
import { save } from "../parts/editing.js";
import { outlineOnPhoto } from "../parts/pictures.js";
import { say, sayError, state } from "../state.js";

export const title = "Shape";

function facts(shape) {
  const size = (value, power = "") =>
    value !== null && `${Number(value.toPrecision(4)).toLocaleString()} ${shape.unit}${power}`;
  return [
    ["Predicted", shape.predicted_label && `${shape.predicted_label}, ${Math.round(100 * shape.probability)}%`],
    ...Object.entries(shape.fields),
    ["Length", size(shape.shape_length)],
    ["Width", size(shape.shape_width)],
    ["Area", size(shape.shape_area, "²")],
    [
      "Picture",
      shape.width && `${shape.width} × ${shape.height}${shape.has_picture ? "" : ", out of reach or changed"}`,
    ],
    ["Cut out as", `${shape.method}, with confidence ${shape.confidence.toFixed(2)}`],
    ["Source", shape.source],
  ].filter(([, value]) => value);
}

function fieldForm(shape, list) {
  const [name, value] = ["field", "value"].map((part) => element("input", { name: part, required: part === "field" }));
  async function onsubmit(event) {
    event.preventDefault();
    try {
      await save([shape.id], { fields: { [name.value]: value.value } });
      list.replaceChildren(table(null, facts(await get(`shapes/${shape.id}`))));
      say("Saved.");
    } catch (error) {
      sayError(error);
    }
  }
  return element(
    "form",
    { onsubmit },
    labelled("Field", name),
    labelled("Value", value),
    element("button", {}, "Set field"),
  );
}

export async function load({ id }) {
  const path = `shapes/${encodeURIComponent(id)}`;
  const [shape, { hits, query }] = await Promise.all([get(path), get(`${path}/similar`, { k: 13 })]);
  const list = element("div", {}, table(null, facts(shape)));
  const links = element(
    "p",
    { class: "actions" },
    element("a", { href: addressOf("search", { id }) }, "Search for more like it"),
    state.may_edit && shape.width && element("a", { href: addressOf("mend", { id }) }, "Mend the silhouette"),
  );
  const detail = element(
    "div",
    { class: `detail${shape.excluded ? " excluded" : ""}`, "data-id": id },
    await outlineOnPhoto(shape),
    element(
      "div",
      {},
      element("h2", {}, shape.caption),
      element("p", {}, element("b", {}, shape.label ?? "")),
      list,
      links,
      state.may_edit && fieldForm(shape, list),
    ),
  );
  const neighbours = hits.filter((hit) => hit.id !== id).map((hit) => hitCard(hit, query));
  return { content: [detail, element("h2", {}, "Most like it"), cards(neighbours)] };
}
