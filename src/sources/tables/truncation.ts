// Signs that a text file was truncated in its last line. None is proof, since a last line needs no line end (RFC
// 4180).

import type { SourceSettings } from '../../config/schemas/source.js';
import { quoted } from '../../core/wording.js';
import { shownText } from '../../values/typed.js';
import { mapBatches } from '../batches.js';
import type { Input } from '../input/input.js';
import { END_OF_FILE } from '../input/lines.js';
import { binaryKindOf } from '../input/text.js';
import type { Source } from '../source.js';

const SAMPLE_BYTES = 1024;

/** Dropping the zero bytes lets the ASCII characters of UTF-16 be read like those of other encodings. */
const withoutZeros = (bytes: string) => bytes.replaceAll('\0', '');

/** Whether the file is text whose last line has no line end. A JSON or XML document that ends in a bracket needs none. */
export async function endsMidLine(input: Input): Promise<boolean> {
  const [start, end] = await Promise.all([input.firstBytes(SAMPLE_BYTES), input.lastBytes(SAMPLE_BYTES)]);
  if (binaryKindOf(start)) return false;
  const last = withoutZeros(end).at(-1) ?? '';
  const isDocument = /^(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*[[{<]/.test(withoutZeros(start));
  return !['\n', '\r', END_OF_FILE, ...(isDocument ? ']}>' : '')].includes(last);
}

const decimalsOf = (value: string) => /\d[.,](\d+)$/.exec(value)?.[1]?.length ?? 0;

/** Adds a warning if a CSV file stops in an unquoted value that is shorter, or has fewer decimals, than all others in its column. */
export async function withTruncationWarning(
  input: Input,
  source: Source,
  { quote = '"' }: SourceSettings,
): Promise<Source> {
  const width = source.headings.length;
  const column = source.headings.at(-1);
  if (!column || !(await endsMidLine(input))) return source;
  if (quote !== '' && withoutZeros(await input.lastBytes(2)).endsWith(quote)) return source;
  const warnings = source.warnings ?? [];
  let hasWarned = false;
  return mapBatches({ ...source, warnings }, async function* (batches) {
    let [value, line, lastFailure] = ['', 0, 0];
    let [minLength, minDecimals] = [Infinity, Infinity];
    for await (const batch of batches) {
      for (let row = 0; row < batch.lines.length; row++) {
        if (line > 0) minLength = Math.min(minLength, value.length);
        if (value !== '' && minDecimals > 0) minDecimals = Math.min(minDecimals, decimalsOf(value));
        value = shownText(batch.cells[(row + 1) * width - 1] ?? null);
        line = batch.lines[row] ?? 0;
      }
      lastFailure = batch.failures.at(-1)?.line ?? lastFailure;
      yield batch;
    }
    const isShort = minLength < Infinity && value.length < minLength;
    const lacksDecimals = minDecimals < Infinity && value !== '' && decimalsOf(value) < minDecimals;
    if (hasWarned || lastFailure > line || !(isShort || lacksDecimals)) return;
    hasWarned = true;
    const evidence = isShort ? 'is shorter than' : 'has fewer decimals than';
    const message = `The file may be cut off: its last line has no line end, and ${quoted(value)} ${evidence} every other value in its column. Check that value with the sender`;
    warnings.push({ code: 'file_truncated', line, column, value, message });
  });
}
