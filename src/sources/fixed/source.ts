import { at } from '../../lists.js';
import { BadFile, Stop } from '../../problems.js';
import { type Cell, shownOf } from '../../values/typed.js';
import { counted, quoted } from '../../wording.js';
import { refuseTooWide } from '../header.js';
import { isBlank, type Lines, linesIn } from '../lines.js';
import type { SourceSettings } from '../settings.js';
import type { RowBatch, Source } from '../source.js';
import { isEmpty, type Pieces } from '../text.js';

export interface FixedColumn {
  name: string | null;
  width: number;
}

const SURROGATE = /[\ud800-\udfff]/;

/** Widths count characters, of which a string's own length takes some for two. */
const charactersOf = (text: string) => (SURROGATE.test(text) ? [...text] : text);
const joined = (part: string | string[]) => (typeof part === 'string' ? part : part.join(''));

export function fixedColumnsOf({ columns = [] }: SourceSettings): FixedColumn[] {
  const sized = columns.filter((column) => typeof column === 'object' && column !== null);
  if (sized.length > 0 && sized.length === columns.length) return sized;
  throw new Stop(
    'A fixed-width file needs a width for each column. Give source.columns as {name, width}, or a schema.ini as source.schema',
  );
}

/** Records of one exact length, which may hold line ends. One that follows a record is no part of the next. */
async function* recordsIn(name: string, pieces: Pieces, length: number): AsyncGenerator<Lines> {
  let [rest, first] = ['', 1];
  for await (const [piece, fraction] of pieces) {
    const text = charactersOf(rest + piece);
    const texts: string[] = [];
    let start = 0;
    for (;;) {
      while (text[start] === '\r' || text[start] === '\n') start++;
      if (start + length > text.length) break;
      texts.push(joined(text.slice(start, start + length)));
      start += length;
    }
    rest = joined(text.slice(start));
    yield { first, texts, fraction };
    first += texts.length;
  }
  if (!isBlank(rest))
    throw new BadFile(`${name} ends in the middle of record ${first}. It was probably cut short. Ask for it again`);
}

async function* rowsIn(
  lines: AsyncIterable<Lines>,
  columns: FixedColumn[],
  header: boolean | number,
): AsyncGenerator<RowBatch> {
  let length = 0;
  const ends = columns.map(({ width }) => {
    length += width;
    return length;
  });
  let awaitsHeader = header !== false;
  let [lastWasFull, isPadded] = [false, false];

  /** Editors drop the spaces that end a line, so a short one is sound, unless it stops inside a value that is set to the right. */
  function faultOf(size: number, cells: Cell[], surplus: string): string | undefined {
    if (surplus.trim() !== '')
      return `The line has ${counted(size, 'character')} where ${length} belong. Check for a value that is too wide`;
    const last = ends.findIndex((end) => end > size);
    if (last < 0 || !/^ +[-+]?[\d.,]+$/.test(shownOf(at(cells, last)))) return undefined;
    return `The line ends in the middle of ${quoted(at(columns, last).name ?? `column ${last + 1}`)}. Check for a missing character`;
  }

  for await (const { first, texts, fraction, isUnended } of lines) {
    const batch: RowBatch = { lines: [], cells: [], failures: [], fraction };
    const { cells } = batch;
    for (const [i, written] of texts.entries()) {
      const line = first + i;
      if (isBlank(written) || (typeof header === 'number' && line < header)) continue;
      if (awaitsHeader) {
        awaitsHeader = false;
        continue;
      }
      const text = charactersOf(written);
      const start = cells.length;
      for (let c = 0; c < ends.length; c++) cells.push(joined(text.slice(ends[c - 1] ?? 0, ends[c])));
      const size = text.length;
      // Where lines are not padded, only a number shows that it was cut.
      const isCut = isUnended && size < length && lastWasFull && (isPadded || /\d$/.test(written));
      const message = size === length ? undefined : faultOf(size, cells.slice(start), joined(text.slice(length)));
      lastWasFull = size >= length;
      isPadded ||= written.endsWith(' ');
      if (isCut) batch.failures.push({ line, cells: cells.splice(start), message: CUT });
      else if (message)
        batch.failures.push({
          line,
          cells: [...cells.splice(start), ...(size > length ? [joined(text.slice(length))] : [])],
          message,
        });
      else batch.lines.push(line);
    }
    yield batch;
  }
}

const CUT =
  'The last line is shorter than the others, and has no line end. The file was probably cut short. Ask for it again';

/** Refuses a file that ends in a part of a row. It comes after the skips and the trailer, which may be short. */
export async function* refuseCut(batches: AsyncIterable<RowBatch>): AsyncGenerator<RowBatch> {
  for await (const batch of batches) {
    const last = batch.failures.at(-1);
    if (last?.message === CUT) throw new BadFile([{ line: last.line, message: CUT }]);
    yield batch;
  }
}

/** With `isExact`, records are told apart by their length and not by line ends. */
export async function openFixed(
  name: string,
  text: () => Pieces,
  columns: FixedColumn[],
  header: boolean | number = false,
  isExact = false,
): Promise<Source> {
  refuseTooWide(name, columns.length);
  const length = columns.reduce((sum, { width }) => sum + width, 0);
  for await (const [piece] of text()) {
    if (isBlank(piece)) continue;
    const batches = () => rowsIn(isExact ? recordsIn(name, text(), length) : linesIn(text()), columns, header);
    return { headings: columns.map((column) => column.name), isHeadless: true, batches };
  }
  throw isEmpty(name);
}
