import { escaped } from '../journal.js';
import type { LoadBatch, LoadBatches } from './session.js';

const [TAB, LF, BACKSLASH, N] = [9, 10, 92, 78];

/** The numbers are lines and masks: whole, and not negative. Making a string of each is slow. */
function putDigits(bytes: Buffer, start: number, number: number): number {
  let end = start + 1;
  for (let limit = 10; limit <= number; limit *= 10) end++;
  for (let place = end - 1, rest = number; place >= start; place--, rest = Math.floor(rest / 10))
    bytes[place] = 48 + (rest % 10);
  return end;
}

function encode({ count, columns }: LoadBatch, sizeHint: number): Buffer {
  let bytes = Buffer.allocUnsafe(sizeHint);
  let end = 0;
  for (let row = 0; row < count; row++) {
    for (let c = 0; c < columns.length; c++) {
      const column = columns[c] as LoadBatch['columns'][number];
      const text = row < column.length ? column[row] : undefined;
      const most = end + (typeof text === 'string' ? text.length * 3 : 16) + 3;
      if (most > bytes.length) bytes = Buffer.concat([bytes.subarray(0, end)], most * 2);
      if (text === undefined || text === null) {
        bytes[end++] = BACKSLASH;
        bytes[end++] = N;
      } else if (typeof text === 'number') {
        end = putDigits(bytes, end, text);
      } else {
        // Most values are short and plain, and copying those here is several times quicker than a call to `write`.
        let i = 0;
        for (; i < text.length; i++) {
          const code = text.charCodeAt(i);
          if (code < 32 || code > 126 || code === BACKSLASH) break;
          bytes[end++] = code;
        }
        if (i < text.length) end += bytes.write(escaped(text.slice(i)), end);
      }
      bytes[end++] = TAB;
    }
    bytes[end - 1] = LF;
  }
  return bytes.subarray(0, end);
}

/** Encodes rows in the tab-separated form that both COPY and LOAD DATA read. */
export async function* tabSeparated(batches: LoadBatches): AsyncGenerator<Buffer> {
  let sizeHint = 1024;
  for await (const batch of batches) {
    if (batch.count === 0) continue;
    const bytes = encode(batch, sizeHint);
    sizeHint = Math.ceil(bytes.length * 1.1) + 1024;
    yield bytes;
  }
}
