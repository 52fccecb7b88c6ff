// The square in which a query is drawn, and in which an uploaded picture is shown.

import { element } from "./dom.js";

const SIDE = 480;
const NEAR = 60; // A stroke that starts this close to an end of the line before it goes on with that line.
const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

// Strokes joined end to end wherever they nearly meet, unless the line has come round already.
function linesOf(strokes) {
  const lines = [];
  for (const stroke of strokes) {
    const last = lines.at(-1) ?? [];
    const joins = [last, last.toReversed()].flatMap((line) =>
      [stroke, stroke.toReversed()].map((next) => [line, next]),
    );
    const gap = ([line, next]) => apart(line.at(-1), next[0]);
    const [best] = last.length ? joins.sort((a, b) => gap(a) - gap(b)) : [];
    if (best && gap(best) < Math.min(NEAR * 2, apart(last[0], last.at(-1)))) lines.splice(-1, 1, best.flat());
    else lines.push(stroke);
  }
  return lines;
}

function trace(pen, points) {
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
}

// A drawing is a picture. One line whose ends lie far apart is also an open curve, as path data.
function curveOf(strokes) {
  const [line, ...others] = linesOf(strokes);
  if (!line || others.length || apart(line[0], line.at(-1)) < NEAR) return null;
  const steps = line.slice(1).flatMap((end, i) => {
    const count = Math.ceil(apart(line[i], end) / 4);
    return Array.from({ length: count }, (_, step) =>
      line[i].map((from, axis) => from + ((end[axis] - from) * step) / count),
    );
  });
  return `M${steps
    .flat()
    .map((value) => value.toFixed(1))
    .join(" ")}Z`;
}

export function drawingPad(onDrawn) {
  const canvas = element("canvas", { id: "pad", width: SIDE, height: SIDE, "aria-label": "Draw a shape here" });
  const pen = canvas.getContext("2d");
  let strokes = [];
  let stroke = null;
  let shown = null;
  const place = (event) => [event.offsetX, event.offsetY].map((value) => (value * SIDE) / canvas.clientWidth);

  const report = () => canvas.toBlob((picture) => onDrawn(Object.assign(picture, { curve: curveOf(strokes) })));

  function redraw() {
    Object.assign(pen, { fillStyle: "white", lineWidth: 4, lineJoin: "round", lineCap: "round" });
    pen.fillRect(0, 0, SIDE, SIDE);
    pen.fillStyle = "black";
    for (const line of linesOf(strokes)) {
      trace(pen, line);
      pen.fill();
      pen.stroke();
    }
  }

  function clear() {
    [strokes, shown] = [[], null];
    canvas.classList.remove("holding");
    redraw();
  }

  function undo() {
    if (shown) return;
    strokes.pop();
    redraw();
    if (strokes.length) report();
  }

  async function show(file) {
    clear();
    shown = file;
    canvas.classList.add("holding");
    // The server reads formats that browsers do not, and those just get no preview.
    const picture = await createImageBitmap(file).catch(() => null);
    if (!picture || shown !== file) return;
    const scale = SIDE / Math.max(picture.width, picture.height);
    const [width, height] = [picture.width * scale, picture.height * scale];
    pen.drawImage(picture, (SIDE - width) / 2, (SIDE - height) / 2, width, height);
  }

  canvas.addEventListener("pointerdown", (event) => {
    if (shown) return;
    canvas.setPointerCapture(event.pointerId);
    stroke = [place(event)];
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!stroke) return;
    stroke.push(place(event));
    trace(pen, stroke.slice(-2));
    pen.stroke();
  });
  for (const end of ["pointerup", "pointercancel"]) {
    canvas.addEventListener(end, () => {
      if (!stroke) return;
      const isMeant = end === "pointerup" && stroke.some((point) => apart(point, stroke[0]) > 10);
      if (isMeant) strokes.push(stroke);
      stroke = null;
      redraw();
      if (isMeant) report();
    });
  }

  clear();
  return { canvas, clear, undo, show };
}
