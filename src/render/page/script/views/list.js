// The selected requests, a page at a time.

/** @import { Column } from "../types.js" */
/** @import { State } from "../state/address.js" */
/** @import { View } from "../state/view.js" */
import { rowsWhere } from "../data/requests.js";
import { byId, fill, html, note, table } from "../kit/dom.js";
import { duration, moment, number } from "../kit/format.js";
import { EVERYTHING, filtered } from "../state/address.js";
import { opening } from "../state/view.js";
import { link, nameLink } from "./links.js";

export const PAGE_ROWS = 30;

/** @type {Column[]} */
const LIST_COLUMNS = [
  { title: "Took", kind: "figure" },
  { title: "Request", kind: "name" },
  { title: "Time spent in", kind: "words" },
  { title: "Client", kind: "name" },
  { title: "Started", kind: "name" },
];

/** @param {View} view */
export function drawList(view) {
  const { state, listed } = view;
  const pages = Math.ceil(listed.length / PAGE_ROWS);
  const page = Math.min(state.page ?? 1, pages);
  const rows = Array.from(listed.subarray((page - 1) * PAGE_ROWS, page * PAGE_ROWS));
  fill(
    byId("list-tools"),
    switchLink("Slowest first", !state.order, filtered(state, { order: undefined })),
    switchLink("Earliest first", state.order === "time", filtered(state, { order: "time" })),
    switchLink(
      "Only failed",
      state.only === "failed",
      filtered(state, { only: state.only ? undefined : "failed" }),
    ),
  );
  fill(byId("figures"), rows.length > 0 && listFigures(view));
  fill(
    byId("list"),
    rows.length > 0
      ? table(
          LIST_COLUMNS,
          rows.map((row) => listCells(view, row)),
        )
      : emptyList(view),
    pages > 1 && pager(view, page, pages),
  );
}

/**
 * @param {string} label
 * @param {boolean} isOn
 * @param {State} next
 */
function switchLink(label, isOn, next) {
  return link(
    next,
    { class: "button", "data-key": label, "aria-current": isOn ? "true" : undefined },
    label,
  );
}

/**
 * Ranks are taken as `diagnose` takes them.
 * @param {View} view
 */
function listFigures({ report: { requests }, slowestFirst }) {
  const rows = rowsWhere(slowestFirst, (row) => !requests.isBackground(row));
  if (rows.length === 0) return undefined;
  const [median, p90, p99, longest] = [50, 90, 99, 100].map((percent) =>
    duration(requests.lengths[rows[Math.floor((rows.length * (100 - percent)) / 100)]]),
  );
  const times = `These are the slow and failed requests. Their median is ${median}, p90 ${p90}, p99 ${p99}, and the longest ${longest}.`;
  // A request with no status may have failed unseen, so no failure is not worded as none.
  const failed = rowsWhere(rows, (row) => requests.hasFailed(row)).length;
  if (failed === 0) return times;
  const isExact = rows.every((row) => requests.name("status", row));
  return `${times} ${isExact ? "" : "At least "}${number(failed)} failed.`;
}

/**
 * @param {View} view
 * @param {number} row
 */
function listCells(view, row) {
  const { report } = view;
  const { requests } = report;
  const name = (/** @type {Parameters<typeof requests.name>[0]} */ key) =>
    nameLink(view, key, requests.name(key, row));
  const aside = (/** @type {Node | string | undefined} */ child) =>
    html("div", { class: "aside" }, child);
  const hasServers = report.facets.server.names.filter(Boolean).length > 1;
  const status = requests.name("status", row);
  const outcome =
    nameLink(view, "status", status, { text: status }) ??
    (requests.hasFailed(row) ? "failed" : undefined);
  return [
    duration(requests.lengths[row]),
    [
      link(opening(view, row), { class: "open", "data-key": `row=${row}` }, requests.title(row)),
      html(
        "div",
        { class: "aside id" },
        requests.isBackground(row) ? "background call" : requests.auditIds[row],
      ),
    ],
    [
      name("cause"),
      html("div", { class: requests.hasFailed(row) ? "aside failed" : "aside" }, outcome),
    ],
    [name("client"), aside(name("user"))],
    [
      html("time", {}, moment(requests.starts[row], report.clock)),
      hasServers && aside(name("server")),
    ],
  ];
}

/** @param {View} view */
function emptyList({ incident, isNarrowed }) {
  if (!isNarrowed) return note(`This page has no request${incident ? " in this incident" : ""}.`);
  return note(
    "No request on this page meets all of the filters. ",
    link(EVERYTHING, {}, "Clear them"),
  );
}

/**
 * @param {View} view
 * @param {number} page
 * @param {number} pages
 */
function pager({ state, listed }, page, pages) {
  const turn = (/** @type {number} */ to, /** @type {string} */ label) =>
    to >= 1 &&
    to <= pages &&
    link(
      filtered(state, { page: to }),
      { class: "button", "data-key": label, "data-reveals": "requests" },
      label,
    );
  const [first, last] = [(page - 1) * PAGE_ROWS + 1, Math.min(page * PAGE_ROWS, listed.length)];
  return html(
    "div",
    { class: "tools pager" },
    note(`${number(first)} to ${number(last)} of ${number(listed.length)}`),
    turn(page - 1, "Previous page"),
    turn(page + 1, "Next page"),
  );
}
