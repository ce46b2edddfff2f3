// The rows, as columns. A row is an index into each.

/** @import { Columns, FacetKey, Names, Shares } from "../types.js" */
import { duration } from "../kit/format.js";

export class Requests {
  /** @param {Columns} columns */
  constructor(columns) {
    this.columns = columns;
    this.count = columns.micros.length;
    this.auditIds = columns.auditIds;
    this.starts = runningTotals(columns.startSteps).subarray(1);
    this.lengths = new Float64Array(columns.micros).map((micros) => micros / 1000);
    /** Every row, the earliest first. */
    this.all = new Uint32Array(this.count).map((_, row) => row);
    this.slowestFirst = this.all.slice().sort((a, b) => this.lengths[b] - this.lengths[a] || a - b);
  }

  /** @param {number} row */
  end(row) {
    return this.starts[row] + this.lengths[row];
  }

  /** @param {number} row */
  title(row) {
    return nameIn(this.columns.titles, row);
  }

  /**
   * Empty where the logs do not give it.
   * @param {keyof Columns["names"]} facet
   * @param {number} row
   */
  name(facet, row) {
    return nameIn(this.columns.names[facet], row);
  }

  /**
   * The words for a name, which are the same all over the page.
   * @param {FacetKey} facet
   * @param {string} name
   */
  label(facet, name) {
    const labels = this.columns.labels[facet];
    return labels && Object.hasOwn(labels, name) ? labels[name] : name;
  }

  /**
   * `Get pods took 2.00 s, time spent in: etcd`, as `search` has it, in two parts.
   * @param {number} row
   */
  heading(row) {
    const took = `${this.title(row)} took ${duration(this.lengths[row])}, time spent in: `;
    return [took, this.label("cause", this.name("cause", row))];
  }

  /** @param {number} row */
  hasFailed(row) {
    return this.columns.failed[row] === 1;
  }

  /**
   * Whether it is the apiserver's own call, and no API request.
   * @param {number} row
   */
  isBackground(row) {
    return this.columns.background[row] === 1;
  }

  /**
   * The number of its incident, or 0.
   * @param {number} row
   */
  incident(row) {
    return this.columns.incidents[row];
  }
}

/**
 * Several times as fast as a typed array's own `filter`.
 * @param {Uint32Array} rows
 * @param {(row: number) => boolean} test
 */
export function rowsWhere(rows, test) {
  const kept = new Uint32Array(rows.length);
  let count = 0;
  for (let index = 0; index < rows.length; index++) {
    if (test(rows[index])) kept[count++] = rows[index];
  }
  return kept.subarray(0, count);
}

/**
 * @param {Names} column
 * @param {number} row
 */
function nameIn({ names, codes }, row) {
  return names[codes[row]];
}

/**
 * The sum of the steps before each, and then of all.
 * @param {number[]} steps
 */
function runningTotals(steps) {
  const totals = new Float64Array(steps.length + 1);
  steps.forEach((step, index) => (totals[index + 1] = totals[index] + step));
  return totals;
}

/**
 * Gives a function that visits the entries of one row.
 * @param {Shares} shares
 * @returns {(row: number, visit: (code: number, length: number) => void) => void}
 */
export function shareReader({ counts, codes, micros }) {
  const firsts = new Uint32Array(runningTotals(counts));
  return (row, visit) => {
    for (let entry = firsts[row]; entry < firsts[row + 1]; entry++) {
      visit(codes[entry], micros[entry] / 1000);
    }
  };
}
