// All shapes, or those that meet the filters.

import { listed } from "../parts/cards.js";

export { filters as controls } from "../parts/filters.js";
export const title = "Browse";
export const load = (values) => listed("shapes", values, "shape");
