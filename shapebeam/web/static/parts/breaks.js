// Marking a piece's break by a click on each of its ends. What is left of the outline is an open curve.

import { element } from "./dom.js";

const POINTS = 300;

export function markBreak(figure, outline, onMarked) {
  const ring = element("path", { d: outline.slice(0, outline.indexOf("Z") + 1) });
  let first = null;
  figure.classList.add("marking");
  figure.addEventListener("click", (event) => {
    const points = Array.from({ length: POINTS }, (_, i) =>
      ring.getPointAtLength((ring.getTotalLength() * i) / POINTS),
    );
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(figure.getScreenCTM().inverse());
    const distances = points.map((point) => Math.hypot(point.x - x, point.y - y));
    const at = distances.indexOf(Math.min(...distances));
    figure.append(element("path", { class: "mark", d: `M${points[at].x} ${points[at].y}h0` }));
    if (first === null || first === at) {
      first = at;
      return;
    }
    const [low, high] = [Math.min(first, at), Math.max(first, at)];
    // The break is the shorter way round.
    const kept = high - low > POINTS / 2 ? points.slice(low, high) : [...points.slice(high), ...points.slice(0, low)];
    onMarked(`M${kept.map((point) => `${point.x.toFixed(2)} ${point.y.toFixed(2)}`).join(" ")}Z`);
  });
}
