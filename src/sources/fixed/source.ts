import type { SourceSettings } from '../../config/schemas/source.js';
import { InvalidFileError, LadingError } from '../../core/errors.js';
import { issueOf } from '../batches.js';
import { isBlank, type LineBatch, splitLines } from '../input/lines.js';
import { emptyFileError, type TextChunks } from '../input/text.js';
import type { RowBatch, Source } from '../source.js';
import { checkColumnCount, findHeader, headerWarnings, SAMPLE_ROWS, type SampleRow } from '../tables/header.js';
import { type FixedColumn, LineSplitter } from './line-splitter.js';
import { asString, charactersOf, splitRecords } from './records.js';

const TRUNCATED =
  'The last line is shorter than the others, and has no line end. The file was probably cut short. Ask for it again';
/** Database consoles print this below the header. */
const UNDERLINE = /^[-= ]+$/;

export function fixedColumnsOf({ columns = [] }: SourceSettings): FixedColumn[] {
  const sized = columns.filter((column) => typeof column === 'object' && column !== null);
  if (sized.length > 0 && sized.length === columns.length) return sized;
  throw new LadingError(
    'invalid_setting',
    'A fixed-width file needs a width for each column. Give source.columns as {name, width}, or a schema.ini as source.schema',
  );
}

/** `headerLine` is 0 if there is no header. */
async function* readRows(
  lines: AsyncIterable<LineBatch>,
  splitter: LineSplitter,
  headerLine: number,
): AsyncGenerator<RowBatch> {
  const { length } = splitter;
  let [lastWasFull, isPadded] = [false, false];
  const lastStart = length - (splitter.columns.at(-1)?.width ?? 0);
  let fullLine: string | undefined;
  for await (const { first, texts, fraction, lacksLineEnd } of lines) {
    const cells: string[] = [];
    const batch: RowBatch = { lines: [], cells, failures: [], fraction };
    for (const [i, rawLine] of texts.entries()) {
      const line = first + i;
      if (line <= headerLine || isBlank(rawLine)) continue;
      if (headerLine > 0 && line === headerLine + 1 && UNDERLINE.test(rawLine)) continue;
      const text = charactersOf(rawLine);
      const size = text.length;
      // In a file with unpadded lines, the only evidence is a line that ends in a digit or lacks a whole column.
      const isTruncated =
        lacksLineEnd && size < length && lastWasFull && (isPadded || /\d$/.test(rawLine) || size <= lastStart);
      const message = isTruncated
        ? TRUNCATED
        : size === length
          ? undefined
          : splitter.alignmentError(rawLine, fullLine);
      lastWasFull = size >= length;
      if (lastWasFull) fullLine = rawLine;
      isPadded ||= rawLine.endsWith(' ');
      if (message) {
        const surplus = size > length ? [asString(text.slice(length))] : [];
        batch.failures.push({
          code: isTruncated ? 'file_truncated' : 'row_malformed',
          line,
          message,
          cells: [...splitter.split(text), ...surplus],
        });
      } else {
        splitter.split(text, cells);
        batch.lines.push(line);
      }
    }
    yield batch;
  }
}

/**
 * Refuses a file that ends in the middle of a row. Apply it after the skips and the trailer, whose lines may be
 * short.
 */
export async function* checkLastLine(batches: AsyncIterable<RowBatch>): AsyncGenerator<RowBatch> {
  for await (const batch of batches) {
    const last = batch.failures.at(-1);
    if (last?.code === 'file_truncated') throw new InvalidFileError([issueOf(last)]);
    yield batch;
  }
}

async function sampleRows(lines: AsyncIterable<LineBatch>, splitter: LineSplitter, from: number): Promise<SampleRow[]> {
  const sample: SampleRow[] = [];
  for await (const { first, texts } of lines) {
    for (const [i, text] of texts.entries()) {
      if (first + i >= from && !isBlank(text))
        sample.push({ line: first + i, cells: splitter.split(charactersOf(text)) });
      if (sample.length === SAMPLE_ROWS) return sample;
    }
  }
  return sample;
}

/** With `hasExactLength`, records are split by their length and not at line ends. */
export function fixedLines(
  name: string,
  chunks: TextChunks,
  columns: FixedColumn[],
  hasExactLength = false,
): AsyncIterable<LineBatch> {
  return hasExactLength ? splitRecords(name, chunks, new LineSplitter(columns).length) : splitLines(chunks);
}

export async function openFixed(
  name: string,
  lines: () => AsyncIterable<LineBatch>,
  columns: FixedColumn[],
  headerSetting: boolean | number = false,
): Promise<Source> {
  checkColumnCount(name, columns.length);
  const splitter = new LineSplitter(columns);
  const headings = columns.map((column) => column.name);
  const sample = await sampleRows(lines(), splitter, Number(headerSetting));
  const [first] = sample;
  if (!first) throw emptyFileError(name, headerSetting);
  const found =
    headerSetting === true
      ? findHeader(
          sample,
          headings.filter((heading) => heading !== null),
        )
      : undefined;
  const header = headerSetting === false ? undefined : found && found.matches > 1 ? found : first;
  return {
    headings,
    header: header?.cells,
    hasNoHeader: true,
    warnings: headerWarnings(header?.cells, headings),
    batches: () => readRows(lines(), splitter, header?.line ?? 0),
  };
}
