/** The classes, under Review: add, rename, merge and remove them. */

import { post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t } from "../core/language.js";
import { matching } from "../core/matching.js";
import { link, reload } from "../core/router.js";
import { classLabels, overview } from "../core/state.js";
import { bar, button, field, select } from "../parts/basics.js";
import { ask } from "../parts/dialog.js";
import { empty } from "../parts/states.js";
import { toastChange } from "../parts/toast.js";

const words = t.classList;

/** @type {(path: string, body: object, message: string) => Promise<void>} */
async function commit(path, body, message) {
  toastChange(message, (await post(`workbench/${path}`, body)).commit);
  reload();
}

/** @type {(title: string, value: string) => Promise<string | null>} */
async function askName(title, value) {
  const input = h("input", {
    type: "text",
    value,
    required: true,
    pattern: ".*\\S.*",
    maxlength: 500,
  });
  const asking = ask(title, field(words.name, input), t.save);
  input.select();
  return (await asking) ? input.value.trim() : null;
}

async function add() {
  const name = await askName(t.label.newClass, "");
  if (name) await commit("classes", { labels: [name] }, words.added(name));
}

/** @param {string} old */
async function rename(old) {
  const name = await askName(words.renameTitle(old), old);
  if (!name || name === old) return;
  if (classLabels().includes(name)) await merge(old, name);
  else await commit("classes/move", { old, new: name }, words.renamed(old, name));
}

/** @type {(old: string, into?: string) => Promise<void>} */
async function merge(old, into = "") {
  const others = classLabels().filter((label) => label !== old);
  const target = select(
    others.map((label) => [label, label]),
    into,
    () => {},
  );
  target.required = true;
  const content = [h("p", "muted", words.mergeText), field(words.into, target)];
  if (await ask(words.mergeTitle(old), content, words.merge)) {
    await commit("classes/move", { old, new: target.value }, words.merged(old, target.value));
  }
}

/** @type {(label: string, documents: number) => Promise<void>} */
async function remove(label, documents) {
  const content = h("p", "muted", words.removeText(documents));
  if (await ask(words.removeTitle(label), content, words.remove, "danger")) {
    await commit("classes/move", { old: label, new: null }, words.removed(label));
  }
}

export function classes() {
  const addButton = button(t.label.newClass, add, "primary");
  if (!overview.classes.length) return empty("label", words.none, words.noneText, addButton);
  const sizes = new Map(overview.classes.map(({ label, documents }) => [label, documents]));
  const largest = Math.max(1, ...sizes.values());
  /** @param {string} label */
  const row = (label) => {
    const size = sizes.get(label) ?? 0;
    return h(
      "li",
      "",
      h("bdi", "grow name", label),
      bar(size / largest),
      h(
        "a",
        { class: "size", href: link("find", { in: "documents", only: label }) },
        t.documents(size),
      ),
      h(
        "div",
        "row",
        button(words.rename, () => rename(label), "quiet small"),
        sizes.size > 1 && button(words.merge, () => merge(label), "quiet small"),
        button(words.remove, () => remove(label, size), "quiet small"),
      ),
    );
  };
  const list = h("ul", "rows classes", classLabels().map(row));
  /** @type {HTMLInputElement} */
  const box = h("input", {
    type: "search",
    class: "grow",
    placeholder: words.filter,
    "aria-label": words.filter,
    input: () => fill(list, matching(classLabels(), box.value).map(row)),
  });
  return [h("div", "row", box, addButton), list];
}
