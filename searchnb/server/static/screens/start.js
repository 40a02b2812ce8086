/** Start: drop a file, see how it was read, choose its columns, and name the classes. */

import { post, wasCancelled, withQuery } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t } from "../core/language.js";
import { go } from "../core/router.js";
import { classLabels, overview, refresh } from "../core/state.js";
import { button, field, heading, panel, select, table } from "../parts/basics.js";
import { withProgress } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { describe, loading } from "../parts/states.js";
import { toast } from "../parts/toast.js";

/**
 * @typedef {object} Preview How a file was read.
 * @property {string} format
 * @property {string | null} encoding
 * @property {string[]} sheets
 * @property {string | null} sheet
 * @property {boolean | null} header Whether the first row names the columns, if that can vary.
 * @property {string[]} columns
 * @property {string[][]} rows The first few.
 * @property {number[]} text_columns From 0. Empty unless the file is a table.
 * @property {number[]} label_columns
 *
 * @typedef {{format?: string, encoding?: string, sheet?: string, header?: string}} Reading What the user overrode.
 */

const TEXT_FORMATS = ["lines", "csv", "tsv", "jsonl"];
const ENCODINGS = ["utf-8", "gb18030", "big5", "utf-16", "shift_jis", "euc-kr", "cp1252"];

/**
 * Full-width commas and enumeration commas separate names too, as a Chinese keyboard types them.
 * @param {string} typed
 */
const namesIn = (typed) => [
  ...new Set(
    typed
      .split(/[\n\t,，、;；]/)
      .map((name) => name.trim())
      .filter(Boolean),
  ),
];

/** @param {string} format */
const formatName = (format) => t.start.formatNames[format] ?? format.toUpperCase();

/** @param {(file: File) => void} onFile */
function dropZone(onFile) {
  const input = h("input", { type: "file", class: "unseen" });
  input.addEventListener("change", () => input.files?.[0] && onFile(input.files[0]));
  /** @type {HTMLElement} */
  const zone = h(
    "label",
    {
      class: "drop",
      dragover: () => zone.classList.add("over"),
      dragleave: () => zone.classList.remove("over"),
    },
    input,
    icon("start"),
    h("strong", "", t.start.drop),
    h("span", "muted", t.start.formats),
    h("span", "button primary", t.start.choose),
  );
  return zone;
}

const outline = () =>
  h(
    "ol",
    "outline",
    t.start.outline.map(([title, text]) =>
      h("li", "", h("strong", "", title), h("p", "muted", text)),
    ),
  );

