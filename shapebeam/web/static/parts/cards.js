// A shape as a card that leads to its own view, and lists of such cards.

import { addressOf, choiceOf } from "../address.js";
import { get } from "../api.js";
import { counted, isDoubtful, state } from "../state.js";
import { element } from "./dom.js";
import { pager } from "./filters.js";
import { figure, picture } from "./pictures.js";

export const PAGE = 60;

export function card(row, { show, notes = [], laid } = {}) {
  const lines = [
    ...notes,
    row.reason,
    row.suggestion && `Suggested: ${row.suggestion}`,
    isDoubtful(row) && `Confidence ${row.confidence.toFixed(2)}`,
  ];
  const attributes = {
    class: `card${row.excluded ? " excluded" : ""}`,
    "data-id": row.id,
    "data-suggestion": row.suggestion,
  };
  return element(
    "div",
    attributes,
    element(
      "a",
      { href: addressOf("shape", { id: row.id }), title: `${row.source}\n${row.caption}` },
      picture(row, show),
      figure(element("path", { class: "shape", d: row.outline }), laid),
      element("b", {}, row.label ?? ""),
      element("small", { class: "caption" }, row.caption),
      lines.filter(Boolean).map((line) => element("small", {}, line)),
    ),
    state.may_edit && element("input", { type: "checkbox", "aria-label": `Select ${row.caption}`, tabindex: -1 }),
  );
}

export const cards = (made) => element("div", { class: "cards" }, made);

export function hitCard(hit, query) {
  const transform = `rotate(${-hit.angle}) scale(${hit.mirrored ? -1 : 1} 1)`;
  const turn = `turned ${Math.round(hit.angle) % 360}°${hit.mirrored ? ", mirrored" : ""}`;
  const notes = [`${hit.score.toFixed(3)}, ${turn}`];
  if (!hit.piece) return card(hit, { notes, laid: element("path", { class: "laid", d: query.outline, transform }) });
  notes.push(`${Math.round(100 * hit.edge_fit)}% of the edge fits`);
  return card(hit, { notes, laid: element("path", { class: "laid piece", d: hit.piece }) });
}

// A view that is one page of a route's shapes.
export async function listed(route, values, thing, hint, show) {
  const { total, sampled_from: all, rows, note } = await get(route, { ...choiceOf(values), limit: PAGE });
  const content = [cards(rows.map((row) => card(row, { show }))), pager(values, total, PAGE)];
  const count = all ? `A sample of ${total.toLocaleString()} of ${counted(all, thing)}` : counted(total, thing);
  return { content, message: `${count}. ${hint ?? ""}`.trim(), problem: note };
}
