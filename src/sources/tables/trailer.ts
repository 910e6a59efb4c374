// A trailer is a last line that proves that the file is complete, often with a count of its rows.
import { InvalidFileError } from '../../core/errors.js';
import { compileRegex } from '../../core/regex.js';
import { counted, quoted } from '../../core/wording.js';
import { filterRows, mapBatches } from '../batches.js';
import { isBlank, type LineBatch } from '../input/lines.js';
import { emptyFileError, truncatedFileError } from '../input/text.js';
import type { Source } from '../source.js';

export interface Trailer {
  line: number;
  count: number | undefined;
}

export async function findTrailer(name: string, lines: AsyncIterable<LineBatch>, pattern: string): Promise<Trailer> {
  let last = { line: 0, text: '' };
  for await (const { first, texts } of lines) {
    const index = texts.findLastIndex((text) => !isBlank(text));
    if (index >= 0) last = { line: first + index, text: texts[index] ?? '' };
  }
  if (last.line === 0) throw emptyFileError(name);
  const regex = compileRegex(pattern, '');
  if ('mistake' in regex) throw new InvalidFileError('invalid_setting', `source.trailer ${regex.mistake}`);
  const [match] = regex.matchAll(last.text);
  if (!match) throw truncatedFileError(`${name} ends with ${quoted(last.text)}, which is not its trailer`);
  const count = match.groups?.count;
  if (count !== undefined && !/^[\d,. ]+$/.test(count))
    throw new InvalidFileError(
      'file_malformed',
      `The trailer of ${name} has ${quoted(count)} where its count of rows belongs. Check source.trailer`,
    );
  return { line: last.line, count: count === undefined ? undefined : Number(count.replace(/[,. ]/g, '')) };
}

/** Removes the trailer from the rows. If `skipIf` has matched it, it stays as a skipped row. */
export function withoutTrailer(source: Source, { line }: Trailer): Source {
  return mapBatches(source, async function* (batches) {
    for await (const batch of batches) {
      const isRow = batch.lines.at(-1) === line || batch.failures.some((row) => row.line === line && !row.skipped);
      yield isRow ? filterRows(batch, (each) => each !== line) : batch;
    }
  });
}

export function withCountCheck(name: string, source: Source, { count }: Trailer): Source {
  if (count === undefined) return source;
  return mapBatches(source, async function* (batches) {
    let rows = 0;
    for await (const batch of batches) {
      rows += batch.lines.length + batch.failures.filter(({ skipped }) => !skipped).length;
      yield batch;
    }
    if (rows !== count)
      throw truncatedFileError(`${name} has ${counted(rows, 'data row')}, and its trailer counts ${count}`);
  });
}
