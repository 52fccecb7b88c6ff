// Pieces of the page. Text from the collection only ever becomes text nodes and attribute values.

import { request } from "./api.js";

const DRAWN = new Set(["svg", "path", "text", "title"]);

export function element(tag, attributes = {}, ...children) {
  const made = DRAWN.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick") made.addEventListener("click", value);
    else made.setAttribute(name, value);
  }
  made.append(...children.flat().filter((child) => child !== null));
  return made;
}

export const figure = (...paths) => element("svg", { viewBox: "-51 -51 102 102" }, paths.map((path) => element("path", path)));

// Pictures are fetched as they come into view, as each may mean opening an archive.
const pictures = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    pictures.unobserve(target);
    target.addEventListener("load", () => URL.revokeObjectURL(target.src));
    request(`shapes/${target.dataset.id}/picture`)
      .then(async (response) => { target.src = URL.createObjectURL(await response.blob()); })
      .catch((error) => { target.alt = error.message; });
  }
}, { rootMargin: "300px" });

function card(row, pick, query) {
  const picture = element("img", { "data-id": row.id, alt: "" });
  pictures.observe(picture);
  const paths = [{ d: row.outline, class: "shape" }];
  if (query) paths.push({ d: query.outline, class: "laid", transform: `rotate(${-row.angle}) scale(${row.mirrored ? -1 : 1} 1)` });
  const state = query
    ? `${row.score.toFixed(3)} · ${Math.round(row.angle) % 360}°${row.mirrored ? " mirrored" : ""}`
    : `${row.method} ${row.confidence.toFixed(2)}`;
  return element("button", { class: "card", title: `${row.source}\n${row.caption}`, onclick: () => pick(row) },
    picture,
    element("span", { class: "line" },
      element("span", {}, element("b", {}, row.label ?? ""), element("small", {}, state), element("small", {}, row.caption)),
      figure(...paths)),
    Object.entries(row.fields).map(([name, value]) => element("small", {}, `${name}: ${value}`)));
}

export const cards = (rows, pick, query = null) => element("div", { class: "cards" }, rows.map((row) => card(row, pick, query)));

export function failureTable(failures) {
  const line = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  return element("table", {}, line("th", ["File", "Reason", "Code", "Source"]),
    failures.map((failure) => line("td", [failure.member, failure.reason, failure.code, failure.source])));
}

export function space({ points, shares }, pick) {
  const labels = [...new Set(points.map((point) => point.label))];
  const placed = (axis, from, to) => {
    const values = points.map((point) => point[axis]);
    const low = Math.min(...values);
    const span = Math.max(...values) - low || 1;
    return values.map((value) => from + (to - from) * (value - low) / span);
  };
  const [xs, ys] = [placed("x", 50, 1170), placed("y", 750, 30)];
  const caption = (axis, transform) => element("text", { transform, "text-anchor": "middle" }, `PC${axis + 1}, ${Math.round(100 * shares[axis])}% of the variance`);
  return element("svg", { class: "space", viewBox: "0 0 1200 800" },
    caption(0, "translate(600 792)"), caption(1, "translate(18 400) rotate(-90)"),
    points.map((point, i) => element("path", {
      d: point.outline,
      transform: `translate(${xs[i]} ${ys[i]}) scale(0.3)`,
      fill: `hsl(${220 + 137.5 * labels.indexOf(point.label)} 65% 42%)`,
      onclick: () => pick(point),
    }, element("title", {}, point.caption))));
}
