import { escaped } from '../journal.js';
import { blocksOf } from './blocks.js';
import type { LoadBatch, LoadBatches } from './session.js';

/** Each write to a socket wakes the server. */
const SENT_AT_ONCE = 1 << 18;
const [TAB, LF, BACKSLASH, N] = [9, 10, 92, 78];

/** The numbers are lines and masks: whole, not negative, and within 31 bits. Making a string of each is slow. */
export function putDigits(bytes: Uint8Array, start: number, number: number): number {
  let end = start + 1;
  for (let limit = 10; limit <= number; limit *= 10) end++;
  for (let place = end - 1, rest = number | 0; place >= start; place--) {
    const tens = (rest / 10) | 0;
    bytes[place] = 48 + rest - tens * 10;
    rest = tens;
  }
  return end;
}

/** Most values are short, and copying those here is several times quicker than a call to `write`. */
function putText(bytes: Buffer, start: number, text: string): number {
  const { length } = text;
  let end = start;
  for (let i = 0; i < length; i++) {
    const code = text.charCodeAt(i);
    if (code < 0x80) {
      if (code < 32 || code === BACKSLASH) return end + bytes.write(escaped(text.slice(i)), end);
      bytes[end++] = code;
    } else if (code < 0x800) {
      bytes[end++] = 0xc0 | (code >> 6);
      bytes[end++] = 0x80 | (code & 63);
    } else return end + bytes.write(escaped(text.slice(i)), end);
  }
  return end;
}

export function encode({ count, columns }: LoadBatch, sizeHint: number): Buffer {
  let bytes = Buffer.allocUnsafe(sizeHint);
  let end = 0;
  for (let row = 0; row < count; row++) {
    for (let c = 0; c < columns.length; c++) {
      const list = columns[c] as LoadBatch['columns'][number];
      const value = row < list.length ? list[row] : undefined;
      const most = end + (typeof value === 'string' ? value.length * 3 : 16) + 3;
      if (most > bytes.length) bytes = Buffer.concat([bytes.subarray(0, end)], most * 2);
      if (typeof value === 'string') end = putText(bytes, end, value);
      else if (typeof value === 'number') end = putDigits(bytes, end, value);
      else {
        bytes[end++] = BACKSLASH;
        bytes[end++] = N;
      }
      bytes[end++] = TAB;
    }
    bytes[end - 1] = LF;
  }
  return bytes.subarray(0, end);
}

async function* encoded(batches: LoadBatches): AsyncGenerator<Buffer> {
  let sizeHint = 1024;
  for await (const batch of batches) {
    if (batch.count === 0) continue;
    const bytes = encode(batch, sizeHint);
    sizeHint = Math.ceil(bytes.length * 1.1) + 1024;
    yield bytes;
  }
}

/** Encodes rows in the tab-separated form that both COPY and LOAD DATA read. */
export async function* tabSeparated(batches: LoadBatches): AsyncGenerator<Buffer> {
  for await (const block of blocksOf(encoded(batches), SENT_AT_ONCE, ({ length }) => length))
    yield Buffer.concat(block);
}
