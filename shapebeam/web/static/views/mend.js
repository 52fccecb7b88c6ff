// Mending a silhouette on its photo, with a brush or by clicking, by pointer or by keyboard.

import { addressOf, go } from "../address.js";
import { get, post } from "../api.js";
import { button, element, labelled, select } from "../parts/dom.js";
import { save } from "../parts/editing.js";
import { outlineOnPhoto, pathOf, surroundings } from "../parts/pictures.js";
import { say, sayError } from "../state.js";

export const title = "Mend";
const TOOLS = {
  "click add": "1 Click what belongs",
  "click remove": "2 Click what does not",
  "brush add": "3 Brush in",
  "brush remove": "4 Brush out",
};
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const HINT =
  "On the photo, keys 1 to 4 choose the tool, the arrows move it, Space uses it, Z zooms, U undoes and Enter saves.";

export async function load({ id }) {
  const path = `shapes/${encodeURIComponent(id)}`;
  const shape = await get(path);
  if (!shape.width) throw new Error("an outline has no picture to mend it on");
  const canvas = await outlineOnPhoto(shape);
  const edge = canvas.querySelector(".edge");
  const trail = canvas.appendChild(element("path", { class: "trail" }));
  const tool = select("tool", TOOLS, shape.has_picture ? "click add" : "brush add", () => canvas.focus());
  const width = element("input", { name: "width", type: "range", min: 1, max: 40, value: 8 });
  let inView = [0, 0, shape.width, shape.height];
  const radius = () => (width.value * Math.max(...inView.slice(2))) / 400;
  const strokes = [];
  let points = null; // Of the stroke that is being drawn.
  let cursor = [shape.width / 2, shape.height / 2];
  let rings = Promise.resolve(shape.rings);

  function showTrail(line) {
    trail.setAttribute("d", `M${line[0]}L${line.join(" ")}`);
    trail.setAttribute("stroke-width", 2 * radius());
  }

  async function preview() {
    rings = strokes.length ? post(`${path}/mend`, { strokes }) : Promise.resolve(shape.rings);
    const asked = rings; // A later stroke may overtake this one.
    const now = await asked.catch(sayError);
    if (now && asked === rings) edge.setAttribute("d", pathOf(now));
  }

  function use(line) {
    const [kind, effect] = tool.value.split(" ");
    strokes.push({ tool: kind, adds: effect === "add", radius: radius(), points: line });
    trail.removeAttribute("d");
    preview();
  }

  // An object on a plate is too small to work on in the whole picture.
  function zoom() {
    const isWhole = inView[2] === shape.width && inView[3] === shape.height;
    inView = isWhole ? surroundings(shape) : [0, 0, shape.width, shape.height];
    cursor = [inView[0] + inView[2] / 2, inView[1] + inView[3] / 2];
    canvas.setAttribute("viewBox", inView.join(" "));
    canvas.focus({ preventScroll: true });
  }

  const undo = () => strokes.pop() && preview();

  async function finish() {
    try {
      if (strokes.length && !(await rings).length)
        return say("Nothing is left of the shape. Undo, or exclude it instead.", true);
      if (strokes.length) await save([id], { shape: await rings });
      go(addressOf("shape", { id }));
    } catch (error) {
      sayError(error);
    }
  }

  function place(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(canvas.getScreenCTM().inverse());
    return [x, y];
  }

  function moveCursor(step) {
    cursor = cursor.map((value, axis) => value + step[axis] * radius());
    showTrail([cursor]);
  }

  function onKey(event) {
    const step = STEPS[event.key];
    if (step) moveCursor(step);
    else if (/^[1-4]$/.test(event.key)) tool.selectedIndex = event.key - 1;
    else if (event.key === " ") use([cursor]);
    else if (event.key.toLowerCase() === "u") undo();
    else if (event.key.toLowerCase() === "z") zoom();
    else if (event.key === "Enter") finish();
    else return;
    event.preventDefault();
  }

  canvas.classList.add("mending");
  canvas.setAttribute("tabindex", 0);
  canvas.addEventListener("keydown", onKey);
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    points = [place(event)];
    showTrail(points);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!points || !tool.value.startsWith("brush")) return;
    points.push(place(event));
    showTrail(points);
  });
  canvas.addEventListener("pointerup", () => {
    if (points) use(points);
    points = null;
  });
  setTimeout(() => canvas.focus({ preventScroll: true }));
  const bar = element(
    "div",
    { class: "settings" },
    labelled("Tool", tool),
    labelled("Brush", width),
    button("Zoom", zoom),
    button("Undo", undo),
    button("Save", finish, { class: "main" }),
    element("a", { href: addressOf("shape", { id }) }, "Cancel"),
  );
  return { content: [element("h2", {}, shape.caption), bar, canvas], message: HINT };
}
