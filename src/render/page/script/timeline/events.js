// What etcd and the servers logged beside the requests: marks on the timeline, and their lines.

/** @import { Column, Interval, LoggedEvent } from "../types.js" */
/** @import { View } from "../state/view.js" */
/** @import { Scale } from "./scale.js" */
import { html, note, svg, table } from "../kit/dom.js";
import { counted, moment, number } from "../kit/format.js";
import { nameLink, shortened } from "../views/links.js";
import { citation } from "../views/tables.js";
import { freeLevel, lanePicture } from "./lanes.js";

const EVENT_ROWS = 4;
const EVENT_LANES = 8;
const MOST_LABELLED = 40;
const LABEL_LINES = 4;
const LINE_PX = 15;
const LETTER_PX = 6;
const MARK_PX = 2;

/** @type {Column[]} */
const EVENT_COLUMNS = [
  { title: "Time", kind: "figure" },
  { title: "Logged by", kind: "name" },
  { title: "Event", kind: "words" },
];

/**
 * @param {View} view
 * @param {Interval} range
 */
export function eventsIn({ events }, range) {
  return events.filter(({ start, end }) => start <= range.end && end >= range.start);
}

/**
 * Each source's events as a picture. Past a few sources, those with no lane of requests share one.
 * @param {LoggedEvent[]} events
 * @param {string[]} servers Those that have such a lane.
 * @param {Scale} scale
 */
export function eventPictures(events, servers, scale) {
  const others = new Set(events.map(({ source }) => source).filter((it) => !servers.includes(it)));
  const isPooled = (/** @type {string} */ source) =>
    others.size > EVENT_LANES && others.has(source);
  const lanes = Map.groupBy(events, ({ source }) => (isPooled(source) ? "Other logs" : source));
  const lines = events.length > MOST_LABELLED ? 0 : LABEL_LINES;
  return new Map(Array.from(lanes, ([source, its]) => [source, eventPicture(its, scale, lines)]));
}

/**
 * A stroke at its start, and a band for as long as it lasted.
 * @param {LoggedEvent} event
 * @param {Scale} scale
 * @param {number} line
 */
function eventMark({ start, end, words }, scale, line) {
  const box = { x: scale.x(start), y: line * LINE_PX + 2, height: LINE_PX - 2 };
  return svg(
    "g",
    {},
    svg("title", {}, words),
    svg("rect", { ...box, class: "lasting", width: scale.x(end) - box.x }),
    svg("rect", { ...box, class: "mark", width: MARK_PX }),
  );
}

/**
 * Of marks that would lie on one another, the first is drawn.
 * @param {LoggedEvent[]} events
 * @param {Scale} scale
 * @param {number} line
 */
function bareMarks(events, scale, line) {
  const marks = [];
  let covered = -Infinity;
  for (const event of events) {
    if (scale.x(event.end) < covered + 2 * MARK_PX) continue;
    covered = scale.x(event.end);
    marks.push(eventMark(event, scale, line));
  }
  return marks;
}

/**
 * Each mark with its words, on the first line that has room. The rest share one more line.
 * @param {LoggedEvent[]} events
 * @param {Scale} scale
 * @param {number} mostLines
 */
function eventPicture(events, scale, mostLines) {
  /** @type {number[]} */
  const takenUntil = [];
  const [shapes, unlabelled] = [
    /** @type {SVGElement[]} */ ([]),
    /** @type {LoggedEvent[]} */ ([]),
  ];
  for (const event of events) {
    const [x, width] = [scale.x(event.start), event.words.length * LETTER_PX + 3 * MARK_PX];
    const fitsAfter = x + width <= scale.width;
    const [left, right] = fitsAfter ? [x, x + width] : [x - width, x];
    const line = freeLevel(takenUntil, left);
    if (line >= mostLines || left < 0) {
      unlabelled.push(event);
      continue;
    }
    takenUntil[line] = Math.max(right, scale.x(event.end)) + 2 * MARK_PX;
    const place = fitsAfter ? { x: x + 3 * MARK_PX } : { x: x - 2 * MARK_PX, "text-anchor": "end" };
    const label = svg("text", { ...place, y: (line + 1) * LINE_PX - 3 }, event.words);
    shapes.push(eventMark(event, scale, line), label);
  }
  const lines = takenUntil.length + Number(unlabelled.length > 0);
  return lanePicture(scale, lines * LINE_PX, [
    ...shapes,
    ...bareMarks(unlabelled, scale, takenUntil.length),
  ]);
}

/**
 * @param {View} view
 * @param {LoggedEvent[]} events
 */
export function eventTable(view, events) {
  const { report, state } = view;
  if (events.length === 0) return [];
  const { shown, toggle } = shortened(state, "events", events, EVENT_ROWS);
  const rows = shown.map(({ start, source, words, count, line }) => [
    moment(start, report.clock),
    report.facets.server.names.includes(source) ? nameLink(view, "server", source) : source,
    html(
      "details",
      {},
      html("summary", {}, words, count > 1 && ` (${number(count)} times)`),
      citation(line),
    ),
  ]);
  const leftOut =
    report.eventsLeftOut > 0 &&
    note(
      `The page had no room for ${counted(report.eventsLeftOut, "event")} of the commonest kinds.`,
    );
  return [table(EVENT_COLUMNS, rows), toggle, leftOut];
}
