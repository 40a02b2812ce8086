/** Questions that need an answer, and long work that shows its progress. */

import { wasCancelled, work } from "../core/api.js";
import { h } from "../core/dom.js";
import { isComposing } from "../core/keys.js";
import { t } from "../core/language.js";
import { button } from "./basics.js";
import { toast } from "./toast.js";

/** @typedef {import("../core/dom.js").Child} Child */

/**
 * It leaves the page when it is closed.
 * @param {string} title
 * @param {Child[]} content
 */
export function openDialog(title, ...content) {
  const dialog = h("dialog", { "aria-label": title }, h("h2", "", title), ...content);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Whether the user agrees. Fields in `content` are validated first.
 * @param {string} title
 * @param {Child} content
 * @param {string} action The words on the button.
 * @returns {Promise<boolean>}
 */
export function ask(title, content, action, look = "primary") {
  const form = h(
    "form",
    {
      class: "stack",
      submit: (event) => {
        event.preventDefault();
        dialog.close("yes");
      },
      keydown: (event) => event.key === "Enter" && isComposing(event) && event.preventDefault(),
    },
    content,
    h(
      "div",
      "row end",
      button(t.cancel, () => dialog.close()),
      h("button", { class: `button ${look}`, type: "submit" }, action),
    ),
  );
  const dialog = openDialog(title, form);
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"));
  });
}

/**
 * Run long work behind a dialog that can cancel it. Gives its result, or null if it was cancelled.
 * @param {string} title
 * @param {string} path
 * @param {object} body
 */
export async function withProgress(title, path, body) {
  const running = new AbortController();
  const meter = h("progress", { "aria-label": title });
  const status = h("p", "muted", t.states.loading);
  const cancel = button(t.cancel, () => running.abort());
  const dialog = openDialog(title, h("div", "stack", meter, status, h("div", "row end", cancel)));
  dialog.classList.add("late");
  dialog.addEventListener("close", () => running.abort());
  addEventListener("beforeunload", (event) => event.preventDefault(), { signal: running.signal });
  try {
    return await work(path, body, running.signal, (done, total) => {
      if (done) status.textContent = t.states.rowsDone(done, total);
      if (total) meter.value = done / total;
      else meter.removeAttribute("value");
    });
  } catch (error) {
    if (!wasCancelled(error)) throw error;
    toast(h("span", "", t.cancelled));
    return null;
  } finally {
    running.abort();
    dialog.close();
  }
}
