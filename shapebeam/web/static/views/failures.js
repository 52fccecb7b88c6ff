// The files that gave no shape.

import { get } from "../api.js";
import { PAGE } from "../parts/cards.js";
import { table } from "../parts/dom.js";
import { findBox, pager } from "../parts/filters.js";
import { counted } from "../state.js";

export const title = "Failures";
export const controls = (values) => [findBox(values)];

export async function load(values) {
  const { total, failures } = await get("failures", { find: values.find, offset: values.offset, limit: PAGE });
  const rows = failures.map((failure) => [failure.member, failure.reason, failure.source]);
  return {
    content: [table(["File", "Why", "Source"], rows), pager(values, total, PAGE)],
    message: counted(total, "failure"),
  };
}
