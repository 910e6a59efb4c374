import { BadFile, Stop } from '../../problems.js';
import { counted, figure } from '../../wording.js';
import type { Input } from '../input.js';
import { MAX_COLUMNS, type RowBatch, type Source, type SourceSettings } from '../source.js';
import { textOf } from '../text.js';
import { type Layout, layoutOf } from './layout.js';
import { isRejects, REJECT_COLUMNS, unescaped } from './rejects.js';
import { type RowSink, Tokenizer } from './tokenizer.js';

export const MAX_ROW_LENGTH = 16_000_000;
const UNCLOSED = 'A quote is not closed. End the value with a quote, and write each quote inside it twice';

/** Sorts the tokenizer's rows into the header, rows of the right width, and failures. */
class Rows implements RowSink {
  cells: string[] = [];
  /** The header, or the first row where there is no header. */
  first: string[] | undefined;
  #lines: number[] = [];
  #failures: RowBatch['failures'] = [];
  #width: number | undefined;

  constructor(
    readonly firstLine: number,
    readonly hasHeader: boolean,
    width: number | undefined,
  ) {
    this.#width = width;
  }

  row(line: number, start: number): void {
    const { cells } = this;
    let filled = start;
    while (filled < cells.length && cells[filled]?.trim() === '') filled++;
    if (filled < cells.length && line >= this.firstLine) {
      const width = cells.length - start;
      const isHeader = this.hasHeader && !this.first;
      this.first ??= cells.slice(start);
      this.#width ??= width;
      if (!isHeader && width === this.#width) {
        this.#lines.push(line);
        return;
      }
      if (!isHeader)
        this.#failures.push({ line, message: this.#wrongWidth(width, this.#width), cells: cells.slice(start) });
    }
    cells.length = start;
  }

  unclosedQuote(line: number, cells: string[]): void {
    if (line < this.firstLine) return;
    if (this.hasHeader && !this.first) throw new BadFile(`The header on line ${line} is unreadable. ${UNCLOSED}`);
    this.#failures.push({ line, message: UNCLOSED, cells });
  }

  take(fraction: number): RowBatch {
    const batch = { lines: this.#lines, cells: this.cells, failures: this.#failures, fraction };
    [this.#lines, this.cells, this.#failures] = [[], [], []];
    return batch;
  }

  #wrongWidth(width: number, expected: number): string {
    const remedy =
      width > expected ? 'Put quotes around a value that holds the delimiter' : 'Give every field, even if empty';
    return `The row has ${counted(width, 'field')} where ${figure(expected)} belong. ${remedy}`;
  }
}

async function* textAfter(input: Input, encoding: string | undefined, pieces: number): AsyncGenerator<string> {
  let seen = 0;
  for await (const [text] of textOf(input, encoding)) if (++seen > pieces) yield text;
}

async function* read(input: Input, settings: SourceSettings, layout: Layout, rows: Rows): AsyncGenerator<RowBatch> {
  const tokenizer = new Tokenizer(layout.punctuation, rows);
  let pieces = 0;
  let unread = '';
  for await (const [text, fraction] of textOf(input, settings.encoding)) {
    pieces++;
    unread += text;
    // A long row is scanned from its start at each push, so the pushes grow with it.
    const waiting = tokenizer.waiting.length;
    if (unread.length < waiting && waiting + unread.length <= MAX_ROW_LENGTH) continue;
    tokenizer.push(unread, false);
    unread = '';
    const { line, length, inQuotes } = tokenizer.waiting;
    if (length > MAX_ROW_LENGTH) {
      if (!inQuotes || !(await tokenizer.giveUpUnlessClosed(textAfter(input, settings.encoding, pieces)))) {
        throw new BadFile(
          `The row on line ${line} is longer than the limit of ${figure(MAX_ROW_LENGTH)} characters. Check its quotes and line end`,
        );
      }
      tokenizer.push('', false);
    }
    yield rows.take(fraction);
  }
  tokenizer.push(unread, true);
  yield rows.take(1);
}

async function* unescapedRows(source: Source): AsyncGenerator<RowBatch> {
  for await (const batch of source.batches()) yield { ...batch, cells: batch.cells.map(unescaped) };
}

export async function openCsv(input: Input, settings: SourceSettings): Promise<Source> {
  const [start = ''] = (await textOf(input, settings.encoding).next()).value ?? [];
  if (!isRejects(start)) return openDelimited(input, settings, start);
  // A rejects file has its own layout, whatever that of the file that it came from was.
  const source = await openDelimited(input, { encoding: settings.encoding }, start);
  const headings = source.headings.map((heading) =>
    !heading || REJECT_COLUMNS.includes(heading) ? null : unescaped(heading),
  );
  return { ...source, headings, isRejects: true, batches: () => unescapedRows(source) };
}

async function openDelimited(input: Input, settings: SourceSettings, start: string): Promise<Source> {
  const hasHeader = settings.header !== false;
  if (!hasHeader && !settings.columns)
    throw new Stop('A file with no header needs --columns (source.columns) to name them');
  const layout = layoutOf(input.name, start, settings);
  const newRows = () => new Rows(layout.firstLine, hasHeader, hasHeader ? undefined : settings.columns?.length);

  const rows = newRows();
  for await (const _ of read(input, settings, layout, rows)) if (rows.first) break;
  const { first } = rows;
  if (!first) {
    const where = typeof settings.header === 'number' ? ` from line ${settings.header} on` : '';
    throw new BadFile(`${input.name} is empty${where}. Check that it was saved or sent in full`);
  }
  if (first.some((cell) => /[^\P{Cc}\t\n\r]/u.test(cell)) && hasHeader) {
    throw new BadFile(
      `${input.name} starts with control characters, so it is not a table in text. If it is UTF-16, give --encoding utf-16le`,
    );
  }
  if (first.length > MAX_COLUMNS) {
    throw new BadFile(`${input.name} has ${figure(first.length)} columns, and the limit is ${figure(MAX_COLUMNS)}`);
  }
  if (hasHeader && settings.columns && settings.columns.length !== first.length) {
    throw new BadFile(
      `${input.name} has ${counted(first.length, 'column')}, and source.columns names ${settings.columns.length}. Name each, or null to skip it`,
    );
  }
  return {
    headings: settings.columns ?? first.map((heading) => heading.trim()),
    delimiter: layout.punctuation.delimiter,
    batches: () => read(input, settings, layout, newRows()),
  };
}
