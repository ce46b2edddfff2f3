// What the Rust beside this folder writes. Times are milliseconds since 1970; lengths are milliseconds.

export interface Interval {
  start: number;
  end: number;
}

/** `summary.rs` */
export interface Summary {
  verdict: string[];
  /** There is nothing to show but the verdict and the logs that were read. */
  isEmpty: boolean;
  scope: string;
  /** A sentence that names the flags that the report was filtered by. */
  filters: string | null;
  /** The arguments with which another command would read the same logs. */
  inputs: string[];
  clock: Clock;
  /** How many were past the page's limits. */
  rowsLeftOut: number;
  eventsLeftOut: number;
  /** Worst first. */
  incidents: Incident[];
  /** By time. */
  events: LoggedEvent[];
  tables: Table[];
}

export interface Clock {
  /** How far it is ahead of UTC. */
  offset: number;
  zone: string;
  /** How much of the date a time needs, to be clear in this report. */
  date: "none" | "day" | "year";
}

export interface Incident extends Interval {
  when: string;
  headline: string;
  cause: string;
  why: LinkedWords;
  evidence: Citation[];
  effects: LinkedWords[];
  next: string;
  servers: string[];
  load: Table | null;
}

export interface LinkedWords {
  text: string;
  /** The names in it that the page can filter by. */
  names: [FacetKey, string][];
  /** The line that shows it. */
  line: Citation | null;
}

export interface Citation {
  place: string;
  text: string;
}

export interface LoggedEvent extends Interval {
  /** The process that logged it. */
  source: string;
  words: string;
  /** How many like lines it stands for. */
  count: number;
  line: Citation;
}

/** `../../table.rs` */
export interface Table {
  title: string;
  note: string;
  columns: Column[];
  rows: Cell[][];
}

export interface Column {
  title: string;
  kind: "name" | "figure" | "words";
}

export interface Cell {
  text: string;
  aside: string | null;
  /** With this, the text is a name to filter by. */
  facet: FacetKey | null;
}

export type FacetKey =
  | "cause"
  | "status"
  | "server"
  | "client"
  | "user"
  | "resource"
  | "namespace"
  | "webhook"
  | "lease";

/** `rows.rs`. Each list has one entry for each row, and rows are in the order of their starts. */
export interface Columns {
  /** Each row's start, less that of the row before. */
  startSteps: number[];
  micros: number[];
  auditIds: string[];
  /** From 1, or 0 for none. */
  incidents: number[];
  failed: (0 | 1)[];
  background: (0 | 1)[];
  titles: Names;
  names: Record<Exclude<FacetKey, "webhook">, Names>;
  /** The words for those names that are not shown as they are. */
  labels: Partial<Record<FacetKey, Record<string, string>>>;
  /** The time of causes other than a row's own, which has the rest. */
  otherCauses: Shares;
  /** `micros` is 0 where the logs show only that a webhook failed. */
  webhooks: Shares;
}

/** A row's name is `names[codes[row]]`. It is empty where the logs give none. */
export interface Names {
  names: string[];
  codes: number[];
}

/** Any number of entries for each row: `counts` says how many. */
export interface Shares extends Names {
  counts: number[];
  micros: number[];
}

/** `waterfalls.rs` */
export interface Waterfall {
  facts: [label: string, text: string][];
  spans: Span[];
}

export interface Span {
  name: string;
  depth: number;
  /** From the start of the request. */
  offset: number;
  length: number;
  took: string;
  /** The least and the most that it lasted, where its end is an estimate. */
  bounds: [number, number] | null;
  blame: string | null;
  notes: string[];
  /** Empty where only a status shows the failure. */
  error: string | null;
  attributes: Record<string, string | number | boolean>;
}
