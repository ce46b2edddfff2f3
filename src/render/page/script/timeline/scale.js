// Places time on the timeline. Quiet stretches that would take most of its width are cut out.

/** @import { Interval } from "../types.js" */
/** @import { View } from "../state/view.js" */
import { SECOND } from "../kit/format.js";

/** @typedef {Interval & { left: number, right: number }} Piece */

const CUT_PX = 10;
const LEAST_PIECE_PX = 52;
/** The share of the width that pieces get alike, so that a short one can still be seen. */
const EVEN_SHARE = 0.8;

/**
 * @param {Interval} interval
 * @param {number} share Of its length, on each side.
 */
export function padded({ start, end }, share) {
  const margin = Math.max((end - start) * share, SECOND / 2);
  return { start: start - margin, end: end + margin };
}

/**
 * All of the report's time, with room at its ends.
 * @param {Interval[]} busy
 */
export function wholeRange(busy) {
  const [first = { start: 0, end: 0 }, last = first] = [busy.at(0), busy.at(-1)];
  return { start: padded(first, 0.02).start, end: padded(last, 0.02).end };
}

/**
 * The time that the timeline shows.
 * @param {View} view
 */
export function shownRange({ busy, state, incident }) {
  return state.range ?? (incident ? padded(incident, 0.25) : wholeRange(busy));
}

export class Scale {
  /**
   * @param {Interval} range
   * @param {Interval[]} busy
   * @param {number} width
   */
  constructor(range, busy, width) {
    const cuts = chosenCuts(range, busy, Math.floor(width / (LEAST_PIECE_PX + CUT_PX)) - 1);
    const kept = [{ end: range.start }, ...cuts].map((before, index) => {
      const piece = { start: before.end, end: cuts[index]?.start ?? range.end };
      return cuts.length > 0 ? padded(piece, 0.05) : piece;
    });
    const time = kept.reduce((sum, { start, end }) => sum + end - start, 0);
    const room = width - cuts.length * CUT_PX;
    let right = -CUT_PX;
    this.width = width;
    this.end = range.end;
    /** @type {Piece[]} */
    this.pieces = kept.map(({ start, end }) => {
      const left = right + CUT_PX;
      right = left + room * (EVEN_SHARE / kept.length + ((1 - EVEN_SHARE) * (end - start)) / time);
      return { start, end, left, right };
    });
  }

  /** @param {number} time */
  x(time) {
    let index = this.pieces.length - 1;
    while (index > 0 && this.pieces[index].start > time) index--;
    const { start, end, left, right } = this.pieces[index];
    return left + (right - left) * clamp((time - start) / (end - start), 0, 1);
  }

  /** @param {number} x */
  time(x) {
    const { start, end, left, right } =
      this.pieces.findLast(({ left }) => left <= x) ?? this.pieces[0];
    return start + (end - start) * clamp((x - left) / (right - left), 0, 1);
  }
}

/**
 * The most gaps that are each longer than all the time that would be left, in order.
 * @param {Interval} range
 * @param {Interval[]} busy
 * @param {number} most
 */
function chosenCuts(range, busy, most) {
  const length = (/** @type {Interval} */ { start, end }) => end - start;
  const gaps = busy
    .slice(1)
    .map((after, index) => ({ start: busy[index].end, end: after.start }))
    .filter(({ start, end }) => start > range.start && end < range.end)
    .sort((a, b) => length(b) - length(a))
    .slice(0, Math.max(most, 0));
  let remaining = length(range);
  let count = 0;
  gaps.forEach((gap, index) => {
    remaining -= length(gap);
    if (length(gap) > remaining) count = index + 1;
  });
  return gaps.slice(0, count).sort((a, b) => a.start - b.start);
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}
