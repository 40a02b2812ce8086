/** The workbench: shows the screen that the address names. */

import { ApiError, wasCancelled } from "./core/api.js";
import { fill } from "./core/dom.js";
import { language } from "./core/language.js";
import { link, place, reload } from "./core/router.js";
import { overview, refresh } from "./core/state.js";
import { mountShell } from "./parts/shell.js";
import { failure, loading } from "./parts/states.js";
import { toastError } from "./parts/toast.js";
import { download } from "./screens/download.js";
import { find } from "./screens/find.js";
import { commits } from "./screens/history.js";
import { label } from "./screens/label.js";
import { measure } from "./screens/measure.js";
import { review } from "./screens/review.js";
import { start } from "./screens/start.js";
import { tryText } from "./screens/try.js";

/** @type {Record<import("./parts/shell.js").ScreenName, import("./core/router.js").Screen>} */
const SCREENS = { start, label, find, review, measure, try: tryText, history: commits, download };
const NAMES = /** @type {(keyof typeof SCREENS)[]} */ (Object.keys(SCREENS));

document.documentElement.lang = language;
const openScreen = mountShell(NAMES);
let visit = new AbortController();

async function show() {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const { screen, query } = place();
  const name = NAMES.find((known) => known === screen);
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  const root = openScreen(name ?? "start");
  fill(root, loading());
  try {
    await refresh(signal);
    if (name) await SCREENS[name]({ root, query, signal });
    else
      location.replace(link(overview.pool.texts ? "label" : overview.documents ? "try" : "start"));
  } catch (error) {
    if (!wasCancelled(error)) fill(root, failure(error, reload));
  }
}

addEventListener("hashchange", show);
// An action that fails says so here, so that no click goes unanswered.
addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof ApiError || wasCancelled(event.reason)) event.preventDefault();
  toastError(event.reason);
});
// A file that is dropped beside its target must not replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (event instanceof DragEvent && event.dataTransfer?.types.includes("Files")) {
      event.preventDefault();
    }
  });
}
show();
