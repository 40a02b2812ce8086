/** The collection's overview, as the server last gave it. The server is the only record. */

import { get } from "./api.js";

const alphabet = new Intl.Collator("zh-u-co-pinyin", { numeric: true });

/**
 * @typedef {object} Overview
 * @property {string} name
 * @property {number} documents
 * @property {boolean} multi_label
 * @property {{label: string, documents: number}[]} classes In the order of their keys.
 * @property {{texts: number, labelled: number, skipped: number}} pool
 * @property {{low: number, high: number} | null} estimate Of the accuracy on the pool.
 */

/** @type {Overview} */
export let overview;

/** Fires "change" when there is a new overview. */
export const changes = new EventTarget();

/** @param {Overview} next */
export function setOverview(next) {
  overview = next;
  changes.dispatchEvent(new Event("change"));
}

/** @param {AbortSignal} [signal] */
export async function refresh(signal) {
  setOverview(await get("workbench/overview", {}, signal));
}

/** Whether any document has a class, without which nothing can be answered or measured. */
export const hasModel = () => overview.classes.some(({ documents }) => documents > 0);

/** As many classes as this each have a digit of their own. */
export const DIGITS = 9;

/** In the order of their digits or, where there are too many for that, of the alphabet. */
export function classLabels() {
  const labels = overview.classes.map(({ label }) => label);
  return labels.length > DIGITS ? labels.sort(alphabet.compare) : labels;
}

/**
 * A document's `label`, which is a string or a list, as a list.
 * @param {string | string[]} label
 */
export const asList = (label) => [label].flat();
