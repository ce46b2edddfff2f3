// Links to other states. They are real links, so they open in a new tab and can be copied.

/** @import { FacetKey } from "../types.js" */
/** @import { Attributes, Child } from "../kit/dom.js" */
/** @import { State } from "../state/address.js" */
/** @import { View } from "../state/view.js" */
import { breakable, html, note, swatch } from "../kit/dom.js";
import { number } from "../kit/format.js";
import { addressOf, closed, withName } from "../state/address.js";

const EXPANDED_ROWS = 1000;

/**
 * @param {State} state
 * @param {Attributes} attributes With a `data-key`, it keeps the focus when it is drawn again.
 * @param {Child[]} children
 */
export function link(state, attributes, ...children) {
  return html("a", { href: addressOf(state), ...attributes }, ...children);
}

/**
 * A name that filters the page by itself or, if it already does, stops doing so.
 * @param {View} view
 * @param {FacetKey} key
 * @param {string} name
 * @param {{ reveals?: string, text?: string }} [more] The section that it scrolls to, and other words for it.
 */
export function nameLink({ report, state }, key, name, { reveals, text } = {}) {
  if (!name) return undefined;
  const [isActive, label] = [state.names[key] === name, report.requests.label(key, name)];
  const attributes = {
    class: "filter",
    "data-key": `${key}=${name}`,
    "data-reveals": isActive ? undefined : reveals,
    "aria-current": isActive ? "true" : undefined,
    title: isActive ? "Remove this filter" : `Show only ${facetWords(key)} ${label}`,
  };
  const next = withName(state, key, isActive ? undefined : name);
  return link(next, attributes, key === "cause" && swatch(name), ...breakable(text ?? label));
}

/**
 * A name that no request has is no link, since it would select nothing.
 * @param {View} view
 * @param {FacetKey | null} key
 * @param {string} name
 */
export function requestsLink(view, key, name) {
  const isFilter = key && view.report.facets[key].names.includes(name);
  return isFilter ? nameLink(view, key, name, { reveals: "requests" }) : name;
}

/** @param {FacetKey} key */
export function facetWords(key) {
  return key === "cause" ? "time spent in" : key;
}

/**
 * The first few items, or many if the reader has asked, and the link that changes which.
 * @template T
 * @param {State} state
 * @param {string} name Of the table, in the address.
 * @param {T[]} items
 * @param {number} few
 */
export function shortened(state, name, items, few) {
  if (items.length <= few + 1) return { shown: items, toggle: undefined };
  const others = state.expanded.filter((other) => other !== name);
  const isExpanded = others.length < state.expanded.length;
  const next = { ...closed(state), expanded: isExpanded ? others : [...others, name] };
  const label = isExpanded
    ? "Show fewer"
    : `Show ${number(Math.min(items.length, EXPANDED_ROWS) - few)} more`;
  const shown = items.slice(0, isExpanded ? EXPANDED_ROWS : few);
  const hidden = isExpanded ? items.length - shown.length : 0;
  const remark = hidden > 0 && ` Filter or zoom in to see the other ${number(hidden)}.`;
  return { shown, toggle: note(link(next, { "data-key": `expand=${name}` }, label), remark) };
}
