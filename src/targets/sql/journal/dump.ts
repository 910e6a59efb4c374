import type { Row, Session } from '../session.js';
import { TsvEncoder } from '../stage/tsv.js';

const DUMPED_AT_ONCE = 1 << 16;

/** Gathers rows into chunks of the tab-separated form. */
export class RowChunker {
  count = 0;
  readonly #encoder = new TsvEncoder();

  constructor(readonly onChunk: (chunk: Buffer) => void) {}

  /** Tells whether there is enough for a chunk. */
  add(row: Row): boolean {
    this.count++;
    this.#encoder.addRow(row);
    return this.#encoder.size >= DUMPED_AT_ONCE;
  }

  flush(): void {
    this.onChunk(this.#encoder.take());
  }
}

/** The usual way to `dump`. */
export async function dumpByRow(
  session: Pick<Session, 'each'>,
  sql: string,
  onChunk: (chunk: Buffer) => void,
): Promise<number> {
  const chunker = new RowChunker(onChunk);
  await session.each(sql, (row) => chunker.add(row) && chunker.flush());
  chunker.flush();
  return chunker.count;
}
