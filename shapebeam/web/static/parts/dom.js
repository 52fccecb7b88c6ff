// Making elements. Texts always become text nodes, never markup.

const SVG = new Set(["svg", "path", "g", "title", "image", "text", "line"]);

export function element(tag, attributes = {}, ...children) {
  const made = SVG.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined && value !== null) made.setAttribute(name, value);
  }
  made.append(...children.flat().filter((child) => child || child === 0));
  return made;
}

export const button = (text, onclick, more = {}) => element("button", { type: "button", onclick, ...more }, text);

export const labelled = (text, control) => element("label", {}, element("span", {}, text), control);

export function select(name, options, chosen, onchange) {
  const made = Object.entries(options).map(([value, text]) =>
    element("option", { value, selected: value === chosen }, text),
  );
  return element("select", { name, onchange }, made);
}

export function table(headings, rows) {
  const line = (tag, cells) =>
    element(
      "tr",
      {},
      cells.map((cell) => element(tag, {}, cell)),
    );
  return element(
    "table",
    {},
    headings && line("th", headings),
    rows.map((cells) => line("td", cells)),
  );
}

export const isTyping = (event) => event.target.matches?.("input:not([type=checkbox]), select, textarea");
