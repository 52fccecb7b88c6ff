// The edits that have been made, the newest first.

import { addressOf } from "../address.js";
import { get } from "../api.js";
import { PAGE } from "../parts/cards.js";
import { button, element, table } from "../parts/dom.js";
import { undo } from "../parts/editing.js";
import { pager } from "../parts/filters.js";
import { counted, state } from "../state.js";

export const title = "Corrections";

function line({ edit, made, change, count, examples, states }) {
  const links = Object.entries(examples).map(([id, caption]) =>
    element("div", {}, element("a", { href: addressOf("shape", { id }) }, caption)),
  );
  const more = count > links.length && `and ${(count - links.length).toLocaleString()} more`;
  const standing = Object.entries(states).map(([name, number]) => (number < count ? `${name} (${number})` : name));
  const action = state.may_edit && !states.undone && button("Undo", () => undo([edit]));
  return [new Date(made).toLocaleString(), element("div", {}, links, more), change, standing.join(", "), action];
}

export async function load(values) {
  const { total, edits } = await get("corrections", { offset: values.offset, limit: PAGE });
  const content = [table(["Made", "Shapes", "Change", "State", ""], edits.map(line)), pager(values, total, PAGE)];
  return {
    content,
    message: counted(total, "edit") + (state.may_edit ? "" : ". To make one, start the server with --edit."),
  };
}
