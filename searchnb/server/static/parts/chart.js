/** The estimate and its interval, as the labels came in. */

import { h, svg } from "../core/dom.js";
import { number, percent, t } from "../core/language.js";

/** @typedef {{labels: number, accuracy: number, low: number, high: number}} Point */

const LEVELS = [1, 0.75, 0.5, 0.25, 0];

/**
 * The drawing stretches to any width. Its words stand outside it, and so keep their size.
 * @param {Point[]} course Two points or more.
 */
export function chart(course) {
  const [first, last] = [course[0]?.labels ?? 0, course.at(-1)?.labels ?? 0];
  /** @param {"accuracy" | "low" | "high"} name */
  const line = (name) =>
    course.map((point) => `${(point.labels - first) / (last - first || 1)},${1 - point[name]}`);
  const drawing = svg(
    "svg",
    {
      viewBox: "0 0 1 1",
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": t.measure.course,
    },
    LEVELS.map((level) => svg("line", { x1: 0, x2: 1, y1: level, y2: level })),
    svg("polygon", { points: [...line("high"), ...line("low").reverse()].join(" ") }),
    svg("polyline", { points: line("accuracy").join(" ") }),
  );
  return h(
    "figure",
    "chart",
    h(
      "div",
      "levels",
      LEVELS.map((level) => h("span", "", percent(level))),
    ),
    drawing,
    h(
      "figcaption",
      "",
      h("span", "", number(first)),
      t.measure.labelsGiven,
      h("span", "", number(last)),
    ),
  );
}
