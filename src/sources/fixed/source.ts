import type { SourceSettings } from '../../config/schemas/source.js';
import { InvalidFileError, LadingError } from '../../core/errors.js';
import { doubtsOn, EARLY_ROWS, type EarlyRow, findHeader, refuseTooWide } from '../header.js';
import { isBlank, type Lines, linesIn } from '../lines.js';
import type { RowBatch, Source } from '../source.js';
import { isEmpty, type Pieces } from '../text.js';
import { charactersOf, joined, recordsIn } from './records.js';
import { type FixedColumn, Ruler } from './ruler.js';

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
async function* rowsIn(lines: AsyncIterable<Lines>, ruler: Ruler, headerLine: number): AsyncGenerator<RowBatch> {
  const { length } = ruler;
  let [lastWasFull, isPadded] = [false, false];
  const lastStart = length - (ruler.columns.at(-1)?.width ?? 0);
  let model: string | undefined;
  for await (const { first, texts, fraction, isUnended } of lines) {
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
      const message = isCut ? CUT : size === length ? undefined : ruler.faultOf(written, model);
      lastWasFull = size >= length;
      if (lastWasFull) model = written;
      isPadded ||= written.endsWith(' ');
      if (message) {
        const surplus = size > length ? [joined(text.slice(length))] : [];
        batch.failures.push({ line, message, cells: [...ruler.cut(text), ...surplus] });
      } else {
        ruler.cut(text, cells);
        batch.lines.push(line);
      }
    }
    yield batch;
  }
}

/** Refuses a file that ends in a part of a row. It comes after the skips and the trailer, which may be short. */
export async function* refuseCut(batches: AsyncIterable<RowBatch>): AsyncGenerator<RowBatch> {
  for await (const batch of batches) {
    const last = batch.failures.at(-1);
    if (last?.message === CUT) throw new InvalidFileError([{ line: last.line, message: CUT }]);
    yield batch;
  }
}

async function earlyRows(lines: AsyncIterable<Lines>, ruler: Ruler, from: number): Promise<EarlyRow[]> {
  const early: EarlyRow[] = [];
  for await (const { first, texts } of lines) {
    for (const [i, text] of texts.entries()) {
      if (first + i >= from && !isBlank(text)) early.push({ line: first + i, cells: ruler.cut(charactersOf(text)) });
      if (early.length === EARLY_ROWS) return early;
    }
  }
  return early;
}

/** With `isExact`, records are told apart by their length and not by line ends. */
export function fixedLines(
  name: string,
  pieces: Pieces,
  columns: FixedColumn[],
  isExact = false,
): AsyncIterable<Lines> {
  return isExact ? recordsIn(name, pieces, new Ruler(columns).length) : linesIn(pieces);
}

export async function openFixed(
  name: string,
  lines: () => AsyncIterable<Lines>,
  columns: FixedColumn[],
  wanted: boolean | number = false,
): Promise<Source> {
  refuseTooWide(name, columns.length);
  const ruler = new Ruler(columns);
  const headings = columns.map((column) => column.name);
  const early = await earlyRows(lines(), ruler, Number(wanted));
  const [first] = early;
  if (!first) throw isEmpty(name, typeof wanted === 'number' ? ` from line ${wanted} on` : '');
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
    isHeadless: true,
    warnings: doubtsOn(header?.cells, headings),
    batches: () => rowsIn(lines(), ruler, header?.line ?? 0),
  };
}
