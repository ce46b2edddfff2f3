// Every change is a change of address, so links, Back and reload need nothing more.

/** @import { State } from "./address.js" */
/** @import { Report } from "../data/report.js" */
import { reveal } from "../kit/place.js";
import { addressOf, parseAddress } from "./address.js";

/** @type {(state: State) => void} */
let onArrival = () => {};

/**
 * Calls `show` with the state in the address, at once and whenever it changes.
 * @param {Report} report
 * @param {(state: State) => void} show
 */
export function followAddress(report, show) {
  onArrival = show;
  addEventListener("popstate", () => show(parseAddress(location.hash, report)));
  addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("a[href^='#']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    // Left to itself, the browser would scroll to the top for an empty fragment.
    event.preventDefault();
    go(parseAddress(link.getAttribute("href") ?? "", report));
    reveal(link.getAttribute("data-reveals"));
  });
  show(parseAddress(location.hash, report));
}

/**
 * @param {State} state
 * @param {string} [gesture] A run of one gesture, such as typing, is one step for Back.
 */
export function go(state, gesture) {
  const address = new URL(location.href);
  address.hash = addressOf(state);
  const continues = gesture !== undefined && gesture === history.state;
  if (continues || address.hash === location.hash) history.replaceState(gesture, "", address);
  else history.pushState(gesture, "", address);
  onArrival(state);
}
