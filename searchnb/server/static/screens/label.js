/** Label: one text at a time, by keyboard alone. */

import { get, post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { isComposing, isTyping, shortcut } from "../core/keys.js";
import { labelsText, t } from "../core/language.js";
import { link, remember } from "../core/router.js";
import { overview, setOverview } from "../core/state.js";
import { button, linkButton } from "../parts/basics.js";
import { marked } from "../parts/marked.js";
import { Picker } from "../parts/picker.js";
import { empty } from "../parts/states.js";
import { clearToast, toast } from "../parts/toast.js";

/**
 * @typedef {object} PoolText
 * @property {string} id
 * @property {string} text
 * @property {Record<string, unknown>} columns
 * @property {number} copies
 * @property {"waiting" | "skipped" | "labelled"} state
 * @property {string[] | null} labels The person's.
 * @property {string[]} suggestion The model's.
 * @property {import("../parts/picker.js").Likely[]} likely
 * @property {"random" | "doubtful" | "unfamiliar" | null} reason
 * @property {[number, number][]} highlights
 *
 * @typedef {object} Turn
 * @property {import("../core/state.js").Overview} overview
 * @property {PoolText | null} text
 * @property {Record<string, [start: number, end: number, strength: number][]>} marks
 *
 * @typedef {{commit: number, time: string, id: string, text: string, labels: string[] | null}} Step
 */

const STEPS_KEPT = 500; // older ones are undone from the history
const STRONG = 0.5;
const SURE = 0.8;

/** This window's steps, which outlive a reload. Undo never takes back another window's work. */
const steps = {
  /** @returns {Step[]} */
  read: () => JSON.parse(sessionStorage.getItem("steps") ?? "[]"),
  /** @param {Step[]} list */
  write: (list) => sessionStorage.setItem("steps", JSON.stringify(list.slice(-STEPS_KEPT))),
};

/**
 * @param {string} text
 * @param {string} key
 * @param {() => unknown} act
 */
const keyButton = (text, key, act, look = "") => button([text, h("kbd", "", key)], act, look);

/** @param {PoolText} text */
const columns = (text) =>
  h(
    "dl",
    "columns",
    Object.entries(text.columns)
      .filter(([, value]) => (value ?? "") !== "")
      .map(([name, value]) => h("div", "", h("dt", "", name), h("dd", "", String(value)))),
  );

/** @param {string} text Bytes stand for width, since a Chinese character is wide and takes three. */
const isShort = (text) => new TextEncoder().encode(text).length <= 240;

/**
 * The most doubtful text that is left may still be an easy one, and is then not called unsure.
 * @param {PoolText} text
 */
function reasonFor({ state, reason, likely }) {
  if (state === "skipped") return state;
  const unsure = likely.every(({ probability }) => probability < SURE);
  return reason === "doubtful" && !unsure ? "chosen" : reason;
}

class Desk {
  /** @type {Turn | undefined} */ #turn;
  #busy = false;
  #passage = h("div", { class: "passage", "aria-live": "polite", tabindex: 0 });
  #legend = h("p", "note legend");
  #last = h("p", "last");
  #undo = keyButton(t.undo, "U", () => this.undo(), "quiet");
  #picker = new Picker(
    (labels) => this.#answer(labels),
    (label) => this.#mark(label),
  );
  #visit;
  #atRandom;

  /** @param {import("../core/router.js").Visit} visit */
  constructor(visit) {
    this.#visit = visit;
    this.#atRandom = visit.query.has("at_random") || undefined;
  }

  /** @param {string | null} [id] The text to show, if it still has no label. */
  async open(id) {
    const query = { id, at_random: this.#atRandom };
    this.#show(await get("workbench/next", query, this.#visit.signal));
  }

  /** Catch up with what was done elsewhere while this window was in the background. */
  async catchUp() {
    const turn = this.#turn;
    const query = { id: turn?.text?.id, at_random: this.#atRandom };
    const fresh = await get("workbench/next", query, this.#visit.signal).catch(() => null);
    if (!fresh || this.#busy || this.#turn !== turn) return;
    const classes = (/** @type {Turn} */ of) => of.overview.classes.map((c) => c.label).join("\n");
    if (turn && fresh.text?.id === turn.text?.id && classes(fresh) === classes(turn)) {
      setOverview(fresh.overview);
    } else this.#show(fresh);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const key = shortcut(event);
    const typing = isTyping(event);
    const command = event.ctrlKey || event.metaKey;
    if (event.altKey || (typing && isComposing(event))) return false;
    if (command && (key !== "z" || typing || event.shiftKey)) return false;
    const onControl = event.target instanceof Element && event.target.matches("a, button");
    if (onControl && (key === "Enter" || key === " ")) return false;
    if (this.#turn?.text && !command && this.#picker.press(event)) return true;
    if (key === "Escape") this.#picker.leave();
    else if (typing || event.repeat) return false;
    else if (key === "u" || command) this.undo();
    else if (key === "s") this.#answer(null);
    else if (key === "0") this.#answer([]);
    else if (key === "n") this.#picker.startNaming();
    else return false;
    return true;
  }

  undo() {
    return this.#alone(async () => {
      const list = steps.read();
      const step = list.pop();
      if (!step) return;
      const { commit, time, id } = step;
      const turn = await post("workbench/take-back", { commit, time, id });
      steps.write(list);
      this.#show(turn);
      if (turn.text?.id !== step.id) toast(h("span", "", t.label.changedSince));
    });
  }

  /**
   * Keys are dropped while a step is under way: they were not meant for a text that is yet to come.
   * @param {() => Promise<void>} run
   */
  async #alone(run) {
    if (this.#busy) return;
    this.#busy = true;
    this.#visit.root.ariaBusy = "true";
    clearToast();
    try {
      await run();
    } finally {
      this.#busy = false;
      this.#visit.root.ariaBusy = null;
    }
  }

  /** @param {string[] | null} labels Null skips the text. */
  #answer(labels) {
    return this.#alone(async () => {
      const shown = this.#turn?.text;
      if (!shown) return;
      const { id } = shown;
      const reply = await post("workbench/answer", { id, labels, at_random: !!this.#atRandom });
      const text = [...shown.text.slice(0, 200)].slice(0, 80).join("");
      if (reply.step) steps.write([...steps.read(), { ...reply.step, id, text, labels }]);
      if (reply.already) toast(h("span", "", t.label.already(labelsText(reply.already))));
      this.#show(reply);
    });
  }

  /** @param {Turn} turn */
  #show(turn) {
    const { root, signal } = this.#visit;
    if (signal.aborted) return;
    this.#turn = turn;
    setOverview(turn.overview);
    remember({ text: turn.text?.id, at_random: this.#atRandom });
    this.#showLastStep();
    const footer = h("footer", "row", this.#undo, this.#last);
    if (turn.text) {
      fill(root, h("div", "desk", this.#card(turn.text), this.#choices(turn.text)), footer);
      this.#passage.scrollTop = 0;
    } else fill(root, nothingLeft(), overview.pool.texts > 0 && footer);
  }

  /** @param {PoolText} text */
  #card(text) {
    const reason = reasonFor(text);
    return h(
      "article",
      { class: "card", "data-id": text.id },
      h(
        "div",
        "row note",
        h("h1", "", overview.multi_label ? t.label.questionSeveral : t.label.question),
        text.copies > 1 && h("span", "badge", t.label.copies(text.copies)),
        reason &&
          h("span", { class: "badge", title: t.label.why[reason] }, t.label.reasons[reason]),
      ),
      this.#passage,
      this.#legend,
      columns(text),
    );
  }

  /** @param {PoolText} text */
  #choices(text) {
    this.#picker.offer(text.likely, text.suggestion);
    return h(
      "div",
      "answers",
      this.#picker.element,
      !overview.classes.length && h("p", "note", t.label.noClasses),
      h(
        "div",
        "row actions",
        overview.multi_label &&
          keyButton(t.label.confirm, "↵", () => this.#picker.confirm(), "primary"),
        keyButton(t.label.skip, "S", () => this.#answer(null)),
        keyButton(t.noClass, "0", () => this.#answer([])),
        keyButton(t.label.newClass, "N", () => this.#picker.startNaming()),
      ),
      h("p", "note keys", overview.multi_label ? t.label.keysSeveral : t.label.keys),
    );
  }

  /** @param {string | undefined} label Mark the words that speak for this class. */
  #mark(label = "") {
    if (!this.#turn?.text) return;
    const { marks, text } = this.#turn;
    const words = (Object.hasOwn(marks, label) && marks[label]) || [];
    /** @type {import("../parts/marked.js").Mark[]} */
    const looks = words.map(([start, end, strength]) => [
      start,
      end,
      strength < STRONG ? "weak" : "",
    ]);
    fill(this.#passage, marked(text.text, looks, isShort(text.text) ? "large" : ""));
    fill(this.#legend, words.length > 0 && [h("mark", "swatch"), t.speaksFor(label)]);
  }

  #showLastStep() {
    const step = steps.read().at(-1);
    this.#undo.disabled = !step;
    const outcome = step?.labels ? labelsText(step.labels) : t.label.reasons.skipped;
    fill(this.#last, step && [h("bdi", "chip", outcome), h("bdi", "muted", step.text)]);
  }
}

const nothingLeft = () =>
  overview.pool.texts
    ? empty(
        "done",
        t.label.finished,
        t.label.finishedText,
        linkButton(t.screens.review, link("review")),
        linkButton(t.screens.download, link("download"), ""),
      )
    : empty(
        "label",
        t.label.noPool,
        t.label.noPoolText,
        linkButton(t.states.toStart, link("start")),
      );

/** @type {import("../core/router.js").Screen} */
export async function label(visit) {
  const desk = new Desk(visit);
  const { signal } = visit;
  await desk.open(visit.query.get("text"));
  addEventListener("keydown", (event) => desk.press(event) && event.preventDefault(), { signal });
  addEventListener("focus", () => desk.catchUp(), { signal });
}
