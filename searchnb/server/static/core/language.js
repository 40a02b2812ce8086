/** The page's words and number formats: the browser's language, unless the user chose the other. */

import { en } from "../words/en.js";
import { zh } from "../words/zh.js";

const wanted = [localStorage.getItem("language") ?? "", ...navigator.languages];
const isChinese = wanted.find((tag) => /^(zh|en)\b/.test(tag))?.startsWith("zh") ?? false;

export const language = isChinese ? "zh-CN" : "en";
export const t = isChinese ? zh : en;

export function switchLanguage() {
  localStorage.setItem("language", isChinese ? "en" : "zh");
  location.reload();
}

export const number = new Intl.NumberFormat(language).format;
export const percent = new Intl.NumberFormat(language, { style: "percent" }).format;

/**
 * A probability. It is never rounded to a certainty.
 * @param {number} value
 */
export const chance = (value) => (value > 0.99 ? ">99%" : value < 0.01 ? "<1%" : percent(value));

const times = new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "short" });

/** @param {string} iso */
export const time = (iso) => times.format(new Date(iso));

/** @param {string[]} labels */
export const labelsText = (labels) => labels.join(t.comma) || t.noClass;