/** One file on its way in. It stays in the browser until the last step, so the server keeps nothing. */
class Intake {
  /** @type {Reading} */ #reading = {};
  /** @type {{text_columns?: string, label_columns?: string}} */ #columns = {};
  /** @type {import("../core/api.js").Query} */ #seen = {};
  #asking = new AbortController();
  #body = h("div", "stack");
  #problem = h("p", { class: "notice problem", role: "alert" });
  #names = h("textarea", { rows: 3, placeholder: t.start.namesExample });
  #several = h("input", {
    type: "checkbox",
    checked: overview.multi_label,
    disabled: overview.multi_label,
  });
  #separator = h("input", {
    type: "text",
    placeholder: t.start.separatorExample,
    size: 12,
    maxlength: 4,
  });
  #file;

  /**
   * @param {File} file
   * @param {HTMLElement} root
   */
  constructor(file, root) {
    this.#file = file;
    const other = button(t.start.otherFile, () => go("start"), "quiet small");
    const size = h("span", "muted", t.bytes(file.size));
    fill(root, h("header", "heading row", h("h1", "", file.name), size, other), this.#body);
  }

  /** @param {Reading} changed */
  async read(changed = {}) {
    this.#asking.abort();
    this.#asking = new AbortController();
    this.#reading = { ...this.#reading, ...changed };
    fill(this.#body, loading());
    fill(this.#problem);
    const path = withQuery("workbench/preview", { name: this.#file.name, ...this.#reading });
    try {
      this.#show(await post(path, this.#file, this.#asking.signal));
    } catch (error) {
      if (wasCancelled(error)) return;
      this.#complain(error);
      const retry = button(t.states.retry, () => this.read());
      fill(
        this.#body,
        this.#problem,
        h(
          "div",
          "fields",
          field(t.start.format, this.#formatChoice(this.#reading.format ?? "")),
          this.#encodingField(null),
          retry,
        ),
      );
    }
  }

  /** @param {unknown} error */
  #complain(error) {
    const [title, text] = describe(error);
    fill(this.#problem, h("strong", "", title), text);
  }

  /** @param {string | null} found */
  #encodingField(found) {
    const { encoding = "" } = this.#reading;
    const detected = found && !encoding ? t.start.detected(found.toUpperCase()) : t.start.detect;
    /** @type {[string, string][]} */
    const named = ENCODINGS.map((name) => [name, name.toUpperCase()]);
    const options = select([["", detected], ...named], encoding, (name) =>
      this.read({ encoding: name }),
    );
    return field(t.start.encoding, options);
  }

  /** @param {string} format A file of text may have been taken for the wrong one. */
  #formatChoice(format) {
    /** @type {[string, string][]} */
    const options = [...new Set([format, ...TEXT_FORMATS])].map((name) => [name, formatName(name)]);
    return select(options, format, (name) => this.read({ format: name }));
  }

  /** @param {Preview} preview */
  #readingFields({ format, encoding, sheets, sheet, header }) {
    /** @type {[string, string][]} */
    const firstRow = [
      ["true", t.start.header],
      ["false", t.start.noHeader],
    ];
    return h(
      "div",
      "fields",
      field(
        t.start.format,
        encoding ? this.#formatChoice(format) : h("output", "", formatName(format)),
      ),
      encoding && this.#encodingField(encoding),
      sheets.length > 1 &&
        field(
          t.start.sheet,
          select(
            sheets.map((name) => [name, name]),
            sheet ?? "",
            (name) => this.read({ sheet: name }),
          ),
        ),
      header !== null &&
        field(
          t.start.firstRow,
          select(firstRow, String(header), (header) => this.read({ header })),
        ),
    );
  }

  /** @param {Preview} preview */
  #show(preview) {
    const names = preview.columns.map((name, place) => name || t.start.column(place + 1));
    /**
     * One of the columns, or the several that were recognised together. Values count from 1.
     * @type {(guessed: number[], others: [string, string][]) => HTMLSelectElement}
     */
    const choice = (guessed, others) => {
      const value = (/** @type {number[]} */ places) => places.map((place) => place + 1).join();
      const groups = [...(guessed.length > 1 ? [guessed] : []), ...names.map((_, at) => [at])];
      /** @type {[string, string][]} */
      const options = groups.map((group) => [
        value(group),
        group.map((at) => names[at]).join(" + "),
      ]);
      return select([...others, ...options], value(guessed), update);
    };
    // What is shown is what is read, even where the file alone would leave it open.
    this.#seen = {
      sheet: preview.sheet,
      header: preview.header,
      format: preview.format === "lines" ? "lines" : null,
    };
    const isTable = preview.text_columns.length > 0;
    const sample = h("div", "sample");
    const separator = field(t.start.separator, this.#separator);
    const update = () => {
      this.#columns = { text_columns: text.value, label_columns: label.value };
      separator.hidden = !(label.value && this.#several.checked);
      /** @type {(list: HTMLSelectElement, at: number) => boolean} */
      const has = (list, at) => list.value.split(",").includes(String(at + 1));
      const looks = names.map((_, at) =>
        !isTable || has(text, at) ? "as-text" : has(label, at) ? "as-label" : "",
      );
      const rows = preview.rows.map((row) => names.map((_, at) => h("bdi", looks[at], row[at])));
      fill(sample, table(names, rows));
    };
    const text = choice(preview.text_columns, []);
    const label = choice(preview.label_columns, [["", t.start.noLabels]]);
    this.#several.onchange = update;
    update();
    const known = classLabels();
    fill(
      this.#body,
      panel(t.start.read, t.start.readText, this.#readingFields(preview), sample),
      isTable &&
        panel(
          t.start.columns,
          t.start.columnsText,
          h(
            "div",
            "fields",
            field(t.start.textColumn, text),
            field(t.start.labelColumn, label),
            separator,
          ),
        ),
      panel(
        t.start.classes,
        known.length ? t.start.classesKnown(known.length) : t.start.classesText,
        field(t.start.names, this.#names),
        h("label", "check", this.#several, t.start.several),
      ),
      this.#problem,
      h(
        "div",
        "row",
        button(
          t.start.begin,
          () => this.#send().catch((error) => this.#complain(error)),
          "primary",
        ),
      ),
    );
  }

  async #send() {
    fill(this.#problem);
    const { text_columns, label_columns } = this.#columns;
    if (text_columns && text_columns === label_columns) throw new Error(t.start.sameColumn);
    const several = this.#several.checked;
    await post("workbench/classes", { labels: namesIn(this.#names.value), multi_label: several });
    const path = withQuery("workbench/texts", {
      name: this.#file.name,
      ...this.#seen,
      ...this.#reading,
      ...this.#columns,
      label_separator: several && label_columns ? this.#separator.value : null,
    });
    const result = await withProgress(t.start.reading(this.#file.name), path, this.#file);
    if (!result) return;
    toast(h("span", "", t.start.added(result.pooled, result.documents)));
    await refresh();
    go(overview.pool.labelled === overview.pool.texts ? "measure" : "label");
  }
}

/** @type {import("../core/router.js").Screen} */
export function start({ root, signal }) {
  const isNew = !overview.pool.texts && !overview.documents;
  /** @param {File} file */
  const take = (file) => new Intake(file, root).read();
  fill(
    root,
    isNew ? heading(t.start.title, t.start.lead) : heading(t.start.more, t.start.moreLead),
    dropZone(take),
    isNew && outline(),
  );
  /** @param {DragEvent} event */
  const drop = ({ dataTransfer }) => {
    const [file, another] = dataTransfer?.files ?? [];
    if (another) toast(h("span", "", t.start.oneAtATime));
    if (file && !document.querySelector("dialog")) take(file);
  };
  addEventListener("drop", drop, { signal });
}
