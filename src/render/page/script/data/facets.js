// The kinds of name that the page filters and adds up by.

/** @import { Columns, FacetKey } from "../types.js" */
import { Requests, shareReader } from "./requests.js";

/**
 * Every tally counts API requests. A background call adds only its time.
 * @typedef {{ name: string, count: number, failed: number, total: number }} Tally
 */

/**
 * @typedef {object} Facet
 * @property {string[]} names
 * @property {(row: number) => boolean} has Whether the row has any name of this kind.
 * @property {(name: string) => (row: number) => boolean} matcher
 * @property {(rows: Uint32Array) => Tally[]} rank By the most time.
 */

/** @type {FacetKey[]} */
export const FACET_KEYS = [
  "cause",
  "status",
  "server",
  "webhook",
  "client",
  "user",
  "resource",
  "namespace",
  "lease",
];

/**
 * @param {Requests} requests
 * @returns {Record<FacetKey, Facet>}
 */
export function facetsOf(requests) {
  return {
    cause: causeFacet(requests),
    status: plainFacet(requests, "status"),
    server: plainFacet(requests, "server"),
    webhook: webhookFacet(requests),
    client: plainFacet(requests, "client"),
    user: plainFacet(requests, "user"),
    resource: plainFacet(requests, "resource"),
    namespace: plainFacet(requests, "namespace"),
    lease: plainFacet(requests, "lease"),
  };
}

/**
 * @param {string[]} names
 * @param {Uint32Array} rows
 * @param {(tallies: Tally[], row: number) => void} add
 */
function ranking(names, rows, add) {
  const tallies = names.map((name) => ({ name, count: 0, failed: 0, total: 0 }));
  for (let index = 0; index < rows.length; index++) add(tallies, rows[index]);
  return tallies
    .filter(({ name, count, failed, total }) => name && count + failed + total > 0)
    .sort((a, b) => b.total - a.total);
}

/**
 * @param {Tally} tally
 * @param {Requests} requests
 * @param {number} row
 * @param {number} time
 */
export function addRow(tally, requests, row, time) {
  tally.total += time;
  if (requests.isBackground(row)) return;
  tally.count += 1;
  tally.failed += requests.columns.failed[row];
}

/**
 * @param {Requests} requests
 * @param {keyof Columns["names"]} key
 * @returns {Facet}
 */
function plainFacet(requests, key) {
  const { names, codes } = requests.columns.names[key];
  return {
    names,
    has: (row) => names[codes[row]] !== "",
    matcher(name) {
      const code = names.indexOf(name);
      return (row) => codes[row] === code;
    },
    rank: (rows) =>
      ranking(names, rows, (tallies, row) =>
        addRow(tallies[codes[row]], requests, row, requests.lengths[row]),
      ),
  };
}

/**
 * A request counts under its main cause, but its time is split among all of its causes.
 * @param {Requests} requests
 * @returns {Facet}
 */
function causeFacet(requests) {
  const { columns, lengths } = requests;
  const [own, others] = [columns.names.cause, columns.otherCauses];
  const names = [...new Set([...own.names, ...others.names])];
  const codeOfOther = others.names.map((name) => names.indexOf(name));
  const forOtherCauses = shareReader(others);
  return {
    ...plainFacet(requests, "cause"),
    rank: (rows) =>
      ranking(names, rows, (tallies, row) => {
        const main = tallies[own.codes[row]];
        addRow(main, requests, row, lengths[row]);
        forOtherCauses(row, (code, length) => {
          tallies[codeOfOther[code]].total += length;
          main.total -= length;
        });
      }),
  };
}

/**
 * A request counts once under each webhook that it called, with the time of those calls.
 * @param {Requests} requests
 * @returns {Facet}
 */
function webhookFacet(requests) {
  const { names } = requests.columns.webhooks;
  const forCalls = shareReader(requests.columns.webhooks);
  return {
    names,
    has: (row) => requests.columns.webhooks.counts[row] > 0,
    matcher(name) {
      const wanted = names.indexOf(name);
      return (row) => {
        let isCalled = false;
        forCalls(row, (code) => (isCalled ||= code === wanted));
        return isCalled;
      };
    },
    rank(rows) {
      const lastCaller = names.map(() => -1);
      return ranking(names, rows, (tallies, row) =>
        forCalls(row, (code, length) => {
          if (lastCaller[code] === row) tallies[code].total += length;
          else addRow(tallies[code], requests, row, length);
          lastCaller[code] = row;
        }),
      );
    },
  };
}
