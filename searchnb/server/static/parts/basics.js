/** Small pieces that every screen uses. */

import { h } from "../core/dom.js";
import { t } from "../core/language.js";

/** @typedef {import("../core/dom.js").Child} Child */

/**
 * @param {Child} content
 * @param {(event: MouseEvent) => unknown} click
 * @param {string} look "primary", "quiet" or "danger", and perhaps "small".
 */
export const button = (content, click, look = "") =>
  h("button", { type: "button", class: `button ${look}`, click }, content);

/**
 * A link that looks like a button.
 * @param {string} text
 * @param {string} href
 */
export const linkButton = (text, href, look = "primary") =>
  h("a", { class: `button ${look}`, href }, text);

/**
 * @param {string} title
 * @param {string} [lead]
 */
export const heading = (title, lead) =>
  h("header", "heading", h("h1", "", title), lead && h("p", "muted", lead));

/**
 * @param {string} title
 * @param {string} note
 * @param {Child[]} content
 */
export const panel = (title, note, ...content) =>
  h("section", "panel", h("h2", "", title), note && h("p", "note", note), ...content);

/**
 * @param {string} name
 * @param {HTMLElement} control
 */
export const field = (name, control) => h("label", "field", h("span", "", name), control);

/**
 * @param {[value: string, text: string][]} options
 * @param {string} value
 * @param {(value: string) => unknown} onChange
 */
export function select(options, value, onChange) {
  const element = h(
    "select",
    {},
    options.map(([value, text]) => h("option", { value }, text)),
  );
  element.value = value;
  element.addEventListener("change", () => onChange(element.value));
  return element;
}

/**
 * Links of which one is the present one.
 * @param {[text: string, href: string, current: boolean][]} items
 */
export const tabs = (items) =>
  h(
    "div",
    "tabs",
    items.map(([text, href, current]) => h("a", { href, "aria-current": current && "true" }, text)),
  );

/** @param {string[]} labels */
export const chips = (labels) =>
  labels.length
    ? labels.map((label) => h("bdi", "chip", label))
    : [h("span", "chip none", t.noClass)];

/** @param {number} share From 0 to 1. */
export function bar(share) {
  const element = h("span", { class: "bar", "aria-hidden": "true" });
  element.style.setProperty("--share", String(share));
  return element;
}

/**
 * @param {string[]} names
 * @param {Child[][]} rows
 */
export function table(names, rows, look = "") {
  const head = names.map((name) => h("th", { scope: "col" }, name));
  const body = rows.map((cells) => h("tr", "", ...cells.map((cell) => h("td", "", cell))));
  return h(
    "div",
    "scroll",
    h("table", look, h("thead", "", h("tr", "", head)), h("tbody", "", body)),
  );
}
