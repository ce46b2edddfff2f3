// Finds audit-ids as people paste them, by the rules of `model::IdPattern`.

/** The server cuts a longer id. */
const LOGGED_ID_BYTES = 64;
const UUID = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/i;
/** What a terminal, a mail or a shell puts where it wraps a line. */
const LINE_BREAKS = /[\s\\│|>]+/g;
/** A label as any log or header writes it, or the address of a page. */
const LEAD = /^.*(?:audit[-_]?id\W+|#)/i;
const WORD = /[\p{L}\p{N}][\p{L}\p{N}_-]*(?:[.:][\p{L}\p{N}_-]+)*/u;

export class IdIndex {
  #ids;
  #repeated = new Set([""]);
  /** @type {string[] | undefined} Made by the first search, so that opening the page costs nothing. */
  #significant;

  /** @param {string[]} ids */
  constructor(ids) {
    this.#ids = ids;
    const seen = new Set();
    for (const id of ids) (seen.has(id) ? this.#repeated : seen).add(id);
  }

  /** @param {string} id */
  isUnique(id) {
    return !this.#repeated.has(id);
  }

  /**
   * The rows whose id starts with the text or, failing that, with the id in it.
   * @param {string} pasted
   */
  find(pasted) {
    for (const candidate of [pasted.trim(), bareId(pasted)]) {
      const rows = this.#startingWith(significant(asLogged(candidate)));
      if (rows.length > 0) return rows;
    }
    return [];
  }

  /** @param {string} start */
  #startingWith(start) {
    /** @type {number[]} */
    const rows = [];
    if (!start) return rows;
    this.#significant ??= this.#ids.map(significant);
    this.#significant.forEach((id, row) => id.startsWith(start) && rows.push(row));
    return rows;
  }
}

/**
 * The id without its label, the marks around it, or a line break in it.
 * @param {string} pasted
 */
export function bareId(pasted) {
  const joined = (/** @type {string} */ text) => text.replace(LINE_BREAKS, "");
  const rest = joined(pasted.replace(LEAD, ""));
  return UUID.exec(rest)?.[0] ?? UUID.exec(joined(pasted))?.[0] ?? WORD.exec(rest)?.[0] ?? pasted;
}

/** @param {string} id */
function asLogged(id) {
  return id.slice(0, new TextEncoder().encodeInto(id, new Uint8Array(LOGGED_ID_BYTES)).read);
}

/** @param {string} id */
function significant(id) {
  return id.replaceAll("-", "").toLowerCase();
}
