// The page's one state, and the address that holds it.

/** @import { FacetKey, Interval } from "../types.js" */
/** @import { Report } from "../data/report.js" */
import { FACET_KEYS } from "../data/facets.js";
import { reading } from "../kit/format.js";

/**
 * @typedef {object} State
 * @property {number} [incident] From 1, the worst first.
 * @property {Interval} [range]
 * @property {Partial<Record<FacetKey, string>>} names
 * @property {"failed"} [only]
 * @property {string} [id] An audit-id or its start, as a filter.
 * @property {"time"} [order] Without it, the slowest come first.
 * @property {number} [page] From 1.
 * @property {string[]} expanded The tables that show more than their first rows.
 * @property {string} [request] The audit-id of the open request.
 * @property {number} [row] The open request, from 1, if no audit-id tells it from the others.
 */

/** @type {State} */
export const EVERYTHING = { names: {}, expanded: [] };

const ADDRESS_KEYS = [
  ...FACET_KEYS,
  ..."incident from to only id order page expand request row".split(" "),
];

/** A `+` in an address reads as a blank. */
const TIME = /^(?:(\d{4}-\d\d-\d\d)[T ]?)?(\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?(Z|[-+ ]\d\d:?\d\d)?$/;

/**
 * With no zone it is on the logs' clock, and with no date it is on their first day.
 * @param {string} text
 * @param {Report} report
 */
function parseTime(text, { clock, busy }) {
  const [, date, time, zone] = TIME.exec(text) ?? [];
  if (!date && !time) return NaN;
  const local = `${date ?? reading(busy[0]?.start ?? 0, clock).date}T${time ?? "00:00"}`;
  if (!zone) return Date.parse(`${local}Z`) - clock.offset;
  return Date.parse(local + zone.replace(" ", "+").replace(/(\d\d)(\d\d)/, "$1:$2"));
}

/**
 * Whatever makes no sense in it is left out.
 * @param {string} fragment With its `#`.
 * @param {Report} report
 * @returns {State}
 */
export function parseAddress(fragment, report) {
  const text = fragment.slice(1);
  const isBareId = text !== "" && !ADDRESS_KEYS.some((key) => text.startsWith(`${key}=`));
  const pairs = new URLSearchParams(
    isBareId ? `request=${text.replace(/[+&]/g, encodeURIComponent)}` : text,
  );
  const given = (/** @type {string} */ key) => pairs.get(key) || undefined;
  const ordinal = (/** @type {string} */ key) =>
    Number(given(key)?.match(/^[1-9]\d{0,8}$/)?.[0]) || undefined;
  const [start, end] = ["from", "to"].map((key) => parseTime(given(key) ?? "", report));
  return {
    incident: ordinal("incident"),
    range: start < end ? { start, end } : undefined,
    names: Object.fromEntries(FACET_KEYS.filter(given).map((key) => [key, given(key)])),
    only: given("only") === "failed" ? "failed" : undefined,
    id: given("id"),
    order: given("order") === "time" ? "time" : undefined,
    page: ordinal("page"),
    expanded: pairs.getAll("expand"),
    request: given("request"),
    row: ordinal("row"),
  };
}

/** @param {State} state */
export function addressOf({
  incident,
  range,
  names,
  only,
  id,
  order,
  page,
  expanded,
  request,
  row,
}) {
  const [from, to] = range
    ? [range.start, range.end].map((time) => new Date(time).toISOString())
    : [];
  const pairs = [
    ...Object.entries({ incident, from, to, ...names, only, id, order, page }),
    ...expanded.map((name) => ["expand", name]),
    ...Object.entries({ request, row }),
  ].filter(([, value]) => value);
  if (request && pairs.length === 1) return `#${encodeURIComponent(request)}`;
  const readable = (/** @type {unknown} */ value) =>
    encodeURIComponent(String(value)).replaceAll("%3A", ":");
  return `#${pairs.map(([key, value]) => `${key}=${readable(value)}`).join("&")}`;
}

/**
 * Other filters select other rows, so the list starts again.
 * @param {State} state
 * @param {Partial<State>} change
 * @returns {State}
 */
export function filtered(state, change) {
  return { ...closed(state), page: undefined, ...change };
}

/**
 * @param {State} state
 * @param {FacetKey} key
 * @param {string | undefined} name
 */
export function withName(state, key, name) {
  return filtered(state, { names: { ...state.names, [key]: name } });
}

/**
 * @param {State} state
 * @returns {State}
 */
export function closed(state) {
  return { ...state, request: undefined, row: undefined };
}
