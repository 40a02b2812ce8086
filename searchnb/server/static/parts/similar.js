/** Labelled documents that resemble a text. */

import { h } from "../core/dom.js";
import { t } from "../core/language.js";
import { asList } from "../core/state.js";
import { chips } from "./basics.js";
import { marked } from "./marked.js";

/** @typedef {{text: string, label: string | string[], highlights: [number, number][]}} Hit */

/** @param {Hit[]} hits */
export function similarList(hits) {
  if (!hits.length) return null;
  const items = hits.map(({ text, label, highlights }) =>
    h("li", "", h("span", "row", chips(asList(label))), marked(text, highlights, "clipped")),
  );
  return h("div", "similar", h("h3", "", t.similar), h("ul", "", items));
}
