/** Where the user is. It is all in the address, so reloading and going back return to it. */

import { withQuery } from "./api.js";

/**
 * @typedef {object} Visit One showing of a screen.
 * @property {HTMLElement} root What the screen fills.
 * @property {URLSearchParams} query
 * @property {AbortSignal} signal Aborted when the user leaves.
 *
 * @typedef {(visit: Visit) => void | Promise<void>} Screen
 */

/**
 * @param {string} screen
 * @param {import("./api.js").Query} query
 */
export const link = (screen, query = {}) => withQuery(`#/${screen}`, query);

export function place() {
  const [screen = "", ...query] = location.hash.slice(2).split("?");
  return { screen, query: new URLSearchParams(query.join("?")) };
}

/** Show the present screen afresh. */
export const reload = () => dispatchEvent(new HashChangeEvent("hashchange"));

/**
 * @param {string} screen
 * @param {import("./api.js").Query} [query]
 */
export function go(screen, query) {
  if (location.hash === link(screen, query)) reload();
  else location.hash = link(screen, query);
}

/**
 * Note something in the address without leaving the screen.
 * @param {import("./api.js").Query} query
 */
export const remember = (query) => history.replaceState(null, "", link(place().screen, query));
