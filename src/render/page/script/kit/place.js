// Keeps the reader's place while the page is drawn again under them.

import { byId } from "./dom.js";

/**
 * Whatever has the focus keeps it, and what the reader looks at stays where it is on the screen.
 * @param {() => void} redraw
 */
export function keepingPlace(redraw) {
  const focused = document.activeElement;
  const home = focused?.closest("section, dialog");
  const anchor = watchedSection(home);
  const top = anchor?.getBoundingClientRect().top ?? 0;
  redraw();
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - top);

  if (!focused || focused.isConnected || !home) return;
  const key = CSS.escape(focused.getAttribute("data-key") ?? "");
  const successor = home.querySelector(`[data-key="${key}"]`) ?? home;
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
}

/**
 * The one with the focus if it is in sight, and else the one in the middle of a scrolled screen.
 * @param {Element | null | undefined} home
 */
function watchedSection(home) {
  const inSight = [...document.querySelectorAll("section:not(#selection)")].filter((section) => {
    const { top, bottom } = section.getBoundingClientRect();
    return bottom > Math.max(top, 0) && top < innerHeight;
  });
  if (home && inSight.includes(home)) return home;
  if (scrollY === 0) return undefined;
  return inSight.find((section) => section.getBoundingClientRect().bottom > innerHeight / 2);
}

/**
 * Scrolls to a section, unless its start is well within sight already.
 * @param {string | null} id
 */
export function reveal(id) {
  if (!id) return;
  const { top } = byId(id).getBoundingClientRect();
  if (top < byId("selection").offsetHeight || top > innerHeight / 2) byId(id).scrollIntoView();
}
