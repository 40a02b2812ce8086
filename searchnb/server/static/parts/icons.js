/** Line icons on a grid of 20. */

import { svg } from "../core/dom.js";

const PATHS = {
  start: "M10 13V3M6 7l4-4 4 4M3 13v3a1 1 0 0 0 1 1h12a1 1 0 0 0 1-1v-3",
  label: "M3 4a1 1 0 0 1 1-1h5.5l7.5 7.5-6.5 6.5L3 9.5zM6.8 6.8h.01",
  find: "M9 3a6 6 0 1 0 0 12A6 6 0 0 0 9 3zM13.5 13.5L17 17",
  review: "M3 5l1.5 1.5L7 4M3 13l1.5 1.5L7 12M10.5 5.5H17M10.5 13.5H17",
  measure: "M3 3v14h14M7 13v-3M11 13V7M15 13V4",
  try: "M4 4h12a1 1 0 0 1 1 1v8a1 1 0 0 1-1 1H9l-4 3v-3H4a1 1 0 0 1-1-1V5a1 1 0 0 1 1-1zM7 9h6",
  history: "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM10 6.5V10l2.5 1.5",
  download: "M10 3v10M6 9l4 4 4-4M3 13v3a1 1 0 0 0 1 1h12a1 1 0 0 0 1-1v-3",
  done: "M4 10.5l4 4 8-9",
  problem: "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM10 6.5v4M10 13.5h.01",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export const icon = (name) =>
  svg(
    "svg",
    { class: "icon", viewBox: "0 0 20 20", "aria-hidden": "true" },
    svg("path", { d: PATHS[name] }),
  );
