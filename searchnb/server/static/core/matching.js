/** Finds classes by part of their name, or by the initials of its pinyin: "ty" finds 体育. */

const pinyin = new Intl.Collator("zh-u-co-pinyin");
const INITIALS = "abcdefghjklmnopqrstwxyz";
const FIRST_WITH_INITIAL = [..."吖八嚓咑妸发旮哈丌咔垃呣拏喔妑七呥仨他屲夕丫帀"];

/** @param {string} character */
function initial(character) {
  if (!/\p{Script=Han}/u.test(character)) return character;
  const place = FIRST_WITH_INITIAL.findLastIndex((first) => pinyin.compare(first, character) <= 0);
  return INITIALS[place] ?? character;
}

/** @param {string} text */
const plain = (text) =>
  text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s_-]+/g, " ")
    .trim();

/**
 * The labels that match: the one that was typed in full first, the others in their given order.
 * @param {string[]} labels
 * @param {string} typed
 */
export function matching(labels, typed) {
  const wanted = plain(typed);
  if (!wanted) return labels;
  const words = wanted.split(" ");
  /** @param {string} label */
  const closeness = (label) => {
    const name = plain(label);
    if (name === wanted) return label === typed ? 4 : 3;
    if (words.every((word) => name.includes(word))) return 2;
    return [...name].map(initial).join("").includes(wanted) ? 1 : 0;
  };
  return labels
    .map((label) => ({ label, closeness: closeness(label) }))
    .filter((match) => match.closeness)
    .sort((a, b) => b.closeness - a.closeness)
    .map((match) => match.label);
}
