// What the server last said of the collection, and the line in which the page speaks to the user.

export const state = { version: null, shapes: 0, fields: [], may_edit: false, waiting: 0, problem: null, labels: {} };

export function say(text, isError = false) {
  const line = document.getElementById("message");
  line.textContent = text;
  line.classList.toggle("error", isError);
}

export const sentence = (text) => text[0].toUpperCase() + text.slice(1);

export const sayError = (error) => say(sentence(error.message), true);

export const counted = (count, thing) => `${count.toLocaleString()} ${thing}${count === 1 ? "" : "s"}`;

export const isDoubtful = (shape) => shape.confidence < 0.5;
