/** What a screen shows when it is empty, is loading or has failed. */

import { ApiError, wasCancelled } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t } from "../core/language.js";
import { link } from "../core/router.js";
import { overview } from "../core/state.js";
import { button, linkButton } from "./basics.js";
import { icon } from "./icons.js";

/** @typedef {import("../core/dom.js").Child} Child */

/**
 * @param {import("./icons.js").IconName} picture
 * @param {string} title
 * @param {string} text
 * @param {Child[]} actions
 */
export const empty = (picture, title, text, ...actions) =>
  h(
    "div",
    "empty",
    icon(picture),
    h("h2", "", title),
    h("p", "muted", text),
    h("div", "row", ...actions),
  );

/**
 * For a screen that needs documents. It points to the step that comes first.
 * @param {import("./icons.js").IconName} picture
 */
export const needsLabels = (picture) =>
  empty(
    picture,
    t.states.needsLabels,
    t.states.needsLabelsText,
    overview.pool.texts
      ? linkButton(t.states.toLabel, link("label"))
      : linkButton(t.states.toStart, link("start")),
  );

/** It fades in late, so that a quick answer does not flash it. */
export const loading = () =>
  h("div", { class: "loading", role: "status" }, h("span", "spinner"), t.states.loading);

/**
 * @param {unknown} error
 * @returns {[title: string, text: string]}
 */
export function describe(error) {
  const status = error instanceof ApiError ? error.status : -1;
  if (status === 0) return [t.states.offline, t.states.offlineText];
  if (status === 401) return [t.states.signedOut, t.states.signedOutText];
  return [t.states.failed, error instanceof Error ? error.message : String(error)];
}

/**
 * @param {unknown} error
 * @param {() => unknown} retry
 */
export function failure(error, retry) {
  const element = empty("problem", ...describe(error), button(t.states.retry, retry));
  element.setAttribute("role", "alert");
  return element;
}

/** @type {WeakMap<Element, object>} */
const latest = new WeakMap();

/**
 * Fill an element with what has to be fetched first. Of overlapping calls, the last one wins.
 * @param {Element} element
 * @param {() => Promise<Child>} build
 * @param {{keep?: boolean}} options With `keep`, what it holds stays until then.
 */
export async function load(element, build, { keep = false } = {}) {
  const turn = {};
  latest.set(element, turn);
  if (!keep) fill(element, loading());
  element.setAttribute("aria-busy", "true");
  const content = await build().catch((error) =>
    wasCancelled(error) ? null : failure(error, () => load(element, build)),
  );
  if (latest.get(element) !== turn) return;
  element.removeAttribute("aria-busy");
  fill(element, content);
}
