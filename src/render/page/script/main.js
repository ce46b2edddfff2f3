// Data flows one way: the address gives a state, the state selects a view, and the view is drawn.

/** @import { View } from "./state/view.js" */
import { loadReport } from "./data/report.js";
import { listenToKeys } from "./keys.js";
import { byId, fill } from "./kit/dom.js";
import { keepingPlace } from "./kit/place.js";
import { EVERYTHING, addressOf, closed } from "./state/address.js";
import { followAddress } from "./state/history.js";
import { viewOf } from "./state/view.js";
import { drawTimeline } from "./timeline/timeline.js";
import { listenToTimeline } from "./timeline/zoom.js";
import { drawBreakdown } from "./views/breakdown.js";
import { drawFinding, listenToFind } from "./views/find.js";
import { drawHeading } from "./views/heading.js";
import { drawIncidents } from "./views/incidents.js";
import { drawList } from "./views/list.js";
import { drawRequest, listenToDialog } from "./views/request.js";
import { drawSelection } from "./views/selection.js";
import { drawTables } from "./views/tables.js";

/** @param {View} view */
function drawPage(view) {
  drawSelection(view);
  drawIncidents(view);
  drawTimeline(view);
  drawList(view);
  drawBreakdown(view);
  drawTables(view);
}

/**
 * @param {View} view
 * @param {View | undefined} before
 */
function drawChange(view, before) {
  // Under a dialog the page stays as it is, so that the focus can go back to where it came from.
  const isSamePage = before && addressOf(closed(before.state)) === addressOf(closed(view.state));
  keepingPlace(() => {
    drawRequest(view);
    drawFinding(view);
    if (!isSamePage) drawPage(view);
  });
}

function listenToJumps() {
  for (const button of byId("jumps").querySelectorAll("button")) {
    button.onclick = () => {
      byId(button.value).scrollIntoView();
      byId(button.value).focus({ preventScroll: true });
    };
  }
}

/** A click anywhere in a row follows its main link, unless it has selected some text. */
function listenToRows() {
  addEventListener("click", ({ target }) => {
    if (!(target instanceof Element) || target.closest("a") || String(getSelection())) return;
    const main = target.closest("tr")?.querySelector("a.open");
    if (main instanceof HTMLElement) main.click();
  });
}

/**
 * A phone changes its height whenever it scrolls, and that needs no drawing.
 * @param {() => View} current
 */
function listenToWidth(current) {
  let width = innerWidth;
  addEventListener("resize", () => {
    if (innerWidth !== width) keepingPlace(() => drawTimeline(current()));
    width = innerWidth;
  });
}

/**
 * The report as text is in the page from the start, and is what remains if the script fails.
 * @param {unknown} fault
 */
function showFault(fault) {
  fill(byId("fault"), `This page has failed (${fault}). The report is at its end as text.`).hidden =
    false;
  byId("plain").toggleAttribute("open", true);
}

async function start() {
  byId("plain").toggleAttribute("open", false);
  const report = await loadReport();
  /** @type {View | undefined} */
  let shown;
  const current = () => shown ?? viewOf(report, EVERYTHING);

  byId("page").hidden = false;
  drawHeading(report);
  if (report.isEmpty) {
    byId("page").classList.add("empty");
    return drawTables(current());
  }
  followAddress(report, (state) => {
    const before = shown;
    shown = viewOf(report, state);
    drawChange(shown, before);
  });
  listenToFind(current);
  listenToDialog(current);
  listenToTimeline(current);
  listenToKeys(current);
  listenToJumps();
  listenToRows();
  listenToWidth(current);
}

addEventListener("error", ({ message }) => showFault(message));
addEventListener("unhandledrejection", ({ reason }) => showFault(reason));
start();
