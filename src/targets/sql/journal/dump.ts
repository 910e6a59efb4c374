import { TsvEncoder } from '../stage/tsv.js';

const CHUNK_BYTES = 1 << 16;

/** Collects rows into chunks of tab-separated text. */
export class RowChunker {
  count = 0;
  readonly #encoder = new TsvEncoder();

  constructor(readonly onChunk: (chunk: Buffer) => void) {}

  add(row: (string | number | null)[]): void {
    this.count++;
    this.#encoder.addRow(row);
    if (this.#encoder.size >= CHUNK_BYTES) this.flush();
  }

  flush(): void {
    this.onChunk(this.#encoder.take());
  }
}
