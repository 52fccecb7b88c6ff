// Groups of copies, each with its best file first.

import { choiceOf } from "../address.js";
import { get } from "../api.js";
import { card, cards } from "../parts/cards.js";
import { element } from "../parts/dom.js";
import { pager } from "../parts/filters.js";
import { counted } from "../state.js";

export { filters as controls } from "../parts/filters.js";
export const title = "Duplicates";
const PAGE = 15;

function copyCard(row, place) {
  const size = [row.width && `${row.width} × ${row.height}`, row.bytes && `${row.bytes.toLocaleString()} bytes`];
  const made = card(row, { notes: [place === 0 && "Best file", size.filter(Boolean).join(", ")] });
  made.classList.toggle("best", place === 0);
  return made;
}

export async function load(values) {
  const { total, groups, sizes, note } = await get("duplicates", { ...choiceOf(values), limit: PAGE });
  const sections = groups.map((rows, i) => {
    const heading = `${sizes[i].toLocaleString()} copies${sizes[i] > rows.length ? `, of which the best ${rows.length} are shown` : ""}`;
    return element("section", {}, element("h2", {}, heading), cards(rows.map(copyCard)));
  });
  return {
    content: [...sections, pager(values, total, PAGE)],
    message: `${counted(total, "group")} of copies`,
    problem: note,
  };
}
