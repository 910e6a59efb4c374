import { isSameSite, type Link, type Site } from './connections.js';

/** The records that an upsert step has gathered and not sent yet. */
export interface Waiting {
  site: Site;
  /** The tables that its foreign keys and lookups read, by id. */
  needs: Set<string>;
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
  readonly #written: { site: Site; count: number }[] = [];

  add(waiting: Waiting): void {
    this.#waiting.add(waiting);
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

  /** Sends one batch, after those that it may depend on. */
  async send(waiting: Waiting): Promise<void> {
    const { site, needs } = waiting;
    const earlier = [...this.#waiting].slice(0, [...this.#waiting].indexOf(waiting));
    if (!this.#waiting.delete(waiting)) return;
    await this.#sendEach(
      (other) =>
        other.site.link === site.link &&
        (isSameSite(other.site, site) ? earlier.includes(other) : needs.has(other.site.table.id)),
    );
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
