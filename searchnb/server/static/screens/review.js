/** Review: doubtful labels with their evidence, to fix or to confirm for good. */

import { get, post, work } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { labelsText, t } from "../core/language.js";
import { link, reload } from "../core/router.js";
import { asList, hasModel, overview, refresh } from "../core/state.js";
import { button, chips, heading, linkButton, tabs } from "../parts/basics.js";
import { marked } from "../parts/marked.js";
import { pickLabels } from "../parts/picker.js";
import { similarList } from "../parts/similar.js";
import { empty, load, needsLabels } from "../parts/states.js";
import { toastChange } from "../parts/toast.js";
import { classes } from "./classes.js";

/**
 * @typedef {object} Suspect
 * @property {string} id
 * @property {string} text
 * @property {string | string[]} label
 * @property {string | string[]} suggestion
 *
 * @typedef {object} Evidence
 * @property {Record<string, [number, number, number][]>} marks
 * @property {import("../parts/similar.js").Hit[]} similar
 */

const SHOWN = 8;

/**
 * @param {Suspect} suspect
 * @param {() => void} onSettled
 * @param {AbortSignal} signal
 */
function card({ id, text, label, suggestion }, onSettled, signal) {
  const [given, suggested] = [asList(label), asList(suggestion)];
  const gained = suggested.filter((name) => !given.includes(name));
  const passage = h("div", "stack tight", marked(text, []));
  const similar = h("div");
  /** @type {(write: () => Promise<{commit: number | null}>, message: string) => Promise<void>} */
  const settle = async (write, message) => {
    if (actions.disabled) return;
    actions.disabled = true;
    const { commit } = await write().finally(() => {
      actions.disabled = false;
    });
    toastChange(message, commit);
    const next = element.nextElementSibling;
    element.remove();
    onSettled();
    next?.querySelector("button")?.focus({ preventScroll: true });
    await refresh(signal);
  };
  const confirm = () => post("workbench/confirm", { id });
  /** @param {string[]} labels */
  const relabel = (labels) => () => work("workbench/documents/relabel", { ids: [id], labels });
  /** @param {string[] | null} labels */
  const fix = (labels) => labels && settle(relabel(labels), t.review.fixed(labelsText(labels)));
  const actions = h(
    "fieldset",
    "row",
    button(t.review.change(labelsText(suggested)), () => fix(suggested)),
    button(t.review.keep(labelsText(given)), () => settle(confirm, t.review.confirmed)),
    button(t.review.other, async () => fix(await pickLabels(t.find.chooseClass, given)), "quiet"),
  );
  const element = h(
    "article",
    "panel suspect",
    h("div", "row note", t.review.labelled, chips(given), t.review.looksLike, chips(suggested)),
    passage,
    similar,
    actions,
  );
  load(
    similar,
    async () => {
      /** @type {Evidence} */
      const evidence = await post("workbench/evidence", { text, labels: gained }, signal);
      const words = Object.values(evidence.marks).flat();
      fill(
        passage,
        marked(
          text,
          words.map(([start, end]) => [start, end]),
        ),
        words.length > 0 &&
          h("p", "note legend", h("mark", "swatch"), t.speaksFor(labelsText(gained))),
      );
      return similarList(evidence.similar);
    },
    { keep: true },
  );
  return element;
}

/** @param {import("../core/router.js").Visit} visit */
async function doubts({ query, signal }) {
  if (!hasModel()) return needsLabels("review");
  const [label, answer] = [query.get("label"), query.get("answer")];
  /** @type {{suspects: Suspect[], total: number}} */
  const { suspects, total } = await get("workbench/doubts", { label, answer }, signal);
  const [status, list] = [h("div", "row"), h("div", "stack")];
  let left = total;
  const topUp = () => {
    const next = suspects.splice(0, SHOWN - list.childElementCount);
    list.append(...next.map((suspect) => card(suspect, settled, signal)));
    fill(
      status,
      left > 0 && h("strong", { role: "status" }, t.review.count(left)),
      answer && [
        h("span", "muted", t.measure.takenFor(label ?? t.noClass, answer)),
        linkButton(t.review.all, link("review"), "quiet small"),
      ],
    );
    if (list.childElementCount) return;
    if (left) fill(list, h("div", "row centre", button(t.more, reload)));
    else fill(list, empty("done", t.review.nothing, t.review.nothingText));
  };
  const settled = () => {
    left -= 1;
    topUp();
  };
  topUp();
  return [status, list];
}

/** @type {import("../core/router.js").Screen} */
export function review(visit) {
  const onClasses = visit.query.has("classes");
  const body = h("div", "stack");
  fill(
    visit.root,
    heading(t.screens.review, onClasses ? t.classList.lead : t.review.lead),
    tabs([
      [t.review.doubts, link("review"), !onClasses],
      [t.classList.tab(overview.classes.length), link("review", { classes: 1 }), onClasses],
    ]),
    body,
  );
  if (onClasses) fill(body, classes());
  else load(body, () => doubts(visit));
}
