/** Find: search the pool or the documents, and label or correct a whole result at once. */

import { post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { isComposing } from "../core/keys.js";
import { chance, labelsText, t } from "../core/language.js";
import { go, link, reload } from "../core/router.js";
import { asList, classLabels, overview } from "../core/state.js";
import { button, chips, heading, linkButton, select, tabs } from "../parts/basics.js";
import { withProgress } from "../parts/dialog.js";
import { marked } from "../parts/marked.js";
import { pickLabels } from "../parts/picker.js";
import { empty, load, needsLabels } from "../parts/states.js";
import { toastChange } from "../parts/toast.js";

/**
 * @typedef {object} Row
 * @property {string} id
 * @property {string} text
 * @property {[number, number][]} highlights
 * @property {string[] | null} labels
 * @property {string} [remark]
 *
 * @typedef {(labels: string[]) => Promise<{commit: number | null, count: number} | null>} Write
 *
 * @typedef {object} Result
 * @property {number} total
 * @property {Row[]} rows One page.
 * @property {(excluded: Set<string>, keep: boolean) => Write} all Labels the whole result.
 *
 * @typedef {object} Source The pool or the documents.
 * @property {(query: string, filter: string, offset: number, signal: AbortSignal) => Promise<Result>} search
 * @property {() => [string, string][]} filters The first is the default.
 * @property {(row: Row) => Write} one Labels one row.
 */

const PAGE = 50;

/** @param {import("./label.js").PoolText} text */
function remarkOn({ state, likely: [best], copies }) {
  const remarks = [
    state === "skipped" && t.label.reasons.skipped,
    copies > 1 && t.label.copies(copies),
    state !== "labelled" && best && t.find.guess(best.label, chance(best.probability)),
  ];
  return remarks.filter(Boolean).join(" · ");
}

/** @type {Source} */
const pool = {
  one: (row) => (labels) =>
    post("workbench/pool/label", { ids: [row.id], labels, replace: row.labels !== null }),
  filters: () => Object.entries(t.find.states),
  async search(query, filter, offset, signal) {
    const state = filter === "all" ? null : filter;
    const found = await post(
      "workbench/pool/search",
      { query, state, offset, limit: PAGE },
      signal,
    );
    /** @type {import("./label.js").PoolText[]} */
    const texts = found.texts;
    return {
      total: found.total,
      rows: texts.map((text) => ({ ...text, remark: remarkOn(text) })),
      all: (excluded) => (labels) =>
        withProgress(t.find.labelling, "workbench/pool/label-found", {
          query,
          state,
          exclude: [...excluded],
          labels,
        }),
    };
  },
};

/** @type {(ids: string[], keep: boolean) => Write} */
const relabel = (ids, keep) => (labels) =>
  withProgress(t.find.labelling, "workbench/documents/relabel", { ids, labels, keep });

/** @type {Source} */
const documents = {
  one: (row) => relabel([row.id], false),
  filters: () => [
    ["", t.find.everyClass],
    ...classLabels().map((c) => /** @type {[string, string]} */ ([c, c])),
  ],
  async search(query, label, offset, signal) {
    /** @type {{ids: string[], hits: (Row & {label: string | string[]})[]}} */
    const found = await post(
      "workbench/documents/search",
      { query, label, offset, limit: PAGE },
      signal,
    );
    return {
      total: found.ids.length,
      rows: found.hits.map((hit) => ({ ...hit, labels: asList(hit.label) })),
      all: (excluded, keep) =>
        relabel(
          found.ids.filter((id) => !excluded.has(id)),
          keep,
        ),
    };
  },
};

/**
 * Ask for labels, and write them in one commit.
 * @param {Write} write
 * @param {string} title
 * @param {string[]} present
 */
async function change(write, title, present = []) {
  const labels = await pickLabels(title.replace(/…$/, ""), present);
  const result = labels && (await write(labels));
  if (!labels || !result) return;
  toastChange(t.find.labelled(result.count, labelsText(labels)), result.commit);
  reload();
}

/**
 * @param {Source} source
 * @param {Result} first
 * @param {(offset: number) => Promise<Result>} page
 */
function results(source, first, page) {
  /** @type {Set<string>} */
  const excluded = new Set();
  const list = h("ul", "rows");
  const toolbar = h("div", "row toolbar");
  const showToolbar = () => {
    const count = first.total - excluded.size;
    /** @type {(words: string, keep: boolean) => HTMLElement} */
    const action = (words, keep) =>
      button(words, () => change(first.all(excluded, keep), words), keep ? "" : "primary");
    const canAdd = source === documents && overview.multi_label;
    fill(
      toolbar,
      h("strong", { class: "grow", role: "status" }, t.find.found(first.total)),
      count > 0 && canAdd && action(t.find.addTo(count), true),
      count > 0 && action((source === pool ? t.find.labelAll : t.find.correctAll)(count), false),
    );
  };
  /** @param {Row} row */
  const item = (row) => {
    const { id, text, highlights, labels, remark } = row;
    const toggle = () => {
      if (!excluded.delete(id)) excluded.add(id);
      showToolbar();
    };
    const words = labels ? t.find.change : t.find.labelOne;
    return h(
      "li",
      "",
      h("input", { type: "checkbox", checked: true, "aria-label": t.find.include, change: toggle }),
      h(
        "div",
        "grow",
        marked(text, highlights, "clipped"),
        h("div", "row note", labels && chips(labels), remark),
      ),
      button(words, () => change(source.one(row), t.find.chooseClass, labels ?? []), "quiet small"),
    );
  };
  const more = button(t.more, async () => {
    more.disabled = true;
    extend(
      await page(list.childElementCount).finally(() => {
        more.disabled = false;
      }),
    );
  });
  /** @param {Result} result */
  const extend = ({ rows }) => {
    list.append(...rows.map(item));
    more.hidden = !rows.length || list.childElementCount >= first.total;
  };
  showToolbar();
  extend(first);
  return [toolbar, list, h("div", "row centre", more)];
}

/** @type {import("../core/router.js").Screen} */
export function find({ root, query, signal }) {
  const where =
    query.get("in") ?? (overview.pool.texts || !overview.documents ? "pool" : "documents");
  const source = where === "pool" ? pool : documents;
  const words = query.get("q") ?? "";
  const filter = query.get("only") ?? source.filters()[0]?.[0] ?? "";
  /** @type {HTMLInputElement} */
  const box = h("input", {
    type: "search",
    class: "grow",
    value: words,
    placeholder: t.find.placeholder,
    "aria-label": t.find.search,
    keydown: (event) => event.key === "Enter" && !isComposing(event) && search(filter),
  });
  /** @param {string} only */
  const search = (only) => go("find", { in: where, q: box.value.trim(), only });
  const filters = select(source.filters(), filter, search);
  filters.ariaLabel = t.find.filter;
  const body = h("div", "stack");
  fill(
    root,
    heading(t.screens.find, t.find.lead),
    tabs([
      [t.find.pool(overview.pool.texts), link("find", { in: "pool", q: words }), source === pool],
      [
        t.find.documents(overview.documents),
        link("find", { in: "documents", q: words }),
        source !== pool,
      ],
    ]),
    h(
      "search",
      "row",
      box,
      filters,
      button(t.find.search, () => search(filter)),
    ),
    h("p", "note", t.find.syntax),
    body,
  );
  if (matchMedia("(pointer: fine)").matches) box.focus();
  box.setSelectionRange(words.length, words.length);
  load(body, async () => {
    if (source === documents && !overview.documents) return needsLabels("find");
    if (source === pool && !overview.pool.texts) {
      return empty(
        "find",
        t.label.noPool,
        t.label.noPoolText,
        linkButton(t.states.toStart, link("start")),
      );
    }
    /** @param {number} offset */
    const page = (offset) => source.search(words, filter, offset, signal);
    const first = await page(0);
    return first.total
      ? results(source, first, page)
      : empty("find", t.find.nothing, t.find.nothingText);
  });
}
