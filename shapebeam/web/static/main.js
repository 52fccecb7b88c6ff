// Shows the view that the address names, and shows it again when the collection changes.
//
// A view is a module with `title`, `controls(values)` and `load(values)`. The last gives { content, message, problem }.

import { addressOf, currentAddress, UNLABELLED } from "./address.js";
import { get } from "./api.js";
import { element } from "./parts/dom.js";
import { startEditing, viewShown } from "./parts/editing.js";
import { counted, say, sayError, sentence, state } from "./state.js";
import * as browse from "./views/browse.js";
import * as corrections from "./views/corrections.js";
import * as doubtful from "./views/doubtful.js";
import * as duplicates from "./views/duplicates.js";
import * as failures from "./views/failures.js";
import * as mend from "./views/mend.js";
import * as morphospace from "./views/morphospace.js";
import * as review from "./views/review.js";
import * as search from "./views/search.js";
import * as shape from "./views/shape.js";
import * as suggest from "./views/suggest.js";

const LISTED = { search, browse, morphospace, duplicates, doubtful, review, suggest, corrections, failures };
const VIEWS = { ...LISTED, shape, mend };
const LOOK_EVERY = 1500;
const byId = (id) => document.getElementById(id);
const scrolled = new Map(); // How far each address was scrolled when a shape was opened from it.
let newest = 0;

async function show(isRefresh = false) {
  const { view: name, values } = currentAddress();
  const view = Object.hasOwn(VIEWS, name) ? VIEWS[name] : browse;
  const turn = ++newest;
  if (isRefresh && view === mend) return; // Strokes that are not saved yet must stay.
  if (!isRefresh) {
    const links = Object.entries(LISTED).map(([key, { title }]) =>
      element("a", { href: addressOf(key), "aria-current": key === name && "page" }, title),
    );
    document.querySelector("nav").replaceChildren(...links);
    document.title = `${view.title} · shapebeam`;
    showControls(view.controls?.(values) ?? []);
  }
  const slow = setTimeout(() => turn === newest && !isRefresh && say("Working…"), 250);
  try {
    const { content, message = "", problem } = await view.load(values);
    if (turn !== newest) return;
    viewShown(() => byId("view").replaceChildren(...content), isRefresh);
    if (!isRefresh) scrollTo(0, scrolled.get(location.hash) ?? 0);
    if (problem || !isRefresh || !state.waiting) say(problem ? sentence(problem) : message, Boolean(problem));
    if (!isRefresh && view === search && matchMedia("(max-width: 700px)").matches && (content.length || problem)) {
      byId("message").scrollIntoView();
    }
  } catch (error) {
    if (turn !== newest) return;
    viewShown(() => byId("view").replaceChildren(), false);
    sayError(error);
    byId("message").scrollIntoView({ block: "nearest" });
  } finally {
    clearTimeout(slow);
  }
}

// Controls are made anew from the address, so they never show a filter that is not applied.
function showControls(controls) {
  const focused = byId("controls").contains(document.activeElement) && document.activeElement.name;
  document.activeElement.blur();
  byId("controls").replaceChildren(...controls);
  if (focused) byId("controls").querySelector(`[name="${focused}"]`)?.focus({ preventScroll: true });
}

// Returns whether the version is a new one.
async function readState() {
  const before = state.version;
  const now = await get("state");
  if (now.version !== before) {
    now.labels = await get("labels");
    const names = Object.keys(now.labels).map((label) => label || UNLABELLED);
    byId("labels").replaceChildren(...names.map((name) => element("option", { value: name })));
  }
  Object.assign(state, now);
  const saving = state.problem ? `; edits are stored, but wait: ${state.problem}` : state.waiting ? "; saving…" : "";
  byId("summary").textContent = counted(state.shapes, "shape") + saving;
  return state.version !== before;
}

async function follow() {
  try {
    const isFirst = state.version === null;
    if (await readState()) {
      if (isFirst) startEditing(() => show(true));
      await show(!isFirst);
    }
  } catch (error) {
    sayError(error);
  }
  setTimeout(follow, LOOK_EVERY);
}

history.scrollRestoration = "manual";
addEventListener("hashchange", (event) => {
  if (currentAddress().view === "shape") scrolled.set(new URL(event.oldURL).hash, scrollY);
  if (state.version) show();
});
search.takeDropsAndPastes();
follow();
