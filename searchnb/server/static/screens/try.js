/** Try: type a text, and see the answer and why. */

import { post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { chance, labelsText, t } from "../core/language.js";
import { reload } from "../core/router.js";
import { hasModel } from "../core/state.js";
import { bar, button, chips, heading, panel } from "../parts/basics.js";
import { marked } from "../parts/marked.js";
import { pickLabels } from "../parts/picker.js";
import { similarList } from "../parts/similar.js";
import { empty, load, needsLabels } from "../parts/states.js";
import { toastChange } from "../parts/toast.js";

/**
 * @typedef {object} Trial
 * @property {string[]} labels The answer.
 * @property {import("../parts/picker.js").Likely[]} likely
 * @property {Record<string, [number, number, number][]>} marks
 * @property {import("../parts/similar.js").Hit[]} similar
 * @property {boolean} corrected Whether a correction of this very text settles the answer.
 */

const PAUSE_MS = 200;

/**
 * @param {string} text
 * @param {string[]} answer
 */
async function teach(text, answer) {
  const labels = await pickLabels(t.find.chooseClass, answer);
  if (!labels) return;
  const { commit } = await post("workbench/teach", { text, labels });
  toastChange(t.try.taught(labelsText(labels)), commit);
  reload();
}

/**
 * @param {string} text
 * @param {Trial} trial
 */
function outcome(text, { labels, likely, marks, similar, corrected }) {
  const teachButton = button(t.try.teach, () => teach(text, labels), "small");
  if (!likely.length) return empty("try", t.try.unknown, t.try.unknownText, teachButton);
  const ranking = likely.map(({ label, probability }) =>
    h(
      "li",
      "",
      h("bdi", "grow", label),
      bar(probability),
      h("span", "figure", chance(probability)),
    ),
  );
  const reasons = Object.entries(marks)
    .filter(([, words]) => words.length)
    .sort(
      ([a], [b]) => likely.findIndex((c) => c.label === a) - likely.findIndex((c) => c.label === b),
    )
    .map(([label, words]) =>
      h(
        "div",
        "stack tight",
        h("h3", "", t.speaksFor(label)),
        marked(
          text,
          words.map(([start, end, strength]) => [start, end, strength < 0.5 ? "weak" : ""]),
        ),
      ),
    );
  return [
    panel(
      t.try.answer,
      corrected ? t.try.corrected : "",
      h("div", "row verdict", chips(labels)),
      h("ul", "ranking", ranking),
      h("div", "row", teachButton),
    ),
    panel(t.try.why, "", reasons, similarList(similar)),
  ];
}

/** @type {import("../core/router.js").Screen} */
export function tryText({ root, signal }) {
  fill(root, heading(t.try.title, t.try.lead));
  if (!hasModel()) {
    root.append(needsLabels("try"));
    return;
  }
  const box = h("textarea", { rows: 3, placeholder: t.try.placeholder, "aria-label": t.try.title });
  const result = h("div", { class: "pair", "aria-live": "polite" });
  const show = () => {
    const text = box.value.toWellFormed();
    sessionStorage.setItem("trial", text.slice(0, 100_000));
    const build = async () =>
      text.trim() && outcome(text, await post("workbench/try", { text }, signal));
    load(result, build, { keep: true });
  };
  let timer = 0;
  /** @param {Event} event */
  const typed = (event) => {
    clearTimeout(timer);
    if (!(event instanceof InputEvent && event.isComposing)) timer = setTimeout(show, PAUSE_MS);
  };
  box.addEventListener("input", typed);
  box.addEventListener("compositionend", typed);
  box.value = sessionStorage.getItem("trial") ?? "";
  root.append(box, result);
  box.focus();
  show();
}
