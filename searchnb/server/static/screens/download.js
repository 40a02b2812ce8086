/** Download: the labelled data, the pool with predictions, and an export. */

import { fill, h } from "../core/dom.js";
import { t } from "../core/language.js";
import { hasModel, overview } from "../core/state.js";
import { button, heading, panel } from "../parts/basics.js";
import { withProgress } from "../parts/dialog.js";

const TABLES = { xlsx: "Excel", csv: "CSV", jsonl: "JSON Lines" };
const words = t.download;

/**
 * @param {string} what
 * @param {string} format
 */
async function save(what, format) {
  const result = await withProgress(words.preparing, "workbench/download", { what, format });
  if (!result) return;
  const href = URL.createObjectURL(result.file);
  h("a", { href, download: `${overview.name}-${what}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * @param {"documents" | "pool" | "model"} name
 * @param {Record<string, string>} formats
 * @param {boolean} available
 */
function offer(name, formats, available) {
  const { title, text, missing } = words[name];
  const buttons = Object.entries(formats).map(([extension, caption]) =>
    button(caption, () => save(name, extension)),
  );
  return panel(title, text, available ? h("div", "row", buttons) : h("p", "notice", missing));
}

/** @type {import("../core/router.js").Screen} */
export function download({ root }) {
  fill(
    root,
    heading(t.screens.download, words.lead),
    offer("documents", TABLES, overview.documents > 0),
    offer("pool", TABLES, overview.pool.texts > 0),
    offer("model", { snb: words.export }, hasModel()),
  );
}
