import { columnNamesOf, type SourceSettings } from '../../config/schemas/source.js';
import { InvalidFileError } from '../../core/errors.js';
import { looseName } from '../../core/names.js';
import { counted, figure, quoted } from '../../core/wording.js';
import type { Input } from '../input/input.js';
import { END_OF_FILE, rowTooLongError } from '../input/lines.js';
import { emptyFileError, readFirstChunk, readText } from '../input/text.js';
import { MAX_ROW_LENGTH, type RowBatch, type Source } from '../source.js';
import { headerWarnings, headingsOf, NEEDS_NAMES } from '../tables/header.js';
import { type CsvLayout, DELIMITERS, detectLayout, usualWidth } from './layout.js';
import { type RowSink, Tokenizer } from './tokenizer.js';

const UNCLOSED = 'A quote is not closed. End the value with a quote, and write each quote inside it twice';

/** Sorts the tokenizer's rows into the header, rows of the right width, and failures. */
class RowCollector implements RowSink {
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

  row(line: number, cells: string[], start: number, end: number): boolean {
    let filled = start;
    while (filled < end && cells[filled]?.trim() === '') filled++;
    const width = end - start;
    if (filled === end || line < this.firstLine || (width === 1 && cells[start] === END_OF_FILE)) return false;
    const isHeader = this.hasHeader && !this.first;
    this.first ??= cells.slice(start, end);
    this.#width ??= width;
    if (isHeader) return false;
    if (width === this.#width) this.#lines.push(line);
    else
      this.#failures.push({
        code: 'row_malformed',
        line,
        message: this.#wrongWidthMessage(width, this.#width),
        cells: cells.slice(start, end),
      });
    return width === this.#width;
  }

  unclosedQuote(line: number, cells: string[]): void {
    if (line < this.firstLine) return;
    if (this.hasHeader && !this.first)
      throw new InvalidFileError('file_malformed', `The header on line ${line} is unreadable. ${UNCLOSED}`);
    this.#failures.push({ code: 'row_malformed', line, message: UNCLOSED, cells });
  }

  take(cells: string[], fraction: number): RowBatch {
    const batch = { lines: this.#lines, cells, failures: this.#failures, fraction };
    [this.#lines, this.#failures] = [[], []];
    return batch;
  }

  #wrongWidthMessage(width: number, expected: number): string {
    const advice =
      width > expected ? 'Put quotes around a value that holds the delimiter' : 'Give every field, even if empty';
    return `The row has ${counted(width, 'field')} where ${figure(expected)} belong. ${advice}`;
  }
}

async function* textAfter(input: Input, encoding: string | undefined, chunksRead: number): AsyncGenerator<string> {
  let seen = 0;
  for await (const [text] of readText(input, encoding)) if (++seen > chunksRead) yield text;
}

async function* read(
  input: Input,
  settings: SourceSettings,
  layout: CsvLayout,
  rows: RowCollector,
): AsyncGenerator<RowBatch> {
  const tokenizer = new Tokenizer(layout.dialect, rows);
  let chunksRead = 0;
  let unread = '';
  for await (const [text, fraction] of readText(input, settings.encoding)) {
    chunksRead++;
    unread += text;
    // Each push scans the pending row again from its start. Doubling the size of the pushes keeps that linear.
    const pending = tokenizer.pendingRow.length;
    if (unread.length < pending && pending + unread.length <= MAX_ROW_LENGTH) continue;
    tokenizer.push(unread, false);
    unread = '';
    const { line, length, inQuotes } = tokenizer.pendingRow;
    if (length > MAX_ROW_LENGTH) {
      if (!inQuotes || !(await tokenizer.skipUnclosedQuote(textAfter(input, settings.encoding, chunksRead)))) {
        throw rowTooLongError(line);
      }
      tokenizer.push('', false);
    }
    yield rows.take(tokenizer.take(), fraction);
  }
  tokenizer.push(unread, true);
  yield rows.take(tokenizer.take(), 1);
}

/** With `numbersColumns`, the columns of a file with no header are named F1, F2 and so on. */
export async function openCsv(
  input: Input,
  settings: SourceSettings,
  expected: string[],
  numbersColumns = false,
): Promise<Source> {
  const hasHeader = settings.header !== false;
  const names = columnNamesOf(settings);
  if (!hasHeader && !names && !numbersColumns) throw NEEDS_NAMES;
  const start = await readFirstChunk(input, settings.encoding);
  const layout = detectLayout(input.name, start, settings, expected);
  const width = hasHeader ? undefined : (names?.length ?? usualWidth(start, layout));
  const newRows = () => new RowCollector(layout.firstLine, hasHeader, width);

  const rows = newRows();
  for await (const _ of read(input, settings, layout, rows)) if (rows.first) break;
  const { first } = rows;
  if (!first) throw emptyFileError(input.name, settings.header);
  if (first.some((cell) => /[^\P{Cc}\t\n\r]/u.test(cell)) && hasHeader) {
    throw new InvalidFileError(
      'wrong_encoding',
      `${input.name} starts with control characters, so it is not a text table`,
      { remedy: { setting: 'encoding', value: 'utf-16le', purpose: 'If it is UTF-16' } },
    );
  }
  const [firstCell = '', second] = first;
  const betterDelimiter =
    hasHeader &&
    second === undefined &&
    DELIMITERS.find(
      (each) => firstCell.split(each).filter((name) => expected.map(looseName).includes(looseName(name))).length > 1,
    );
  if (betterDelimiter && settings.delimiter !== undefined && betterDelimiter !== settings.delimiter)
    throw new InvalidFileError(
      'wrong_format',
      `${input.name} has the delimiter ${quoted(betterDelimiter)}, not ${quoted(settings.delimiter)}`,
      { remedy: { setting: 'delimiter', purpose: 'To change the delimiter' } },
    );
  const numbered = Array.from({ length: width ?? first.length }, (_, cell) => `F${cell + 1}`);
  return {
    headings: headingsOf(input.name, hasHeader ? first : numbersColumns ? numbered : undefined, names),
    header: hasHeader ? first : undefined,
    detectedSettings: { delimiter: layout.dialect.delimiter },
    warnings: [...layout.warnings, ...headerWarnings(hasHeader ? first : undefined, names)],
    batches: () => read(input, settings, layout, newRows()),
  };
}
