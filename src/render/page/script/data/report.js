// All that the page holds, ready to be asked.

/** @import { Columns, Interval, Summary } from "../types.js" */
import { byId } from "../kit/dom.js";
import { MINUTE } from "../kit/format.js";
import { facetsOf } from "./facets.js";
import { IdIndex } from "./ids.js";
import { Requests } from "./requests.js";
import { unpack } from "./unpack.js";

/** A shorter quiet stretch is never cut from the timeline. */
const LONG_QUIET = 10 * MINUTE;

/** @typedef {Awaited<ReturnType<typeof loadReport>>} Report */

export async function loadReport() {
  /** @type {[Summary, Columns]} */
  const [summary, columns] = await Promise.all([unpack(byId("summary")), unpack(byId("rows"))]);
  const requests = new Requests(columns);
  return {
    ...summary,
    requests,
    facets: facetsOf(requests),
    ids: new IdIndex(requests.auditIds),
    busy: busyStretches(requests, requests.all, [...summary.incidents, ...summary.events]),
  };
}

/**
 * The stretches in which any of these happened, in order.
 * @param {Requests} requests
 * @param {Uint32Array} rows
 * @param {Interval[]} others
 */
export function busyStretches(requests, rows, others) {
  const ofRows = Array.from(rows, (row) => ({
    start: requests.starts[row],
    end: requests.end(row),
  }));
  const intervals = [...ofRows, ...others];
  /** @type {Interval[]} */
  const stretches = [];
  for (const { start, end } of intervals.sort((a, b) => a.start - b.start)) {
    const last = stretches.at(-1);
    if (last && start - last.end < LONG_QUIET) last.end = Math.max(last.end, end);
    else stretches.push({ start, end });
  }
  return stretches;
}
