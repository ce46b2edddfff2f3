// The tables that are worded in Rust: load, leases, logs and the like.

/** @import { Cell, Citation, Table } from "../types.js" */
/** @import { View } from "../state/view.js" */
import { byId, fill, html, note, table } from "../kit/dom.js";
import { requestsLink, shortened } from "./links.js";

const TABLE_ROWS = 6;

/** @param {View} view */
export function drawTables(view) {
  const load = view.incident?.load;
  fill(byId("load"), load && wordedTable(view, load));
  fill(byId("more"), ...view.report.tables.map((each) => wordedTable(view, each)));
}

/**
 * @param {View} view
 * @param {Table} worded
 */
function wordedTable(view, worded) {
  const { shown, toggle } = shortened(view.state, worded.title, worded.rows, TABLE_ROWS);
  const rows = shown.map((cells) => cells.map((cell) => wordedCell(view, cell)));
  return html(
    "div",
    { class: "worded", "data-title": worded.title },
    html("h2", {}, worded.title),
    worded.note && note(worded.note),
    table(worded.columns, rows),
    toggle,
  );
}

/**
 * @param {View} view
 * @param {Cell} cell
 */
function wordedCell(view, { text, aside, facet }) {
  return [requestsLink(view, facet, text), aside && html("span", { class: "aside" }, aside)];
}

/** @param {Citation} line */
export function citation({ place, text }) {
  return html("div", { class: "citation" }, html("cite", {}, place), " ", html("samp", {}, text));
}
