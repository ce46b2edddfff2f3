// The box that finds a request by its audit-id, or says why it cannot.

/** @import { Report } from "../data/report.js" */
/** @import { View } from "../state/view.js" */
import { bareId } from "../data/ids.js";
import { byId, fill, html } from "../kit/dom.js";
import { counted } from "../kit/format.js";
import { EVERYTHING, filtered } from "../state/address.js";
import { go } from "../state/history.js";
import { askedRows, opening } from "../state/view.js";
import { searchById } from "./command.js";

/**
 * The filters play no part: whoever has an id wants that request.
 * @param {() => View} current
 */
export function listenToFind(current) {
  const box = /** @type {HTMLInputElement} */ (byId("find"));
  box.onkeydown = (event) => {
    const pasted = box.value.trim();
    if (event.key !== "Enter" || !pasted) return;
    // The same key would otherwise press the button that takes the focus.
    event.preventDefault();
    // The answer names the id. Left in the box, it would run into the next one that is pasted.
    box.value = "";
    const view = current();
    const rows = view.report.ids.find(pasted);
    if (rows.length === 0) go(filtered(view.state, { request: pasted }));
    else if (rows.length === 1) go(opening(view, rows[0]));
    else go({ ...EVERYTHING, id: pasted });
  };
}

/** @param {View} view */
export function drawFinding(view) {
  const { report, state } = view;
  const rows = askedRows(view);
  if (state.request && rows.length === 0) {
    fill(
      byId("finding"),
      html("p", {}, whyAbsent(report, bareId(state.request))),
      searchById(report, bareId(state.request)),
    );
  } else if (state.id && view.rows.length > 1) {
    fill(
      byId("finding"),
      html(
        "p",
        {},
        `${counted(view.rows.length, "request")} have an audit-id that starts with ${bareId(state.id)}. They are listed below.`,
      ),
    );
  } else {
    fill(byId("finding"));
  }
}

/**
 * @param {Report} report
 * @param {string} id
 */
function whyAbsent({ requests, filters, rowsLeftOut }, id) {
  if (!requests.auditIds.some(Boolean)) {
    return `${id} cannot be found here: no request on this page has an audit-id. An audit log would give them theirs.`;
  }
  const reasons = [
    "It may have been quick, or a watch or another stream, or it may be in other logs.",
    filters,
    rowsLeftOut > 0 && `The page also had no room for ${counted(rowsLeftOut, "request")}.`,
  ];
  return `No request on this page has the audit-id ${id}. ${reasons.filter(Boolean).join(" ")} This command can tell:`;
}
