// The selected requests, added up by each kind of name.

/** @import { Column, FacetKey } from "../types.js" */
/** @import { Tally } from "../data/facets.js" */
/** @import { View } from "../state/view.js" */
import { addRow } from "../data/facets.js";
import { byId, fill, html, note, table } from "../kit/dom.js";
import { number, rough } from "../kit/format.js";
import { nameLink, shortened } from "./links.js";

const RANKING_ROWS = 5;

/** @type {{ key: FacetKey, title: string, rest: string }[]} `rest` stands for the requests with no such name. */
const RANKINGS = [
  { key: "cause", title: "Time spent in", rest: "" },
  { key: "status", title: "Status", rest: "not logged" },
  { key: "server", title: "Server", rest: "not logged" },
  { key: "webhook", title: "Webhook", rest: "none logged" },
  { key: "client", title: "Client", rest: "not logged" },
  { key: "user", title: "User", rest: "not logged" },
  { key: "resource", title: "Resource", rest: "none" },
  { key: "namespace", title: "Namespace", rest: "none" },
];

/** @param {View} view */
export function drawBreakdown(view) {
  const tables = RANKINGS.map((each) => rankingTable(view, each)).filter(Boolean);
  fill(byId("rankings"), ...tables, tables.length === 0 && note("There is nothing to add up."));
}

/**
 * @param {View} view
 * @param {(typeof RANKINGS)[number]} kind
 */
function rankingTable(view, { key, title, rest }) {
  const { requests, facets } = view.report;
  const tallies = facets[key].rank(view.rows);
  if (tallies.length === 0) return undefined;
  const { shown, toggle } = shortened(view.state, key, tallies, RANKING_ROWS);
  const whole = tallies.reduce((sum, { total }) => sum + total, 0);
  /** @type {Column[]} */
  const columns = [
    { title, kind: "name" },
    { title: "Requests", kind: "figure" },
    { title: "Failed", kind: "figure" },
    { title: "Time", kind: "figure" },
  ];
  const figures = (/** @type {Tally} */ { count, failed, total }) => [
    number(count),
    failed > 0 && html("span", { class: "failed" }, number(failed)),
    total > 0 ? rough(total) : "",
  ];
  const rows = shown.map((tally) => [
    [
      nameLink(view, key, tally.name, { reveals: "requests" }),
      shareBar(whole && tally.total / whole, key === "cause" ? tally.name : undefined),
    ],
    ...figures(tally),
  ]);
  const nameless = { name: rest, count: 0, failed: 0, total: 0 };
  for (const row of view.rows) if (!facets[key].has(row)) addRow(nameless, requests, row, 0);
  if (nameless.count > 0)
    rows.push([[html("span", { class: "aside" }, rest)], ...figures(nameless)]);
  return html("div", { class: "ranking", "data-facet": key }, table(columns, rows), toggle);
}

/**
 * @param {number} share Of the table's time.
 * @param {string | undefined} cause
 */
function shareBar(share, cause) {
  const title = `${Math.round(100 * share)}% of the time`;
  return html("span", { class: "share", "data-cause": cause, title, style: `--share: ${share}` });
}
