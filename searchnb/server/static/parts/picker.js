/** Chooses a class, or several, by key or by pointer, among two classes or among hundreds. */

import { fill, h } from "../core/dom.js";
import { isComposing, isTyping, shortcut } from "../core/keys.js";
import { chance, t } from "../core/language.js";
import { matching } from "../core/matching.js";
import { classLabels, DIGITS, overview } from "../core/state.js";
import { bar, button } from "./basics.js";
import { openDialog } from "./dialog.js";
import { icon } from "./icons.js";

const MOST_SHOWN = 300;
let pickers = 0;

/** @typedef {{label: string, probability: number}} Likely */
/** @typedef {{label: string, key?: string, isNew?: boolean}} Choice */

export class Picker {
  /** @type {Map<string, number>} */ #probabilities = new Map();
  /** @type {string[]} */ #labels = [];
  /** @type {Choice[]} */ #choices = [];
  /** @type {Set<string>} */ #ticked = new Set();
  #active = -1;
  #naming = false;
  #id = `classes-${pickers++}`;
  #list = h("div", { class: "choices", role: "listbox", id: this.#id, "aria-label": t.classes });
  #onChoose;
  #onPoint;

  /** @type {HTMLInputElement} */
  input = h("input", {
    type: "text",
    role: "combobox",
    maxlength: 500,
    autocomplete: "off",
    spellcheck: "false",
    "aria-label": t.picker.find,
    "aria-expanded": "true",
    "aria-controls": this.#id,
    input: () => this.#draw(),
    blur: () => this.#naming && !this.input.value && this.#clear(),
  });

  element = h("div", "picker", h("div", "finder", this.input, h("kbd", "", "/")), this.#list);

  /**
   * @param {(labels: string[]) => unknown} onChoose
   * @param {(label: string | undefined) => void} onPoint Told which class Enter would act on.
   */
  constructor(onChoose, onPoint = () => {}) {
    this.#onChoose = onChoose;
    this.#onPoint = onPoint;
  }

  /**
   * Start again, for another text.
   * @param {Likely[]} likely The best first.
   * @param {string[]} ticked With several labels, those to begin with.
   */
  offer(likely, ticked) {
    this.#probabilities = new Map(likely.map(({ label, probability }) => [label, probability]));
    this.#ticked = new Set(overview.multi_label ? ticked : []);
    this.#labels = [...new Set([...this.#ticked, ...this.#probabilities.keys(), ...classLabels()])];
    this.#list.setAttribute("aria-multiselectable", String(overview.multi_label));
    this.#clear();
  }

  /** Ask for the name of a new class. */
  startNaming() {
    this.#naming = true;
    this.#draw();
    this.input.focus();
  }

  /** With several labels: choose those that are ticked. */
  confirm() {
    this.#onChoose([...this.#ticked]);
  }

  /**
   * Act on a key press. Returns whether it was one of the picker's.
   * @param {KeyboardEvent} event
   */
  press(event) {
    const typing = isTyping(event);
    if (typing && isComposing(event)) return false;
    const key = shortcut(event);
    const active = this.#choices[this.#active];
    if (key === "ArrowDown" || key === "ArrowUp") this.#move(key === "ArrowDown" ? 1 : -1);
    else if (event.repeat)
      return !typing; // a key that is held down must not label unread texts
    else if (key === "Enter" && overview.multi_label && !this.input.value) this.confirm();
    else if (key === "Enter") this.#take(active);
    else if (key === " " && overview.multi_label && !this.input.value) this.#take(active);
    else if (typing) return false;
    else if (key === "/") this.input.focus();
    else if (/^[1-9]$/.test(key)) this.#take(this.#choices.find((choice) => choice.key === key));
    else return false;
    return true;
  }

  /** Leave the box, and show every class again. */
  leave() {
    this.#clear();
    this.input.blur();
  }

  #clear() {
    this.#naming = false;
    this.input.value = "";
    this.#draw();
  }

