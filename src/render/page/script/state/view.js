// What a state selects from the report. Every part of the page is drawn from one of these.

/** @import { Report } from "../data/report.js" */
/** @import { State } from "./address.js" */
import { FACET_KEYS } from "../data/facets.js";
import { busyStretches } from "../data/report.js";
import { rowsWhere } from "../data/requests.js";
import { closed } from "./address.js";

/** @typedef {ReturnType<typeof viewOf>} View */

/**
 * @param {Report} report
 * @param {State} asked
 */
export function viewOf(report, asked) {
  const { requests } = report;
  const incident = asked.incident ? report.incidents[asked.incident - 1] : undefined;
  const state = incident ? asked : { ...asked, incident: undefined };
  const tests = rowTests(report, state);

  const { range } = state;
  const atAnyTime = tests.reduce((rows, test) => rowsWhere(rows, test), requests.all);
  const matches = range
    ? rowsWhere(
        atAnyTime,
        (row) => requests.starts[row] <= range.end && requests.end(row) >= range.start,
      )
    : atAnyTime;
  const rows = incident
    ? rowsWhere(matches, (row) => requests.incident(row) === state.incident)
    : matches;

  const matchesByIncident = new Uint32Array(report.incidents.length + 1);
  matches.forEach((row) => (matchesByIncident[requests.incident(row)] += 1));
  const isSelected = new Uint8Array(requests.count);
  rows.forEach((row) => (isSelected[row] = 1));
  const slowestFirst = rowsWhere(requests.slowestFirst, (row) => isSelected[row] === 1);
  const { server } = state.names;
  const events = server ? report.events.filter(({ source }) => source === server) : report.events;
  const ranks = report.incidents.map((_, index) => index + 1);
  const withMatches = new Set(Array.from(atAnyTime, (row) => requests.incident(row)));
  const ranksAtAnyTime = ranks.filter(
    (rank) => withMatches.has(rank) || needsNoRequest(report.incidents[rank - 1], state),
  );
  const ofItsServer = () => {
    const rows = rowsWhere(requests.all, report.facets.server.matcher(server ?? ""));
    const incidents = report.incidents.filter(({ servers }) => servers.includes(server ?? ""));
    return busyStretches(requests, rows, [...incidents, ...events]);
  };
  return {
    report,
    state,
    incident,
    /** The incidents that meet every filter but the range and the choice of one. */
    ranksAtAnyTime,
    events,
    /** The stretches of time that the timeline is for. */
    busy: server ? ofItsServer() : report.busy,
    /** Those of other incidents too, which the timeline shows around the chosen one. */
    matches,
    /** The earliest first. */
    rows,
    slowestFirst,
    /** In the list's order. */
    listed: state.order === "time" ? rows : slowestFirst,
    /** Whether anything but the choice of an incident leaves rows out. */
    isNarrowed: tests.length > 0 || range !== undefined,
    /** By the incident's number: its rows that meet those other filters. */
    matchesByIncident,
  };
}

/**
 * An incident may have no request, as when a server is down. A filter on that server still shows it.
 * @param {import("../types.js").Incident} incident
 * @param {State} state
 */
function needsNoRequest({ servers }, { only, id, names: { server, ...others } }) {
  const asksForRequests = only || id || Object.values(others).some(Boolean);
  return !asksForRequests && (!server || servers.includes(server));
}

/**
 * The numbers of the incidents that meet the filters, and lie in this time.
 * @param {View} view
 * @param {import("../types.js").Interval | undefined} range
 */
export function ranksIn({ report, ranksAtAnyTime }, range) {
  return ranksAtAnyTime.filter((rank) => {
    const { start, end } = report.incidents[rank - 1];
    return !range || (start <= range.end && end >= range.start);
  });
}

/**
 * @param {Report} report
 * @param {State} state
 */
function rowTests({ requests, facets, ids }, { names, only, id }) {
  /** @type {((row: number) => boolean)[]} */
  const tests = [];
  for (const key of FACET_KEYS) {
    if (names[key]) tests.push(facets[key].matcher(names[key]));
  }
  if (only) tests.push((row) => requests.hasFailed(row));
  if (id) {
    const found = new Set(ids.find(id));
    tests.push((row) => found.has(row));
  }
  return tests;
}

/**
 * The rows that the address asks to open. A client may use one id for many requests.
 * @param {View} view
 */
export function askedRows({ report, state }) {
  if (state.row) return state.row <= report.requests.count ? [state.row - 1] : [];
  if (!state.request) return [];
  const rows = report.ids.find(state.request);
  const exact = rows.filter((row) => report.requests.auditIds[row] === state.request);
  return exact.length > 0 ? exact : rows;
}

/**
 * The state with this row open.
 * @param {View} view
 * @param {number} row
 * @returns {State}
 */
export function opening({ report, state }, row) {
  const id = report.requests.auditIds[row];
  return { ...closed(state), ...(report.ids.isUnique(id) ? { request: id } : { row: row + 1 }) };
}
