/** What surrounds every screen: the navigation, and how far the work has come. */

import { fill, h } from "../core/dom.js";
import { number, percent, switchLanguage, t } from "../core/language.js";
import { link } from "../core/router.js";
import { changes, overview } from "../core/state.js";
import { bar, button } from "./basics.js";
import { icon } from "./icons.js";
import { toasts } from "./toast.js";

/** @typedef {keyof typeof t.screens} ScreenName */

function summary() {
  const { pool, estimate, documents } = overview;
  return [
    h(
      "div",
      "tally",
      h("span", "muted", t.shell.labelled),
      pool.texts
        ? h("strong", "", number(pool.labelled), h("small", "", ` / ${number(pool.texts)}`))
        : h("strong", "", number(documents)),
      pool.texts > 0 && bar(pool.labelled / pool.texts),
    ),
    estimate &&
      h(
        "a",
        { class: "tally estimate", href: link("measure") },
        h("span", "muted", t.shell.accuracy),
        h("strong", "", t.range(percent(estimate.low), percent(estimate.high))),
      ),
  ];
}

/**
 * Put the shell on the page. Returns the function that opens a screen in it.
 * @param {ScreenName[]} screens
 */
export function mountShell(screens) {
  const links = screens.map((screen) =>
    h("a", { href: link(screen) }, icon(screen), h("span", "", t.screens[screen])),
  );
  const [name, tallies] = [h("bdi", "muted"), h("div", "tallies")];
  const main = h("main", { tabindex: -1 });
  const logo = h("img", { src: "static/icon.svg", alt: "", width: 28, height: 28 });
  document.body.append(
    h(
      "aside",
      "side",
      h("div", "brand", logo, h("div", "", h("strong", "", "searchnb"), name)),
      h("nav", "", links),
      tallies,
      button(t.shell.otherLanguage, switchLanguage, "quiet small language"),
    ),
    main,
    toasts,
  );
  changes.addEventListener("change", () => {
    name.textContent = overview.name;
    fill(tallies, summary());
  });

  /** @param {ScreenName} screen */
  return (screen) => {
    links.forEach((element, position) => {
      element.ariaCurrent = screens[position] === screen ? "page" : null;
    });
    document.title = `${t.screens[screen]} · searchnb`;
    const root = h("div", `screen ${screen}-screen`);
    fill(main, root);
    main.focus({ preventScroll: true });
    return root;
  };
}
