/** Reads key presses so that shortcuts work in any layout and under an input method. */

/**
 * Whether the key belongs to an input method that is composing. Safari ends the composition
 * before it reports the Enter that confirms it, and only the code 229 gives that away.
 * @param {KeyboardEvent} event
 */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

/** @param {KeyboardEvent} event */
export const isTyping = ({ target }) =>
  target instanceof Element && target.matches("textarea, select, input:not([type=checkbox])");

/**
 * The key as a shortcut, such as "3", "s", "/" or "Enter". An input method reports "Process" or a
 * full-width character, and some layouts put symbols on the digits: then its place decides.
 * @param {KeyboardEvent} event
 */
export function shortcut({ key, code }) {
  if (code.startsWith("Digit") && key !== "/") return code.slice(5);
  if (/^[ -~]$/.test(key)) return key.toLowerCase();
  if (key.length > 1 && key !== "Process" && key !== "Unidentified") return key;
  return { Slash: "/", Space: " " }[code] ?? code.replace(/^Key(.)$/, (_, c) => c.toLowerCase());
}
