/** A passing message, with the way to take a change back. */

import { post, wasCancelled } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t } from "../core/language.js";
import { reload } from "../core/router.js";
import { button } from "./basics.js";
import { describe } from "./states.js";

const SHOWN_MS = 8000;

export const toasts = h("div", { class: "toasts", "aria-live": "polite" });

/**
 * @param {import("../core/dom.js").Child} content
 * @param {string} look
 */
export function toast(content, look = "") {
  const element = h("div", `toast ${look}`, content);
  fill(toasts, element);
  setTimeout(() => element.remove(), SHOWN_MS);
}

export const clearToast = () => fill(toasts);

/** @param {unknown} error */
export function toastError(error) {
  if (wasCancelled(error)) return;
  const [title, text] = describe(error);
  toast(h("span", { role: "alert" }, h("strong", "", title), text), "problem");
}

/**
 * Undo a commit, say how that went, and show the screen afresh.
 * @param {number} number
 */
export async function undoCommit(number) {
  clearToast();
  const undone = await post("api/undo", { commit: number });
  const left = undone.left_alone + undone.settings_left_alone.length;
  toast(h("span", "", left ? t.history.partlyUndone : t.history.undone));
  reload();
}

/**
 * @param {string} message
 * @param {number | null} commit The one that made the change. None if nothing changed.
 */
export function toastChange(message, commit) {
  if (commit === null) toast(h("span", "", t.unchanged));
  else toast([h("span", "", message), button(t.undo, () => undoCommit(commit), "small")]);
}
