import { isSameSite, type Link, type Site } from './connections.js';

/** The records that an upsert step has gathered and not sent yet. */
export interface Waiting {
  site: Site;
  /** The tables that its foreign keys and lookups read, by id. */
  needs: Set<string>;
  /** A failure in it stops the run. */
  stops: boolean;
  /** What its records are matched by, and each one's values there. Without a key, the names are empty. */
  keyNames: string;
  keys: Set<string>;
  /** Sends those that were gathered before a moment, and drops the rest. */
  send(before: number): Promise<void>;
  /** Lets go of them unsent. */
  close(): Promise<void>;
}

/** Keeps batching from being seen: whatever reads a table finds in it all that earlier steps have written. */
export class Pending {
  /** Counts the records that any step gathers. */
  moment = 0;
  /** What was gathered from here on is dropped: a record before it has stopped the run. */
  cutoff = Infinity;
  /** In the order in which they began. */
  readonly #waiting = new Set<Waiting>();
  /** Those that wait for others to be sent first. */
  readonly #sending = new Set<Waiting>();
  readonly #written: { site: Site; count: number }[] = [];

  add(waiting: Waiting): void {
    this.#waiting.add(waiting);
  }

  /** Whether a record, put in a batch, would be sent before an older one of another step that may be the same. */
  wouldOvertake(waiting: Waiting, key: string): boolean {
    if (this.#waiting.size < 2 || waiting.keyNames === '' || !this.#waiting.has(waiting)) return false;
    const all = [...this.#waiting];
    return all
      .slice(all.indexOf(waiting) + 1)
      .some(
        (later) => isSameSite(later.site, waiting.site) && (later.keyNames !== waiting.keyNames || later.keys.has(key)),
      );
  }

  hasWritten(link: Link, id: string): boolean {
    return this.#written.some(({ site, count }) => site.link === link && site.table.id === id && count > 0);
  }

  /** Gives what counts the writes to a table, so that what was read ahead from it can be known to be stale. */
  writesTo(site: Site): { count: number } {
    const found = this.#written.find((each) => isSameSite(each.site, site)) ?? { site, count: 0 };
    if (!this.#written.includes(found)) this.#written.push(found);
    return found;
  }

  /** For a write whose tables are not known. */
  noteWriteToAll(): void {
    for (const each of this.#written) each.count++;
  }

  /** Sends one batch, after those that it depends on, and after those that could stop the run before its later records. */
  async send(waiting: Waiting): Promise<void> {
    const all = [...this.#waiting];
    const dependsOn = (a: Waiting, b: Waiting) =>
      isSameSite(a.site, b.site)
        ? all.indexOf(b) < all.indexOf(a)
        : a.site.link === b.site.link && a.needs.has(b.site.table.id);
    if (!this.#waiting.has(waiting) || this.#sending.has(waiting)) return;
    this.#sending.add(waiting);
    try {
      await this.#sendEach(
        (other) =>
          dependsOn(waiting, other) ||
          (other.stops && !all.some((each) => this.#sending.has(each) && dependsOn(other, each))),
      );
    } finally {
      this.#sending.delete(waiting);
    }
    this.#waiting.delete(waiting);
    await waiting.send(this.cutoff);
  }

  /** With no table, all of a connection's. */
  beforeReading(link: Link, site?: Site): Promise<void> {
    return this.#sendEach((waiting) => (site ? isSameSite(waiting.site, site) : waiting.site.link === link));
  }

  sendAll(): Promise<void> {
    return this.#sendEach(() => true);
  }

  async close(): Promise<void> {
    for (const waiting of this.#waiting) await waiting.close();
  }

  async #sendEach(isDue: (waiting: Waiting) => boolean): Promise<void> {
    for (const waiting of [...this.#waiting].filter(isDue)) await this.send(waiting);
  }
}
