// Labels for unlabelled shapes, from those that are labelled so far.

import { listed } from "../parts/cards.js";

export { filters as controls } from "../parts/filters.js";
export const title = "Suggestions";
export const load = (values) => listed("suggestions", values, "unlabelled shape", "The least sure come first.");
