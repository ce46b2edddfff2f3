// The worst incidents in full and the rest in brief, or the one that was chosen.

/** @import { Column, Incident, LinkedWords } from "../types.js" */
/** @import { Child } from "../kit/dom.js" */
/** @import { State } from "../state/address.js" */
/** @import { View } from "../state/view.js" */
import { byId, fill, html, note, swatch, table } from "../kit/dom.js";
import { counted, number } from "../kit/format.js";
import { filtered } from "../state/address.js";
import { ranksIn } from "../state/view.js";
import { link, nameLink, requestsLink, shortened } from "./links.js";
import { citation } from "./tables.js";

const IN_FULL = 3;
const IN_BRIEF = 4;

/** @type {Column[]} */
const BRIEF_COLUMNS = [
  { title: "Incident", kind: "figure" },
  { title: "When", kind: "figure" },
  { title: "What happened", kind: "words" },
  { title: "Root cause", kind: "words" },
  { title: "Servers", kind: "name" },
];

/** @param {View} view */
export function drawIncidents(view) {
  const section = byId("incidents");
  section.hidden = view.report.incidents.length === 0;
  fill(
    section,
    ...(view.state.incident ? chosenIncident(view, view.state.incident) : allIncidents(view)),
  );
}

/**
 * The state that shows exactly this incident's requests.
 * @param {State} state
 * @param {number | undefined} incident
 */
export function choosing(state, incident) {
  return filtered(state, { incident, range: undefined });
}

/**
 * A report on one server names none.
 * @param {View} view
 */
function hasServers({ report }) {
  return report.incidents.some(({ servers }) => servers.length > 0);
}

/**
 * @param {View} view
 * @param {string[]} servers
 */
function serverLinks(view, servers) {
  return servers.toSorted().map((server) => nameLink(view, "server", server));
}

/** @param {View} view */
function allIncidents(view) {
  const { incidents } = view.report;
  const ranks = ranksIn(view, view.state.range);
  const { shown, toggle } = shortened(view.state, "incidents", ranks.slice(IN_FULL), IN_BRIEF);
  const columns = hasServers(view) ? BRIEF_COLUMNS : BRIEF_COLUMNS.slice(0, -1);
  const all = counted(incidents.length, "incident");
  const count = view.isNarrowed ? `${number(ranks.length)} of ${all} under these filters` : all;
  return [
    html(
      "header",
      {},
      html("h2", {}, "Incidents"),
      note(ranks.length > 1 ? `${count}, the worst first` : count),
    ),
    ...ranks.slice(0, IN_FULL).map((rank) => incidentCard(view, rank)),
    shown.length > 0 &&
      table(
        columns,
        shown.map((rank) => briefCells(view, rank)),
      ),
    toggle,
  ];
}

/**
 * @param {View} view
 * @param {number} rank
 */
function chosenIncident(view, rank) {
  const { report, state, ranksAtAnyTime } = view;
  const count = report.incidents.length;
  const step = (/** @type {number | undefined} */ to, /** @type {string} */ label) =>
    to !== undefined && link(choosing(state, to), { class: "button", "data-key": label }, label);
  return [
    html(
      "header",
      {},
      html("h2", {}, `Incident ${number(rank)} of ${number(count)}`),
      html(
        "div",
        { class: "tools" },
        step(
          ranksAtAnyTime.findLast((other) => other < rank),
          "Previous",
        ),
        step(
          ranksAtAnyTime.find((other) => other > rank),
          "Next",
        ),
        link(choosing(state, undefined), { class: "button", id: "all-incidents" }, "All incidents"),
      ),
    ),
    incidentCard(view, rank),
  ];
}

/**
 * @param {View} view
 * @param {number} rank
 */
function incidentCard(view, rank) {
  const { report, state } = view;
  const incident = report.incidents[rank - 1];
  const isChosen = state.incident === rank;
  const when = html("span", { class: "when" }, incident.when);
  return html(
    "article",
    { class: "incident", "data-cause": incident.cause },
    html(
      "div",
      { class: "top" },
      html("span", { class: "rank" }, number(rank)),
      html("h3", {}, when, " ", isChosen ? incident.headline : choiceLink(view, rank)),
      !isChosen && choiceButton(view, rank),
    ),
    explanation(view, incident),
  );
}

/**
 * @param {View} view
 * @param {Incident} incident
 */
function explanation(view, { why, evidence, effects, next, servers }) {
  /** @type {(label: string, kind: string, values: Child[]) => HTMLElement[]} */
  const entry = (label, kind, values) =>
    values.some(Boolean) ? [html("dt", {}, label), html("dd", { class: kind }, ...values)] : [];
  const impact = effects.flatMap((effect) => [
    html("p", {}, ...withLinks(view, effect)),
    effect.line && citation(effect.line),
  ]);
  return html(
    "dl",
    {},
    ...entry("Root cause", "why", withLinks(view, why)),
    ...entry("Evidence", "evidence", evidence.map(citation)),
    ...entry("Impact", "effects", impact),
    ...entry("Next step", "next", [next]),
    ...entry("Servers", "names", serverLinks(view, servers)),
  );
}

/**
 * The names come in the order of the text, and each follows a blank.
 * @param {View} view
 * @param {LinkedWords} words
 */
function withLinks(view, { text, names }) {
  /** @type {Child[]} */
  const parts = [];
  let done = 0;
  for (const [key, name] of names) {
    const wanted = [` ${name} `, ` ${name},`, ` ${name}:`, ` ${name}'`];
    const places = wanted.map((each) => text.indexOf(each, done)).filter((place) => place >= 0);
    if (places.length === 0) continue;
    const start = Math.min(...places) + 1;
    parts.push(text.slice(done, start), requestsLink(view, key, name));
    done = start + name.length;
  }
  return [...parts, text.slice(done)];
}

/**
 * @param {View} view
 * @param {number} rank
 */
function choiceLink({ report, state }, rank) {
  const attributes = { class: "open", "data-key": `incident=${rank}`, "data-reveals": "incidents" };
  return link(choosing(state, rank), attributes, report.incidents[rank - 1].headline);
}

/**
 * It keeps the range, since its label counts the requests in that.
 * @param {View} view
 * @param {number} rank
 */
function choiceButton({ state, isNarrowed, matchesByIncident }, rank) {
  const matches = matchesByIncident[rank];
  const label = isNarrowed
    ? `Show the ${number(matches)} under these filters`
    : "Show its requests";
  const [next, reveals, words] =
    matches > 0
      ? [filtered(state, { incident: rank }), "requests", label]
      : [choosing(state, rank), "timeline", "Show it on the timeline"];
  return link(next, { class: "button", "data-reveals": reveals }, words);
}

/**
 * @param {View} view
 * @param {number} rank
 */
function briefCells(view, rank) {
  const { when, cause, why, servers } = view.report.incidents[rank - 1];
  const badge = html("span", { class: "rank" }, number(rank));
  const cells = [badge, when, [swatch(cause), choiceLink(view, rank)], withLinks(view, why)];
  return hasServers(view)
    ? [...cells, html("div", { class: "names" }, ...serverLinks(view, servers))]
    : cells;
}
