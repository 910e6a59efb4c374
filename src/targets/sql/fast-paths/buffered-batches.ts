import { LineSet } from '../../../core/line-set.js';
import { at } from '../../../core/lists.js';
import type { RecordBatch, RecordRows, RereadableFile } from '../../merge.js';

/** A file that ends within so many batches, about half a megabyte of text, gains nothing from a fast path. */
const HEAD_BATCHES = 8;

/** A file's batches, with the first few read ahead. A speculative write may take some, and `all` still returns every row. */
export class BufferedBatches {
  readonly head: RecordBatch[] = [];
  readonly #source: AsyncIterator<RecordBatch>;
  /** The lines past the head that a speculative write has taken. */
  readonly #taken = new LineSet();
  #taking: Promise<RecordRows | undefined> | undefined;
  #isRewound = false;

  constructor(batches: AsyncIterable<RecordBatch>) {
    this.#source = batches[Symbol.asyncIterator]();
  }

  /** Reads the head. Returns whether the file is long. */
  async readHead(): Promise<boolean> {
    while (this.head.length < HEAD_BATCHES) {
      const next = await this.#source.next();
      if (next.done) return false;
      this.head.push(next.value);
    }
    return true;
  }

  /** The head's rows of the first record. */
  get headRows(): RecordRows[] {
    return this.head.map(({ records = [] }) => at(records, 0));
  }

  /** For a job with one record, which has no lookups or URN: the next rows past the head, if there are any. */
  async take(): Promise<RecordRows | undefined> {
    if (this.#isRewound) return undefined;
    this.#taking = this.#source.next().then(({ done, value }) => {
      const rows = done ? undefined : at(value.records ?? [], 0);
      for (const line of rows?.lines ?? []) this.#taken.add(line);
      return rows;
    });
    return this.#taking;
  }

  /** Ends a speculative write. If reading the file has failed, that is thrown here. */
  async rewind(): Promise<void> {
    this.#isRewound = true;
    // A driver may abort a load while a batch is still being read.
    await this.#taking;
  }

  /** Every batch. The lines that a speculative write took are read again from the file. */
  async *all(file: RereadableFile | undefined): AsyncGenerator<RecordBatch> {
    yield* this.head.splice(0);
    if (file && this.#taken.size > 0) yield* file.reread(this.#taken);
    for (let next = await this.#source.next(); !next.done; next = await this.#source.next()) yield next.value;
  }
}
