// The bar with which the selected shapes are labelled or excluded, and the keys that do the same.

import { post } from "../api.js";
import { counted, say, sayError, state } from "../state.js";
import { button, element, isTyping, labelled } from "./dom.js";

const bar = document.getElementById("editing");
const count = element("span", { class: "count" });
const input = element("input", { name: "new-label", list: "labels" });
let steps = []; // The names of the edits that each action made. Accepting several labels makes several.
let refresh = null;
let focusedId = null;

const allCards = () => [...document.querySelectorAll("main [data-id]")];
const checked = () => allCards().filter((card) => card.querySelector(":scope > input:checked"));
const cardWith = (id) => allCards().find((card) => card.dataset.id === id);

// Those that are ticked, or else the one that the keys are on, or else the shape that is open.
function chosen() {
  const single = cardWith(focusedId) ?? document.querySelector("main .detail[data-id]");
  return checked().length ? checked() : [single].filter(Boolean);
}

function showCount() {
  count.textContent = `${counted(chosen().length, "shape")} chosen`;
}

// Edits that are saved with one `step` are undone together.
export async function save(ids, change, step = []) {
  const { edit, rows } = await post("edits", { ids, ...change });
  if (!step.length) steps.push(step);
  step.push(edit);
  state.waiting += 1;
  for (const row of rows) {
    const card = cardWith(row.id);
    card?.classList.toggle("excluded", row.excluded);
    card?.querySelector("b").replaceChildren(row.label ?? "");
  }
}

async function apply(changeOf) {
  const groups = Map.groupBy(chosen(), (card) => JSON.stringify(changeOf(card)));
  groups.delete(undefined);
  if (!chosen().length) return say("Choose a shape first: tick it, or move to it with the arrow keys.", true);
  if (!groups.size) return say("There is no suggestion to accept for this choice.", true);
  const total = [...groups.values()].flat().length;
  const step = [];
  try {
    for (const [change, cards] of groups)
      await save(
        cards.map((card) => card.dataset.id),
        JSON.parse(change),
        step,
      );
  } catch (error) {
    return sayError(error);
  }
  if (checked().length) selectAll(false);
  else move(1);
  say(`Saved for ${counted(total, "shape")}. U undoes it.`);
}

export async function undo(edits = steps.at(-1)) {
  if (!edits) return say("There is nothing to undo here. Corrections lists the earlier edits.", true);
  try {
    steps = steps.filter((step) => !step.every((edit) => edits.includes(edit)));
    for (const edit of edits) await post(`edits/${edit}/undo`);
    state.waiting += edits.length;
    await refresh();
    say("Undone.");
  } catch (error) {
    sayError(error);
  }
}

function selectAll(isOn) {
  for (const box of document.querySelectorAll("main .card > input")) box.checked = isOn;
  showCount();
}

function move(step) {
  const cards = allCards().filter((card) => card.matches(".card"));
  const at = cards.indexOf(cardWith(focusedId));
  if (at < 0 && document.querySelector("main .detail")) return input.blur();
  cards[at < 0 ? 0 : Math.min(Math.max(at + step, 0), cards.length - 1)]?.querySelector("a").focus();
}

const columns = () => getComputedStyle(document.querySelector(".cards") ?? bar).gridTemplateColumns.split(" ").length;
const exclude = () => apply(() => ({ exclude: true }));
const accept = () => apply((card) => card.dataset.suggestion && { label: card.dataset.suggestion });
const KEYS = {
  arrowright: () => move(1),
  arrowleft: () => move(-1),
  arrowdown: () => move(columns()),
  arrowup: () => move(-columns()),
  " ": () => cardWith(focusedId)?.querySelector(":scope > input")?.click(),
  l: () => input.select() || input.focus(),
  x: exclude,
  a: accept,
  u: () => undo(),
  escape: () => selectAll(false),
};

function onKey(event) {
  const action = KEYS[event.key.toLowerCase()];
  const isButton = event.key === " " && event.target.matches("button, input");
  if (bar.hidden || !action || isButton || isTyping(event) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

// Calls `replace`, which puts a view on the page. A refreshed view keeps what was ticked, and where the keys were.
export function viewShown(replace, isRefresh) {
  const ticked = isRefresh ? checked().map((card) => card.dataset.id) : [];
  const hadFocus = document.activeElement.closest("main .card");
  if (isRefresh && document.activeElement.closest("main form")) return; // Someone is typing there.
  replace();
  if (!isRefresh) focusedId = null;
  for (const id of ticked) cardWith(id)?.querySelector(":scope > input").click();
  if (isRefresh && hadFocus) cardWith(focusedId)?.querySelector("a").focus({ preventScroll: true });
  bar.hidden = !state.may_edit || !allCards().length;
  showCount();
}

export function startEditing(showAgain) {
  refresh = showAgain;
  const onsubmit = (event) => {
    event.preventDefault();
    apply(() => ({ label: input.value }));
  };
  bar.append(
    count,
    button("All", () => selectAll(true)),
    element("form", { onsubmit }, labelled("New label (L)", input), element("button", {}, "Set")),
    button("Accept suggestion (A)", accept),
    button("Exclude (X)", exclude),
    button("Undo (U)", () => undo()),
  );
  document.addEventListener("keydown", onKey);
  document.addEventListener("change", showCount);
  document.addEventListener("focusin", (event) => {
    focusedId = event.target.closest("main .card")?.dataset.id ?? focusedId;
    showCount();
  });
}
