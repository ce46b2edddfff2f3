// The bar that stays in sight: what is selected, and by which filters.

/** @import { Requests } from "../data/requests.js" */
/** @import { State } from "../state/address.js" */
/** @import { View } from "../state/view.js" */
import { FACET_KEYS } from "../data/facets.js";
import { rowsWhere } from "../data/requests.js";
import { byId, fill, html } from "../kit/dom.js";
import { counted, number, period } from "../kit/format.js";
import { EVERYTHING, filtered, withName } from "../state/address.js";
import { facetWords, link } from "./links.js";

/** @param {View} view */
export function drawSelection(view) {
  const chips = filterChips(view);
  fill(byId("count"), ...selectionWords(view, chips.length > 0));
  fill(
    byId("chips"),
    ...chips,
    chips.length > 1 &&
      link({ ...EVERYTHING, order: view.state.order }, { id: "clear" }, "Clear all"),
  );
}

/**
 * @param {Requests} requests
 * @param {Uint32Array} rows
 */
function apiRequests(requests, rows) {
  return rowsWhere(rows, (row) => !requests.isBackground(row)).length;
}

/**
 * @param {View} view
 * @param {boolean} isFiltered
 */
function selectionWords({ report: { requests }, rows }, isFiltered) {
  const [selected, all] = [apiRequests(requests, rows), apiRequests(requests, requests.all)];
  const background = rows.length - selected;
  return [
    html(
      "b",
      {},
      isFiltered ? `${number(selected)} of ${counted(all, "request")}` : counted(all, "request"),
    ),
    background > 0 && ` and ${counted(background, "background call")}`,
  ];
}

/** @param {View} view */
function filterChips({ report, state, incident }) {
  /** @type {(label: string, value: string | undefined, without: State) => HTMLElement[]} */
  const chip = (label, value, without) => {
    const attributes = { class: "chip", "data-key": label, title: "Remove this filter" };
    const cross = html("span", { class: "cross", "aria-hidden": "true" }, "×");
    return value
      ? [link(without, attributes, html("span", {}, html("i", {}, label), " ", value), cross)]
      : [];
  };
  return [
    ...chip(
      "incident",
      incident && String(state.incident),
      filtered(state, { incident: undefined }),
    ),
    ...chip(
      "time",
      state.range && period(state.range, report.clock),
      filtered(state, { range: undefined }),
    ),
    ...FACET_KEYS.flatMap((key) => {
      const name = state.names[key];
      const label = name && report.requests.label(key, name);
      return chip(facetWords(key), label, withName(state, key, undefined));
    }),
    ...chip("only", state.only, filtered(state, { only: undefined })),
    ...chip("audit-id", state.id, filtered(state, { id: undefined })),
  ];
}
