/** Measure: the estimate, what can be left to the model, each class, and the confusions. */

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { number, percent, t } from "../core/language.js";
import { link, remember } from "../core/router.js";
import { hasModel, overview } from "../core/state.js";
import { bar, field, heading, linkButton, panel, select, table } from "../parts/basics.js";
import { chart } from "../parts/chart.js";
import { marked } from "../parts/marked.js";
import { load, needsLabels } from "../parts/states.js";

/**
 * @typedef {{label: string | null, answer: string, count: number, texts: string[]}} Confusion
 * @typedef {{label: string, support: number, precision: number, recall: number, f1: number}} Scores
 *
 * @typedef {object} Standing By leave-one-out.
 * @property {number} score Accuracy, or with several labels micro F1.
 * @property {boolean} chosen Whether documents were chosen for being hard, so that it is too low.
 * @property {Scores[]} classes The weakest first.
 * @property {Confusion[]} confusions
 */

const PRECISIONS = ["0.8", "0.9", "0.95", "0.98"];
const words = t.measure;

/**
 * @param {string} figure
 * @param {string} caption
 */
const headline = (figure, caption) =>
  h("div", "", h("p", "headline", figure), h("p", "muted", caption));

/** @param {AbortSignal} signal */
async function estimate(signal) {
  const { accuracy, low, high, checks, course } = await get("workbench/estimate", {}, signal);
  const narrow = linkButton(words.narrow, link("label", { at_random: 1 }), "small");
  if (accuracy === null) return [h("p", "", words.tooFew(checks)), h("div", "row", narrow)];
  return [
    headline(percent(accuracy), words.interval(percent(low), percent(high), checks)),
    course.length > 1 && chart(course),
    h("div", "row", narrow),
  ].filter((part) => part !== false);
}

/** @param {import("../core/router.js").Visit} visit */
function handOver({ query, signal }) {
  const result = h("div", "stack tight");
  /** @param {string} precision */
  const show = (precision) =>
    load(result, async () => {
      const { share, of_pool } = await get("workbench/coverage", { precision }, signal);
      const caution = of_pool && overview.pool.labelled > 0 && h("p", "note", words.cautious);
      if (!share) return [h("p", "", words.unreachable(percent(Number(precision)))), caution];
      return [
        headline(percent(share), of_pool ? words.answeredOfPool : words.answered),
        bar(share),
        caution,
      ];
    });
  const chosen = PRECISIONS.find((value) => value === query.get("precision")) ?? "0.9";
  /** @type {[string, string][]} */
  const options = PRECISIONS.map((value) => [value, percent(Number(value))]);
  const choice = select(options, chosen, (precision) => {
    remember({ precision });
    show(precision);
  });
  show(chosen);
  return panel(
    words.handOver,
    words.handOverText,
    h("div", "fields", field(words.precision, choice)),
    result,
  );
}

/** @param {Scores[]} classes */
function classTable(classes) {
  const rows = classes.map(({ label, support, precision, recall, f1 }) => [
    h("a", { href: link("find", { in: "documents", only: label }) }, h("bdi", "", label)),
    number(support),
    percent(precision),
    percent(recall),
    [bar(f1), h("span", "figure", percent(f1))],
  ]);
  return table(words.columns, rows, "figures");
}

/** @param {Confusion} confusion */
const confusionRow = ({ label, answer, count, texts }) =>
  h(
    "details",
    "",
    h(
      "summary",
      "",
      h("span", "grow", words.takenFor(label ?? t.noClass, answer)),
      h("span", "muted", number(count)),
    ),
    h(
      "ul",
      "",
      texts.map((text) => h("li", "", marked(text, [], "clipped"))),
    ),
    linkButton(words.reviewThese, link("review", { label, answer }), "small"),
  );

/** @type {import("../core/router.js").Screen} */
export function measure(visit) {
  const { root, signal } = visit;
  fill(root, heading(t.screens.measure, words.lead));
  if (!hasModel()) {
    root.append(needsLabels("measure"));
    return;
  }
  const [overall, details] = [h("div", "stack"), h("div", "pair")];
  /** @type {Promise<Standing> | undefined} */
  let fetching;
  const standing = () => {
    fetching ??= get("workbench/standing", {}, signal).finally(() => {
      fetching = undefined;
    });
    return fetching;
  };
  const onPool = overview.pool.texts > overview.pool.labelled;
  const [title, note] = onPool
    ? [words.estimate, words.estimateText]
    : [words.leftOut, words.leftOutText];
  root.append(h("div", "pair", panel(title, note, overall), handOver(visit)), details);
  load(overall, async () => {
    if (onPool) return estimate(signal);
    const { score } = await standing();
    return headline(percent(score), overview.multi_label ? words.microF1 : words.right);
  });
  load(details, async () => {
    const { classes, confusions, chosen } = await standing();
    const list = confusions.length
      ? h("div", "confusions", confusions.map(confusionRow))
      : h("p", "", words.noConfusions);
    return [
      panel(
        words.eachClass,
        chosen && onPool ? words.eachClassChosen : words.eachClassText,
        classTable(classes),
      ),
      panel(words.confusions, words.confusionsText, list),
    ];
  });
}
