// The open request, in a dialog over the page.

/** @import { Waterfall } from "../types.js" */
/** @import { View } from "../state/view.js" */
import { waterfallOf } from "../data/unpack.js";
import { copyButton } from "../kit/copy.js";
import { byId, fill, html, note, swatch } from "../kit/dom.js";
import { reading } from "../kit/format.js";
import { EVERYTHING, closed } from "../state/address.js";
import { go } from "../state/history.js";
import { askedRows, opening } from "../state/view.js";
import { searchForRow } from "./command.js";
import { choosing } from "./incidents.js";
import { link } from "./links.js";
import { PAGE_ROWS } from "./list.js";
import { factList, waterfall } from "./waterfall.js";

const dialog = /** @type {HTMLDialogElement} */ (byId("request"));
/** The row that was open last. */
let lastOpened = -1;

/** @param {() => View} current */
export function listenToDialog(current) {
  const close = () => go(closed(current().state));
  byId("close").onclick = close;
  byId("close").before(copyButton("Copy link", () => location.href));
  dialog.onclose = () => {
    if (!dialog.open && askedRows(current()).length > 0) close();
  };
  // A selection that is dragged out of the dialog also ends in a click on its backdrop.
  dialog.onpointerdown = (press) => {
    dialog.onclick = (click) => {
      if (press.target === dialog && click.target === dialog) close();
    };
  };
}

/**
 * The state with the next or the previous request of the list open, if there is one. With none open,
 * that is counted from the one that was open last if the list shows it, or else from the list's top.
 * @param {View} view
 * @param {1 | -1} direction
 */
export function stepping(view, direction) {
  const { listed, state } = view;
  const [open] = askedRows(view);
  const pageOf = (/** @type {number} */ index) => Math.floor(index / PAGE_ROWS) + 1;
  const page = Math.min(state.page ?? 1, pageOf(listed.length - 1));
  const known = listed.indexOf(open ?? lastOpened);
  const goesOn = open !== undefined || (known >= 0 && pageOf(known) === page);
  const index = goesOn ? known + direction : (page - 1) * PAGE_ROWS + Math.min(direction, 0);
  if (listed[index] === undefined) return undefined;
  return { ...opening(view, listed[index]), page: pageOf(index) > 1 ? pageOf(index) : undefined };
}

/** @param {View} view */
export async function drawRequest(view) {
  const rows = askedRows(view);
  if (rows.length === 0) return dialog.close();
  const [row] = rows;
  lastOpened = row;
  const { requests } = view.report;
  const cause = requests.name("cause", row);
  const step = (/** @type {1 | -1} */ direction, /** @type {string} */ label) => {
    const next = stepping(view, direction);
    return next && link(next, { class: "button", "data-key": label }, label);
  };
  const [took, label] = requests.heading(row);
  fill(byId("request-title"), took, html("span", {}, swatch(cause), label));
  fill(
    byId("steps"),
    ...(view.listed.includes(row) ? [step(-1, "Previous"), step(1, "Next")] : []),
  );
  // If another request is opened meanwhile, this one is filled where nobody sees it.
  const body = html("div", { "aria-busy": "true" });
  fill(
    byId("request-body"),
    rows.length > 1 && namesakes(view, rows.length),
    incidentOf(view, row),
    body,
  );
  if (!dialog.open) {
    dialog.showModal();
    byId("close").focus();
  }
  fill(body, ...requestBody(view, row, await waterfallOf(row))).removeAttribute("aria-busy");
}

/**
 * @param {View} view
 * @param {number} count
 */
function namesakes({ state }, count) {
  const all = link({ ...EVERYTHING, id: state.request }, {}, "List them all");
  return html(
    "p",
    { class: "caveat" },
    `This is the first of ${count} requests with such an audit-id. `,
    all,
  );
}

/**
 * @param {View} view
 * @param {number} row
 */
function incidentOf({ report }, row) {
  const rank = report.requests.incident(row);
  if (rank === 0) return undefined;
  const { when, headline, why } = report.incidents[rank - 1];
  return html(
    "p",
    {},
    "In ",
    link(choosing(EVERYTHING, rank), { "data-reveals": "incidents" }, `incident ${rank}`),
    `, at ${when}: ${headline}. Root cause: ${why.text}`,
  );
}

/**
 * @param {View} view
 * @param {number} row
 * @param {Waterfall | undefined} kept
 */
function requestBody({ report }, row, kept) {
  if (kept) return [waterfall(kept.spans), factList(kept.facts)];
  const { requests, clock } = report;
  const { date, precise } = reading(requests.starts[row], clock);
  const keys = /** @type {const} */ (["namespace", "status", "user", "client", "server"]);
  /** @type {[string, string][]} */
  const facts = keys.map((key) => [key, requests.name(key, row)]);
  facts.unshift(["audit-id", requests.auditIds[row]]);
  facts.push(["started", `${date} ${precise} ${clock.zone}`]);
  return [
    note("The page had no room for this waterfall. This command draws it:"),
    searchForRow(report, row),
    factList(facts.filter(([, text]) => text)),
  ];
}
