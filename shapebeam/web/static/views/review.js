// Doubtful cut-outs, contradicted labels and shapes unlike any other.

import { listed } from "../parts/cards.js";

export { filters as controls } from "../parts/filters.js";
export const title = "Review";
export const load = (values) =>
  listed("review", values, "shape", "These deserve a look, the first ones most.", "outlined");
