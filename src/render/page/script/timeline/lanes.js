// Draws requests in lanes. A lane's height at any time is the number of requests that ran then.

/** @import { Requests } from "../data/requests.js" */
/** @import { Scale } from "./scale.js" */
import { svg } from "../kit/dom.js";

const LANES_PX = 300;
const LEAST_LANE_PX = 20;
const MOST_BARS = 2500;
const LEAST_BAR_PX = 3;
const TALLEST_BAR_PX = 8;
/** A bar that goes on past the picture's end has an arrow there. */
const ARROW_PX = 6;
const COLUMN_PX = 4;
const TALLEST_COLUMN_PX = 150;

/**
 * It stretches with the page, which is not drawn again for paper.
 * @param {Scale} scale
 * @param {number} height
 * @param {import("../kit/dom.js").Child[]} shapes
 */
export function lanePicture({ width }, height, shapes) {
  const fit = { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none" };
  return svg("svg", { height, ...fit, "aria-hidden": "true" }, ...shapes);
}

/**
 * A bar for each request, none over another. Nothing if they would be too thin to tell apart.
 * @param {Requests} requests
 * @param {Uint32Array[]} lanes The rows of each, the earliest first.
 * @param {Scale} scale
 * @param {number} [chosen] The incident whose bars stand out.
 */
export function asBars(requests, lanes, scale, chosen) {
  if (lanes.reduce((count, rows) => count + rows.length, 0) > MOST_BARS) return undefined;
  const stacks = lanes.map((rows) => stacked(requests, rows, scale));
  const levels = stacks.reduce((sum, { depth }) => sum + depth, 0);
  const pitch = Math.min(Math.floor(LANES_PX / levels), TALLEST_BAR_PX);
  if (pitch < LEAST_BAR_PX) return undefined;

  return stacks.map(({ bars, depth }) => {
    const height = Math.max(depth * pitch, LEAST_LANE_PX);
    const shapes = bars.flatMap(({ row, x, width, level }) => {
      const box = { y: height - (level + 1) * pitch, height: pitch - 1 };
      const isAside = chosen !== undefined && requests.incident(row) !== chosen;
      const look = {
        class: isAside ? "aside" : undefined,
        "data-cause": requests.name("cause", row),
      };
      const title = svg("title", {}, requests.heading(row).join(""));
      const bar = svg("rect", { ...box, ...look, x, width, rx: 1, "data-row": row }, title);
      if (requests.end(row) > scale.end) {
        const d = `M${x + width + 1} ${box.y}l${ARROW_PX} ${box.height / 2}l${-ARROW_PX} ${box.height / 2}z`;
        return [bar, svg("path", { ...look, d, "data-goes-on": "" })];
      }
      const cap = {
        ...box,
        ...look,
        x: x + width - LEAST_BAR_PX,
        width: LEAST_BAR_PX,
        "data-cause": "failed",
      };
      return [bar, requests.hasFailed(row) && svg("rect", cap)];
    });
    return lanePicture(scale, height, shapes);
  });
}

/**
 * Puts each request on the lowest level that is free when it starts.
 * @param {Requests} requests
 * @param {Uint32Array} rows
 * @param {Scale} scale
 */
function stacked(requests, rows, scale) {
  /** @type {number[]} */
  const takenUntil = [];
  const bars = Array.from(rows, (row) => {
    const x = Math.min(scale.x(requests.starts[row]), scale.width - LEAST_BAR_PX);
    const width = Math.max(scale.x(requests.end(row)) - x, LEAST_BAR_PX);
    const level = freeLevel(takenUntil, x);
    takenUntil[level] = x + width + 1;
    return { row, x, width, level };
  });
  return { bars, depth: takenUntil.length };
}

/**
 * The first level that is free from `x` on, or else a new one.
 * @param {number[]} takenUntil
 * @param {number} x
 */
export function freeLevel(takenUntil, x) {
  const free = takenUntil.findIndex((until) => until < x);
  return free < 0 ? takenUntil.length : free;
}

/**
 * Columns that count the requests that ran in their time, by cause. All lanes share one scale.
 * @param {Requests} requests
 * @param {Uint32Array[]} lanes
 * @param {Scale} scale
 */
export function asColumns(requests, lanes, scale) {
  const causes = requests.columns.names.cause.names;
  const counts = lanes.map((rows) => columnCounts(requests, rows, scale));
  const total = (/** @type {number[]} */ each) => each.reduce((sum, count) => sum + count);
  const peaks = counts.map(({ columns }) => Math.max(1, ...columns.map(total)));
  const peak = Math.max(...peaks);
  const pitch = Math.min(LANES_PX / total(peaks), TALLEST_COLUMN_PX / peak);

  const pictures = counts.map(({ columns, failures }, lane) => {
    const height = Math.max(peaks[lane] * pitch, LEAST_LANE_PX);
    const paths = causes.map(() => "");
    columns.forEach((byCause, column) => {
      let bottom = height;
      byCause.forEach((count, code) => {
        if (count === 0) return;
        const rise = Math.max(count * pitch, 1);
        paths[code] += columnPath(column, bottom, rise);
        bottom -= rise;
      });
    });
    const shapes = paths.map((d, code) => d && svg("path", { d, "data-cause": causes[code] }));
    const underline = Array.from(failures, (column) => columnPath(column, height + 4, 3)).join("");
    const failed = svg("path", { d: underline, "data-cause": "failed" });
    return lanePicture(scale, height + 4, [...shapes, failed]);
  });
  return { pictures, peak };
}

/**
 * @param {number} column
 * @param {number} bottom
 * @param {number} rise
 */
function columnPath(column, bottom, rise) {
  return `M${column * COLUMN_PX} ${bottom}v${-rise}h${COLUMN_PX - 1}v${rise}z`;
}

/**
 * @param {Requests} requests
 * @param {Uint32Array} rows
 * @param {Scale} scale
 */
function columnCounts(requests, rows, scale) {
  const { names, codes } = requests.columns.names.cause;
  const last = Math.floor(scale.width / COLUMN_PX);
  const columnAt = (/** @type {number} */ time) =>
    Math.min(Math.floor(scale.x(time) / COLUMN_PX), last);
  // First the changes and then their sums, so that a long request costs no more than a short one.
  const columns = Array.from({ length: last + 2 }, () => names.map(() => 0));
  /** @type {Set<number>} */
  const failures = new Set();
  for (const row of rows) {
    const end = columnAt(requests.end(row));
    columns[columnAt(requests.starts[row])][codes[row]] += 1;
    columns[end + 1][codes[row]] -= 1;
    if (requests.hasFailed(row) && requests.end(row) <= scale.end) failures.add(end);
  }
  for (let column = 1; column < columns.length; column++) {
    columns[column - 1].forEach((count, code) => (columns[column][code] += count));
  }
  return { columns, failures };
}
