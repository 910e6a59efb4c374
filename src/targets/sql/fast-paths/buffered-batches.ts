import { LineSet } from '../../../core/line-set.js';
import { at } from '../../../core/lists.js';
import type { RecordBatch, RecordRows } from '../../target.js';

/** A file that ends within so many batches, about half a megabyte of text, gains nothing by a short cut. */
const HEAD_BATCHES = 8;

/** A file's batches, with the first few read ahead. A try may take some of them, and they are all still there afterwards. */
export class BufferedBatches {
  readonly head: RecordBatch[] = [];
  readonly #live: AsyncIterator<RecordBatch>;
  /** The lines past the head that a try has taken. */
  readonly #taken = new LineSet();
  #taking: Promise<RecordRows | undefined> | undefined;
  #isRewound = false;

  constructor(batches: AsyncIterable<RecordBatch>) {
    this.#live = batches[Symbol.asyncIterator]();
  }

  /** Reads the head, and tells whether the file is long. */
  async start(): Promise<boolean> {
    while (this.head.length < HEAD_BATCHES) {
      const next = await this.#live.next();
      if (next.done) return false;
      this.head.push(next.value);
    }
    return true;
  }

  /** For a try with one record, which has no lookups or URN: the next rows past the head, if there are any. */
  async take(): Promise<RecordRows | undefined> {
    if (this.#isRewound) return undefined;
    this.#taking = this.#live.next().then(({ done, value }) => {
      const rows = done ? undefined : at(value.records ?? [], 0);
      for (const line of rows?.lines ?? []) this.#taken.add(line);
      return rows;
    });
    return this.#taking;
  }

  /** Ends a try. If reading the file has failed, that is thrown here. */
  async rewind(): Promise<void> {
    this.#isRewound = true;
    // A driver may give up on a load while a batch is on its way.
    await this.#taking;
  }

  /** Every batch. `again` reads once more the lines that a try took. */
  async *all(again?: (lines: LineSet) => AsyncIterable<RecordBatch>): AsyncGenerator<RecordBatch> {
    yield* this.head.splice(0);
    if (again && this.#taken.size > 0) yield* again(this.#taken);
    for (let next = await this.#live.next(); !next.done; next = await this.#live.next()) yield next.value;
  }

  async close(): Promise<void> {
    await this.#live.return?.();
  }
}