  /** @param {Choice | undefined} choice */
  #take(choice) {
    if (!choice) return;
    if (!overview.multi_label) {
      this.#onChoose([choice.label]);
      return;
    }
    if (!this.#ticked.delete(choice.label)) this.#ticked.add(choice.label);
    if (this.input.value) {
      this.#labels = [...new Set([choice.label, ...this.#labels])];
      this.input.value = "";
      this.#naming = false;
      if (!this.element.closest("dialog")) this.input.blur();
    }
    this.#draw(choice.label);
  }

  /** @param {number} step */
  #move(step) {
    this.#point(Math.max(0, Math.min(this.#choices.length - 1, this.#active + step)));
    this.#list.children[this.#active]?.scrollIntoView({ block: "nearest" });
  }

  /** @param {number} position */
  #point(position) {
    this.#list.children[this.#active]?.classList.remove("active");
    this.#list.children[position]?.classList.add("active");
    this.#active = position;
    this.input.setAttribute("aria-activedescendant", position < 0 ? "" : `${this.#id}-${position}`);
    this.#onPoint(this.#choices[position]?.label);
  }

  /**
   * While digits suffice, a class keeps its own, so that hands can learn it. Else they go by rank.
   * @param {string} label
   * @param {number} rank
   */
  #keyOf(label, rank) {
    const place = overview.classes.length <= DIGITS ? classLabels().indexOf(label) : rank;
    return place >= 0 && place < DIGITS ? String(place + 1) : undefined;
  }

  /** @param {string} [pointed] The class to stay on. */
  #draw(pointed) {
    const typed = this.input.value.trim();
    const found = matching(this.#labels, typed).slice(0, MOST_SHOWN);
    this.#choices = found.map((label, rank) => ({
      label,
      key: typed ? undefined : this.#keyOf(label, rank),
    }));
    if (typed && !this.#labels.includes(typed)) {
      this.#choices.splice(this.#naming ? 0 : found.length, 0, { label: typed, isNew: true });
    }
    this.input.placeholder = this.#naming || !this.#labels.length ? t.picker.name : t.picker.find;
    fill(this.#list, ...this.#choices.map((choice, position) => this.#row(choice, position)));
    // With nothing to go by, Enter must not pick whichever class happens to stand first.
    const first = typed || (this.#probabilities.size && !this.#naming) ? 0 : -1;
    if (!pointed) this.#list.scrollTop = 0;
    this.#point(pointed ? this.#choices.findIndex(({ label }) => label === pointed) : first);
  }

  /**
   * @param {Choice} choice
   * @param {number} position
   */
  #row(choice, position) {
    const probability = this.#probabilities.get(choice.label);
    return h(
      "div",
      {
        class: "choice",
        role: "option",
        id: `${this.#id}-${position}`,
        "aria-selected": String(this.#ticked.has(choice.label)),
        click: (event) => (event.detail < 2 || overview.multi_label) && this.#take(choice),
      },
      h("kbd", choice.key ? "" : "blank", choice.key),
      overview.multi_label && h("span", "tick", icon("done")),
      h("bdi", "name", choice.isNew ? t.picker.create(choice.label) : choice.label),
      probability !== undefined && [bar(probability), h("span", "figure", chance(probability))],
    );
  }
}

/**
 * Ask for labels in a dialog. Gives null if it was cancelled, and an empty list for no class.
 * @param {string} title
 * @param {string[]} ticked
 * @returns {Promise<string[] | null>}
 */
export function pickLabels(title, ticked = []) {
  return new Promise((resolve) => {
    /** @param {string[] | null} labels */
    const finish = (labels) => {
      resolve(labels);
      dialog.close();
    };
    const picker = new Picker((labels) => labels.length && finish(labels)); // none has its button
    picker.offer([], ticked);
    const dialog = openDialog(
      title,
      picker.element,
      h(
        "div",
        "row end",
        button(t.cancel, () => finish(null), "quiet"),
        button(t.noClass, () => finish([])),
        overview.multi_label && button(t.save, () => picker.confirm(), "primary"),
      ),
    );
    dialog.addEventListener("close", () => resolve(null));
    picker.element.addEventListener("keydown", (event) => {
      if (picker.press(event)) event.preventDefault();
    });
  });
}
