/** A user's text with some of its words marked. */

import { h } from "../core/dom.js";

/** @typedef {[start: number, end: number, look?: string]} Mark In code points, as Python counts. */

/**
 * @param {string} text
 * @param {Mark[]} marks They may overlap, and then the earlier one wins.
 */
export function marked(text, marks, look = "") {
  const characters = [...text];
  const element = h("p", { class: `text ${look}`, dir: "auto" });
  let at = 0;
  for (const [start, end, kind] of marks.toSorted((a, b) => a[0] - b[0])) {
    if (end <= at) continue;
    const word = characters.slice(Math.max(start, at), end).join("");
    element.append(characters.slice(at, start).join(""), h("mark", kind ?? "", word));
    at = end;
  }
  element.append(characters.slice(at).join(""));
  return element;
}
