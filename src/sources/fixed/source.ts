import type { SourceSettings } from '../../config/schemas/source.js';
import { InvalidFileError, LadingError } from '../../core/errors.js';
import { isBlank, type LineBatch, splitLines } from '../input/lines.js';
import { emptyFileError, type TextChunks } from '../input/text.js';
import type { RowBatch, Source } from '../source.js';
import { checkColumnCount, findHeader, headerWarnings, SAMPLE_ROWS, type SampleRow } from '../tables/header.js';
import { type FixedColumn, LineSplitter } from './line-splitter.js';
import { asString, charactersOf, splitRecords } from './records.js';

const CUT =
  'The last line is shorter than the others, and has no line end. The file was probably cut short. Ask for it again';
/** What a database's console draws below its headings. */
const UNDERLINE = /^[-= ]+$/;

export function fixedColumnsOf({ columns = [] }: SourceSettings): FixedColumn[] {
  const sized = columns.filter((column) => typeof column === 'object' && column !== null);
  if (sized.length > 0 && sized.length === columns.length) return sized;
  throw new LadingError(
    'A fixed-width file needs a width for each column. Give source.columns as {name, width}, or a schema.ini as source.schema',
  );
}

/** `headerLine` is 0 if there is no header. */
async function* readRows(
  lines: AsyncIterable<LineBatch>,
  ruler: LineSplitter,
  headerLine: number,
): AsyncGenerator<RowBatch> {
  const { length } = ruler;
  let [lastWasFull, isPadded] = [false, false];
  const lastStart = length - (ruler.columns.at(-1)?.width ?? 0);
  let model: string | undefined;
  for await (const { first, texts, fraction, lacksLineEnd: isUnended } of lines) {
    const cells: string[] = [];
    const batch: RowBatch = { lines: [], cells, failures: [], fraction };
    for (const [i, written] of texts.entries()) {
      const line = first + i;
      if (line <= headerLine || isBlank(written)) continue;
      if (headerLine > 0 && line === headerLine + 1 && UNDERLINE.test(written)) continue;
      const text = charactersOf(written);
      const size = text.length;
      // Where lines are not padded, it shows only by a number, or by a whole column that is missing.
      const isCut = isUnended && size < length && lastWasFull && (isPadded || /\d$/.test(written) || size <= lastStart);
      const message = isCut ? CUT : size === length ? undefined : ruler.alignmentError(written, model);
      lastWasFull = size >= length;
      if (lastWasFull) model = written;
      isPadded ||= written.endsWith(' ');
      if (message) {
        const surplus = size > length ? [asString(text.slice(length))] : [];
        batch.failures.push({ line, message, cells: [...ruler.split(text), ...surplus] });
      } else {
        ruler.split(text, cells);
        batch.lines.push(line);
      }
    }
    yield batch;
  }
}

/** Refuses a file that ends in a part of a row. It comes after the skips and the trailer, which may be short. */
export async function* checkLastLine(batches: AsyncIterable<RowBatch>): AsyncGenerator<RowBatch> {
  for await (const batch of batches) {
    const last = batch.failures.at(-1);
    if (last?.message === CUT) throw new InvalidFileError([{ line: last.line, message: CUT }]);
    yield batch;
  }
}

async function sampleRows(lines: AsyncIterable<LineBatch>, ruler: LineSplitter, from: number): Promise<SampleRow[]> {
  const early: SampleRow[] = [];
  for await (const { first, texts } of lines) {
    for (const [i, text] of texts.entries()) {
      if (first + i >= from && !isBlank(text)) early.push({ line: first + i, cells: ruler.split(charactersOf(text)) });
      if (early.length === SAMPLE_ROWS) return early;
    }
  }
  return early;
}

/** With `isExact`, records are told apart by their length and not by line ends. */
export function fixedLines(
  name: string,
  pieces: TextChunks,
  columns: FixedColumn[],
  isExact = false,
): AsyncIterable<LineBatch> {
  return isExact ? splitRecords(name, pieces, new LineSplitter(columns).length) : splitLines(pieces);
}

export async function openFixed(
  name: string,
  lines: () => AsyncIterable<LineBatch>,
  columns: FixedColumn[],
  wanted: boolean | number = false,
): Promise<Source> {
  checkColumnCount(name, columns.length);
  const ruler = new LineSplitter(columns);
  const headings = columns.map((column) => column.name);
  const early = await sampleRows(lines(), ruler, Number(wanted));
  const [first] = early;
  if (!first) throw emptyFileError(name, typeof wanted === 'number' ? ` from line ${wanted} on` : '');
  const found =
    wanted === true
      ? findHeader(
          early,
          headings.filter((heading) => heading !== null),
        )
      : undefined;
  const header = wanted === false ? undefined : found && found.fit > 1 ? found : first;
  return {
    headings,
    header: header?.cells,
    hasNoHeader: true,
    warnings: headerWarnings(header?.cells, headings),
    batches: () => readRows(lines(), ruler, header?.line ?? 0),
  };
}
