import { writeField } from '../../../core/tab-separated.js';
import type { Value } from '../../../values/types.js';
import { escapeCell } from '../../journal.js';
import type { LoadBatch, LoadBatches } from '../session.js';

/** Send large chunks, because each write to the socket wakes the server. */
const CHUNK_BYTES = 1 << 18;
const [TAB, LF, POINT, ZERO, BACKSLASH, N] = [9, 10, 46, 48, 92, 78];
const MAX_INT = 2 ** 31 - 1;
/** The longest text of a double, as in `-0.0000012345678901234567`. */
const MAX_NUMBER_LENGTH = 25;

/** Writes a non-negative 31-bit integer, such as a line or a mask, without the cost of creating a string. */
export function putDigits(bytes: Uint8Array, start: number, number: number): number {
  let end = start + 1;
  for (let limit = 10; limit <= number; limit *= 10) end++;
  for (let place = end - 1, rest = number | 0; place >= start; place--) {
    const tens = (rest / 10) | 0;
    bytes[place] = ZERO + rest - tens * 10;
    rest = tens;
  }
  return end;
}

/** Writes a number as `String` does. That is slow, and most numbers are small integers or amounts of money. */
function putNumber(bytes: Buffer, start: number, number: number): number {
  if (number === (number & MAX_INT)) return putDigits(bytes, start, number);
  const cents = Math.round(number * 100);
  if (cents !== (cents & MAX_INT) || cents / 100 !== number) return start + bytes.write(String(number), start);
  const point = putDigits(bytes, start, (cents / 100) | 0);
  bytes[point] = POINT;
  bytes[point + 1] = ZERO + (((cents / 10) | 0) % 10);
  bytes[point + 2] = ZERO + (cents % 10);
  return point + (cents % 10 === 0 ? 2 : 3);
}

/** Encodes the tab-separated format that COPY, LOAD DATA and the journal share. */
export class TsvEncoder {
  #bytes = Buffer.allocUnsafe(1024);
  /** How many bytes are waiting to be taken. */
  size = 0;

  add({ count, columns }: LoadBatch): this {
    let end = this.size;
    for (let row = 0; row < count; row++) {
      for (let c = 0; c < columns.length; c++) {
        const list = columns[c] as LoadBatch['columns'][number];
        end = this.#put(end, row < list.length ? list[row] : undefined);
      }
      this.#bytes[end - 1] = LF;
    }
    this.size = end;
    return this;
  }

  addRow(row: (Value | number)[]): void {
    let end = this.size;
    for (let c = 0; c < row.length; c++) end = this.#put(end, row[c]);
    this.#bytes[end - 1] = LF;
    this.size = end;
  }

  /** The bytes are valid until more rows are added. */
  take(): Buffer {
    const bytes = this.#bytes.subarray(0, this.size);
    this.size = 0;
    return bytes;
  }

  #put(start: number, value: Value | number): number {
    const most = start + (typeof value === 'string' ? value.length * 3 : MAX_NUMBER_LENGTH) + 3;
    if (most > this.#bytes.length) this.#bytes = Buffer.concat([this.#bytes.subarray(0, start)], most * 2);
    const bytes = this.#bytes;
    let end = start;
    if (typeof value === 'string') end = writeField(bytes, start, value, escapeCell);
    else if (typeof value === 'number') end = putNumber(bytes, end, value);
    else {
      bytes[end++] = BACKSLASH;
      bytes[end++] = N;
    }
    bytes[end] = TAB;
    return end + 1;
  }
}

export async function* tabSeparated(batches: LoadBatches): AsyncGenerator<Buffer> {
  const encoder = new TsvEncoder();
  for await (const batch of batches) if (encoder.add(batch).size >= CHUNK_BYTES) yield Buffer.from(encoder.take());
  if (encoder.size > 0) yield Buffer.from(encoder.take());
}
