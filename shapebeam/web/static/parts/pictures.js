// Pictures come through `request`, as an image element could not send the token.

import { request } from "../api.js";
import { state } from "../state.js";
import { element } from "./dom.js";

const KEPT = 600;
const addresses = new Map();

export function pictureAddress(row, show) {
  // The outline is in the key, so that a mended shape gets a new picture.
  const stamp = `${state.version}-${row.outline.length}`;
  const key = `${row.id} ${show} ${stamp}`;
  if (!addresses.has(key)) {
    const forget = () => {
      addresses.delete(key); // So that it is asked for again next time.
      return "";
    };
    const loading = request(`shapes/${row.id}/picture`, { show, stamp }).then((response) => response.blob());
    addresses.set(key, loading.then(URL.createObjectURL, forget));
  }
  if (addresses.size > KEPT) {
    const [[oldest, address]] = addresses;
    addresses.delete(oldest);
    address.then(URL.revokeObjectURL);
  }
  return addresses.get(key);
}

const loaders = new WeakMap();
const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      watcher.unobserve(target);
      loaders.get(target)();
    }
  },
  { rootMargin: "300px" },
);

export function picture(row, show = "around") {
  const image = element("img", { alt: "" });
  loaders.set(image, async () => image.setAttribute("src", await pictureAddress(row, show)));
  watcher.observe(image);
  return image;
}

export const figure = (...paths) => element("svg", { viewBox: "-52 -52 104 104", "aria-hidden": "true" }, paths);

export const pathOf = (rings) => rings.map((ring) => `M${ring.join(" ")}Z`).join("");

// The least and the greatest. An outline may have more points than a function takes arguments.
export const extent = (values) => [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];

// A shape's box with as much again on each side, as far as its photo goes: [left, top, width, height].
export function surroundings({ rings, width, height }) {
  const points = rings.flat();
  const [left, right] = extent(points.map(([x]) => x));
  const [top, bottom] = extent(points.map(([, y]) => y));
  const room = Math.max(right - left, bottom - top);
  const [x, y] = [Math.max(left - room, 0), Math.max(top - room, 0)];
  return [x, y, Math.min(right + room, width) - x, Math.min(bottom + room, height) - y];
}

// The outline on its photo, in the photo's own pixels.
export async function outlineOnPhoto(shape) {
  const outline = element("path", { class: "edge", d: pathOf(shape.rings) });
  if (!shape.width)
    return element("div", { class: "large" }, figure(element("path", { class: "shape", d: shape.outline })));
  const { width, height } = shape;
  const photo = shape.has_picture && element("image", { href: await pictureAddress(shape, "whole"), width, height });
  return element(
    "svg",
    { class: "large", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": shape.caption },
    photo,
    outline,
  );
}
