/** History: every step, by anyone, and the way to undo it. */

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t, time } from "../core/language.js";
import { asList } from "../core/state.js";
import { button, chips, heading } from "../parts/basics.js";
import { marked } from "../parts/marked.js";
import { empty, load } from "../parts/states.js";
import { undoCommit } from "../parts/toast.js";

/**
 * @typedef {object} Commit
 * @property {number} number
 * @property {string} time
 * @property {string} action
 * @property {string | null} source
 * @property {number} added
 * @property {number} removed
 * @property {number} pooled
 * @property {number | null} undoes
 * @property {number | null} undone_by
 * @property {boolean} undoable
 * @property {{text: string, label: string | string[]} | null} example One document that it touched.
 */

const words = t.history;

/** @param {Commit} commit */
function extent({ added, removed, pooled, source, example }) {
  if (example && !pooled) return source;
  const changed = Math.min(added, removed);
  const parts = [
    added > changed && words.added(added - changed),
    removed > changed && words.removed(removed - changed),
    changed > 0 && words.changed(changed),
    pooled > 0 && words.pooled(pooled),
    pooled < 0 && words.unpooled(-pooled),
    source,
  ];
  return parts.filter(Boolean).join(" · ");
}

/** @param {Commit} commit */
function row(commit) {
  const { number, action, undoes, undone_by, undoable, example } = commit;
  const undo = button(undoes ? words.redo : t.undo, () => undoCommit(number), "small");
  return h(
    "li",
    undone_by ? "undone" : "",
    h("span", "serial muted", String(number)),
    h(
      "div",
      "grow",
      h(
        "div",
        "row",
        h("strong", "", undoes ? words.undoes(undoes) : (words.actions[action] ?? action)),
        example && chips(asList(example.label)),
      ),
      example && marked(example.text, [], "clipped"),
      h(
        "p",
        "note",
        h("time", { datetime: commit.time }, time(commit.time)),
        extent(commit) && ` · ${extent(commit)}`,
      ),
    ),
    undone_by ? h("span", "note", words.undoneBy(undone_by)) : undoable && undo,
  );
}

/** @type {import("../core/router.js").Screen} */
export function commits({ root, signal }) {
  const body = h("div", "stack");
  fill(root, heading(t.screens.history, words.lead), body);
  load(body, async () => {
    const list = h("ul", "rows");
    /** @type {number | undefined} */
    let before;
    const extend = async () => {
      more.disabled = true;
      /** @type {{commits: Commit[], more: boolean}} */
      const page = await get("workbench/history", { before }, signal).finally(() => {
        more.disabled = false;
      });
      list.append(...page.commits.map(row));
      before = page.commits.at(-1)?.number;
      more.hidden = !page.more;
    };
    const more = button(t.more, extend);
    await extend();
    if (!list.childElementCount) return empty("history", words.nothing, words.nothingText);
    return [list, h("div", "row centre", more)];
  });
}
