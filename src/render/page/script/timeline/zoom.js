// Changes the range of time, by buttons and by dragging.

/** @import { Interval } from "../types.js" */
/** @import { View } from "../state/view.js" */
import { byId } from "../kit/dom.js";
import { filtered } from "../state/address.js";
import { go } from "../state/history.js";
import { opening } from "../state/view.js";
import { clamp, padded, shownRange, wholeRange } from "./scale.js";
import { scaleOf } from "./timeline.js";

const SHORTEST_RANGE_MS = 20;
/** A pointer that moves less has clicked. */
const DRAG_PX = 5;

/**
 * @param {View} view
 * @param {Interval} range It is kept within the report's time.
 * @param {string} [gesture]
 */
function showRange({ busy, state, incident }, range, gesture) {
  const whole = wholeRange(busy);
  const length = clamp(range.end - range.start, SHORTEST_RANGE_MS, whole.end - whole.start);
  const start = Math.round(clamp(range.start, whole.start, whole.end - length));
  // With no range, a chosen incident would fill the picture again.
  const isWhole = length >= whole.end - whole.start && !incident;
  go(
    filtered(state, { range: isWhole ? undefined : { start, end: Math.round(start + length) } }),
    gesture,
  );
}

/**
 * The part of the range from the first thing that happened in it to the last. Between the logs of
 * different weeks, a pixel more would add weeks of nothing.
 * @param {View} view
 * @param {Interval} range
 */
function withoutQuietEnds({ busy }, range) {
  const touched = busy.filter(({ start, end }) => start <= range.end && end >= range.start);
  if (touched.length === 0) return undefined;
  const { start, end } = wholeRange(touched);
  return { start: Math.max(start, range.start), end: Math.min(end, range.end) };
}

/**
 * The nearest busy stretch that lies wholly on that side of the range.
 * @param {View} view
 * @param {Interval} range
 * @param {1 | -1} direction
 */
function beyond({ busy }, range, direction) {
  const next =
    direction > 0
      ? busy.find(({ start }) => start > range.end)
      : busy.findLast(({ end }) => end < range.start);
  return next && padded(next, 0.02);
}

/**
 * The range or, if no request ran in it, one as long around the nearest that did.
 * @param {View} view
 * @param {Interval} range
 */
function withARequest({ report: { requests }, matches }, range) {
  if (matches.length === 0) return range;
  const distance = (/** @type {number} */ row) =>
    Math.max(requests.starts[row] - range.end, range.start - requests.end(row));
  const nearest = matches.reduce((best, row) => (distance(row) < distance(best) ? row : best));
  const [middle, half] = [requests.starts[nearest], (range.end - range.start) / 2];
  return distance(nearest) <= 0 ? range : { start: middle - half, end: middle + half };
}

/**
 * Shows the middle half of the picture or, where quiet time has been cut, the pieces that are there.
 * @param {View} view
 */
export function zoomIn(view) {
  const scale = scaleOf(view);
  const { pieces, width } = scale;
  const middle = withARequest(view, {
    start: scale.time(0.25 * width),
    end: scale.time(0.75 * width),
  });
  const dropped = Math.max(Math.floor(pieces.length / 4), 1);
  const kept = pieces.slice(pieces.length > 2 ? dropped : 0, -dropped);
  const range = kept.length > 0 ? { start: kept[0].start, end: kept[kept.length - 1].end } : middle;
  showRange(view, withoutQuietEnds(view, range) ?? beyond(view, range, -1) ?? range, "zoom");
}

/**
 * Doubles the range or, where that would add only quiet time, takes in what lies beyond.
 * @param {View} view
 */
export function zoomOut(view) {
  const shown = shownRange(view);
  const doubled = {
    start: 1.5 * shown.start - shown.end / 2,
    end: 1.5 * shown.end - shown.start / 2,
  };
  const wider = withoutQuietEnds(view, doubled) ?? shown;
  const gain = wider.end - wider.start - (shown.end - shown.start);
  const start = gain > 1 ? wider.start : beyond(view, shown, -1)?.start;
  const end = gain > 1 ? wider.end : beyond(view, shown, 1)?.end;
  showRange(view, { start: start ?? doubled.start, end: end ?? doubled.end }, "zoom");
}

/**
 * @param {View} view
 * @param {1 | -1} direction
 */
export function pan(view, direction) {
  if (!view.state.range && !view.incident) return;
  const { start, end } = shownRange(view);
  const shift = (direction * (end - start)) / 4;
  const moved = { start: start + shift, end: end + shift };
  const next = withoutQuietEnds(view, moved) ? moved : beyond(view, moved, direction);
  showRange(view, next ?? moved, "zoom");
}

/** @param {View} view */
export function resetZoom({ state }) {
  go(filtered(state, { range: undefined }));
}

/** @param {() => View} current */
export function listenToTimeline(current) {
  byId("zoom-in").onclick = () => zoomIn(current());
  byId("zoom-out").onclick = () => zoomOut(current());
  byId("zoom-reset").onclick = () => resetZoom(current());
  byId("plot").onclick = ({ target }) => {
    const row = target instanceof Element && target.getAttribute("data-row");
    if (row) go(opening(current(), Number(row)));
  };
  byId("plot").onpointerdown = (press) => {
    const isOnLink = press.target instanceof Element && press.target.closest("a");
    if (press.button === 0 && !isOnLink) followDrag(current(), press);
  };
}

/**
 * A drag zooms to the time that it covers.
 * @param {View} view
 * @param {PointerEvent} press
 */
function followDrag(view, press) {
  const [plot, brush, scale] = [byId("plot"), byId("brush"), scaleOf(view)];
  const xOf = (/** @type {PointerEvent} */ { clientX }) =>
    clamp(clientX - plot.getBoundingClientRect().left, 0, scale.width);
  const covered = (/** @type {PointerEvent} */ now) => [xOf(press), xOf(now)].sort((a, b) => a - b);

  plot.onpointermove = (move) => {
    const [left, right] = covered(move);
    if (right - left < DRAG_PX) return;
    plot.setPointerCapture(press.pointerId);
    brush.style.cssText = `--from: ${left / scale.width}; --to: ${right / scale.width}`;
    brush.hidden = false;
  };
  const stop = () => {
    brush.hidden = true;
    plot.onpointermove = plot.onpointerup = null;
  };
  plot.onpointercancel = plot.onpointerleave = stop;
  plot.onpointerup = (release) => {
    const [left, right] = covered(release);
    stop();
    const range = withoutQuietEnds(view, { start: scale.time(left), end: scale.time(right) });
    if (right - left >= DRAG_PX && range) showRange(view, range);
  };
}
