import { type ConnectedTable, isSameTable, type OpenConnection } from './connections.js';

/** The records that an upsert step has gathered and not sent yet. */
export interface PendingBatch {
  site: ConnectedTable;
  /** The tables that its foreign keys and lookups read, by id. */
  needs: Set<string>;
  /** A failure in it stops the run. */
  stops: boolean;
  /** What its records are matched by, and each one's values there. Without a key, the names are empty. */
  keyNames: string;
  keys: Set<string>;
  /** Sends the records whose sequence number is below `before`, and drops the rest. */
  send(before: number): Promise<void>;
  /** Discards the records. */
  close(): Promise<void>;
}

/** Sends batches in an order that hides the batching: a step that reads a table finds all that earlier steps wrote to it. */
export class PendingBatches {
  /** Numbers the records that the steps gather. */
  sequence = 0;
  /** Records from this sequence number on are dropped, because an earlier one has stopped the run. */
  cutoff = Infinity;
  /** In the order in which they began. */
  readonly #batches = new Set<PendingBatch>();
  /** Those that wait for others to be sent first. */
  readonly #sending = new Set<PendingBatch>();
  readonly #written: { site: ConnectedTable; count: number }[] = [];

  add(batch: PendingBatch): void {
    this.#batches.add(batch);
  }

  /** Whether a record, put in a batch, would be sent before an older one of another step that may be the same. */
  wouldOvertake(batch: PendingBatch, key: string): boolean {
    if (this.#batches.size < 2 || batch.keyNames === '' || !this.#batches.has(batch)) return false;
    const all = [...this.#batches];
    return all
      .slice(all.indexOf(batch) + 1)
      .some(
        (later) => isSameTable(later.site, batch.site) && (later.keyNames !== batch.keyNames || later.keys.has(key)),
      );
  }

  hasWritten(link: OpenConnection, id: string): boolean {
    return this.#written.some(({ site, count }) => site.link === link && site.table.id === id && count > 0);
  }

  /** Returns the counter of writes to a table, which shows when prefetched records are stale. */
  writesTo(site: ConnectedTable): { count: number } {
    const found = this.#written.find((each) => isSameTable(each.site, site)) ?? { site, count: 0 };
    if (!this.#written.includes(found)) this.#written.push(found);
    return found;
  }

  /** For a write whose tables are not known. */
  noteWriteToAll(): void {
    for (const each of this.#written) each.count++;
  }

  /** Sends one batch, after those that it depends on, and after those that could stop the run before its later records. */
  async send(batch: PendingBatch): Promise<void> {
    const all = [...this.#batches];
    const dependsOn = (a: PendingBatch, b: PendingBatch) =>
      isSameTable(a.site, b.site)
        ? all.indexOf(b) < all.indexOf(a)
        : a.site.link === b.site.link && a.needs.has(b.site.table.id);
    if (!this.#batches.has(batch) || this.#sending.has(batch)) return;
    this.#sending.add(batch);
    try {
      await this.#sendEach(
        (other) =>
          dependsOn(batch, other) ||
          (other.stops && !all.some((each) => this.#sending.has(each) && dependsOn(other, each))),
      );
    } finally {
      this.#sending.delete(batch);
    }
    this.#batches.delete(batch);
    await batch.send(this.cutoff);
  }

  /** With no table, all of a connection's. */
  beforeReading(link: OpenConnection, site?: ConnectedTable): Promise<void> {
    return this.#sendEach((batch) => (site ? isSameTable(batch.site, site) : batch.site.link === link));
  }

  sendAll(): Promise<void> {
    return this.#sendEach(() => true);
  }

  async close(): Promise<void> {
    for (const batch of this.#batches) await batch.close();
  }

  async #sendEach(isDue: (batch: PendingBatch) => boolean): Promise<void> {
    for (const batch of [...this.#batches].filter(isDue)) await this.send(batch);
  }
}
