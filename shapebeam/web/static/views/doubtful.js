// The cut-outs that may be wrong, each drawn on its photo.

import { listed } from "../parts/cards.js";

export { filters as controls } from "../parts/filters.js";
export const title = "Doubtful";
export const load = (values) => listed("doubtful", values, "doubtful silhouette", "The worst come first.", "outlined");
