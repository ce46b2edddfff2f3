// The timeline: incidents, a lane for each server, events and the axis.

/** @import { Clock, Interval } from "../types.js" */
/** @import { Child } from "../kit/dom.js" */
/** @import { View } from "../state/view.js" */
import { rowsWhere } from "../data/requests.js";
import { byId, fill, html } from "../kit/dom.js";
import { counted, number, period } from "../kit/format.js";
import { ranksIn } from "../state/view.js";
import { choosing } from "../views/incidents.js";
import { link, nameLink } from "../views/links.js";
import { eventPictures, eventTable, eventsIn } from "./events.js";
import { asBars, asColumns } from "./lanes.js";
import { Scale, clamp, shownRange } from "./scale.js";
import { ticksOf } from "./ticks.js";

const SERVER_LANES = 8;
const BADGE_PX = 28;
const MOST_BANDS = 100;
/** A page in a hidden frame has no width. It is drawn again when it gets one. */
const LEAST_PLOT_PX = 100;

/** @param {View} view */
export function scaleOf(view) {
  return new Scale(shownRange(view), view.busy, Math.max(byId("plot").clientWidth, LEAST_PLOT_PX));
}

/** @param {View} view */
export function drawTimeline(view) {
  const { requests, clock, busy } = view.report;
  byId("timeline").hidden = busy.length === 0;
  const [range, scale] = [shownRange(view), scaleOf(view)];
  const events = eventsIn(view, range);
  const drawn = rowsWhere(
    view.matches,
    (row) => requests.starts[row] <= range.end && requests.end(row) >= range.start,
  );
  const lanes = serverLanes(view, drawn);
  const rows = lanes.map((each) => each.rows);
  const names = lanes.map((each) => each.name);
  const marks = eventPictures(events, names, scale);
  const bars = asBars(requests, rows, scale, view.state.incident);
  const { pictures, peak } = bars ? { pictures: bars, peak: 0 } : asColumns(requests, rows, scale);

  const hasFailures = drawn.some(
    (row) => requests.hasFailed(row) && requests.end(row) <= range.end,
  );

  fill(byId("range"), period(range, clock));
  fill(
    byId("plot"),
    ...cutMarks(scale),
    incidentBands(view, range, scale),
    ...lanes.map(({ name, isServer }, index) =>
      lane(isServer ? nameLink(view, "server", name) : name, pictures[index], marks.get(name)),
    ),
    ...[...marks.keys()]
      .sort()
      .map((source) => !names.includes(source) && lane(source, marks.get(source))),
    timeAxis(scale, clock),
  );
  fill(
    byId("legend"),
    lanes.length > 0 && html("span", { class: "note" }, "Time spent in:"),
    ...causesOf(view, drawn).map((cause) => nameLink(view, "cause", cause)),
    html(
      "span",
      { class: "note" },
      lanes.length > 0 &&
        (bars
          ? "Each bar is a request."
          : `Each column counts the requests that ran then, up to ${number(peak)}.`),
      hasFailures && " Red marks a failure.",
      bars &&
        view.incident &&
        view.matches.length > view.rows.length &&
        " Pale bars are not of this incident.",
      scale.pieces.length > 1 && " Hatching stands for quiet time that was cut out.",
    ),
  );
  fill(byId("events"), ...eventTable(view, events));
}

/**
 * @param {Child} name
 * @param {Child[]} pictures
 */
function lane(name, ...pictures) {
  return html(
    "div",
    { class: "lane" },
    html("div", { class: "lane-name" }, name),
    html("div", {}, ...pictures),
  );
}

/**
 * @param {View} view
 * @param {Uint32Array} rows
 */
function causesOf({ report }, rows) {
  const { names, codes } = report.requests.columns.names.cause;
  return names.filter((_, code) => rows.some((row) => codes[row] === code));
}

/**
 * The servers with the most requests get a lane each, in the order of their names.
 * @param {View} view
 * @param {Uint32Array} rows
 */
function serverLanes({ report }, rows) {
  const { names, codes } = report.requests.columns.names.server;
  const busiest = report.facets.server.rank(rows).sort((a, b) => b.count - a.count);
  const named = busiest
    .slice(0, SERVER_LANES)
    .map(({ name }) => name)
    .sort();
  const laneByCode = names.map((name) => named.indexOf(name));
  const rowsOf = (/** @type {number} */ index) =>
    rowsWhere(rows, (row) => laneByCode[codes[row]] === index);
  const others = busiest.length - named.length;
  const rest =
    others > 0
      ? counted(others, "other server")
      : named.length > 0
        ? "Server not known"
        : "Requests";
  return [
    ...named.map((name, index) => ({ name, isServer: true, rows: rowsOf(index) })),
    { name: rest, isServer: false, rows: rowsOf(-1) },
  ].filter((each) => each.rows.length > 0);
}

/**
 * Each incident shades its time. The worst get their numbers, as far as there is room.
 * @param {View} view
 * @param {Interval} range
 * @param {Scale} scale
 */
function incidentBands(view, range, scale) {
  const { report, state } = view;
  const ranks = ranksIn(view, range).slice(0, MOST_BANDS);
  const shown = ranks.map((rank) => ({ ...report.incidents[rank - 1], rank }));
  const strip = html("div", { class: "bands" });
  /** @type {number[]} */
  const taken = [];
  for (const { start, end, headline, rank } of shown) {
    const [left, right] = [scale.x(start), scale.x(end)];
    strip.append(html("span", { class: "band", style: across(scale, left, right) }));
    const x = clamp((left + right) / 2, BADGE_PX / 2, scale.width - BADGE_PX / 2);
    if (taken.some((other) => Math.abs(other - x) < BADGE_PX)) continue;
    taken.push(x);
    const name = `Incident ${rank}: ${headline}`;
    const attributes = {
      class: "rank",
      style: across(scale, x),
      title: name,
      "aria-label": name,
      "data-key": rank,
    };
    strip.append(link(choosing(state, rank), attributes, number(rank)));
  }
  return shown.length > 0 && strip;
}

/** @param {Scale} scale */
function cutMarks(scale) {
  const { pieces } = scale;
  return pieces
    .slice(1)
    .map(({ left }, index) =>
      html("span", { class: "cut", style: across(scale, pieces[index].right, left) }),
    );
}

/**
 * @param {Scale} scale
 * @param {Clock} clock
 */
function timeAxis(scale, clock) {
  const ticks = scale.pieces.flatMap((piece) => ticksOf(piece, clock));
  const labels = ticks.map(({ x, upper, lower }) =>
    html("span", { style: across(scale, x) }, upper, html("br"), lower),
  );
  return html("div", { class: "axis", "aria-hidden": "true" }, ...labels);
}

/**
 * A style that places an element. It is in shares of the width, which differs on paper.
 * @param {Scale} scale
 * @param {number} left
 * @param {number} right
 */
function across({ width }, left, right = left) {
  return `--from: ${left / width}; --to: ${right / width}`;
}
