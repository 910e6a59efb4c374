import { columnNamesOf, type SourceSettings } from '../../config/schemas/source.js';
import { InvalidFileError } from '../../core/errors.js';
import { looseName } from '../../core/names.js';
import { counted, figure, quoted } from '../../core/wording.js';
import type { Input } from '../input/input.js';
import { END_OF_FILE, rowTooLongError } from '../input/lines.js';
import { emptyFileError, readFirstChunk, readText } from '../input/text.js';
import { MAX_ROW_LENGTH, type RowBatch, type Source } from '../source.js';
import { headerWarnings, headingsOf, NEEDS_NAMES } from '../tables/header.js';
import { type CsvLayout, detectLayout, usualWidth } from './layout.js';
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
    else this.#failures.push({ line, message: this.#wrongWidth(width, this.#width), cells: cells.slice(start, end) });
    return width === this.#width;
  }

  unclosedQuote(line: number, cells: string[]): void {
    if (line < this.firstLine) return;
    if (this.hasHeader && !this.first)
      throw new InvalidFileError(`The header on line ${line} is unreadable. ${UNCLOSED}`);
    this.#failures.push({ line, message: UNCLOSED, cells });
  }

  take(cells: string[], fraction: number): RowBatch {
    const batch = { lines: this.#lines, cells, failures: this.#failures, fraction };
    [this.#lines, this.#failures] = [[], []];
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
  for await (const [text] of readText(input, encoding)) if (++seen > pieces) yield text;
}

async function* read(
  input: Input,
  settings: SourceSettings,
  layout: CsvLayout,
  rows: RowCollector,
): AsyncGenerator<RowBatch> {
  const tokenizer = new Tokenizer(layout.dialect, rows);
  let pieces = 0;
  let unread = '';
  for await (const [text, fraction] of readText(input, settings.encoding)) {
    pieces++;
    unread += text;
    // A long row is scanned from its start at each push, so the pushes grow with it.
    const waiting = tokenizer.pendingRow.length;
    if (unread.length < waiting && waiting + unread.length <= MAX_ROW_LENGTH) continue;
    tokenizer.push(unread, false);
    unread = '';
    const { line, length, inQuotes } = tokenizer.pendingRow;
    if (length > MAX_ROW_LENGTH) {
      if (!inQuotes || !(await tokenizer.skipUnclosedQuote(textAfter(input, settings.encoding, pieces)))) {
        throw rowTooLongError(line);
      }
      tokenizer.push('', false);
    }
    yield rows.take(tokenizer.take(), fraction);
  }
  tokenizer.push(unread, true);
  yield rows.take(tokenizer.take(), 1);
}

/** With `numbers`, columns that have no header are named F1, F2 and so on. */
export async function openCsv(
  input: Input,
  settings: SourceSettings,
  expected: string[],
  numbers = false,
): Promise<Source> {
  const hasHeader = settings.header !== false;
  const names = columnNamesOf(settings);
  if (!hasHeader && !names && !numbers) throw NEEDS_NAMES;
  const start = await readFirstChunk(input, settings.encoding);
  const layout = detectLayout(input.name, start, settings, expected);
  const width = hasHeader ? undefined : (names?.length ?? usualWidth(start, layout));
  const newRows = () => new RowCollector(layout.firstLine, hasHeader, width);

  const rows = newRows();
  for await (const _ of read(input, settings, layout, rows)) if (rows.first) break;
  const { first } = rows;
  if (!first)
    throw emptyFileError(input.name, typeof settings.header === 'number' ? ` from line ${settings.header} on` : '');
  if (first.some((cell) => /[^\P{Cc}\t\n\r]/u.test(cell)) && hasHeader) {
    throw new InvalidFileError(
      `${input.name} starts with control characters, so it is not a table in text. If it is UTF-16, give --encoding utf-16le`,
    );
  }
  const [whole = '', second] = first;
  const other =
    hasHeader &&
    second === undefined &&
    [',', ';', '\t', '|'].find(
      (each) => whole.split(each).filter((name) => expected.map(looseName).includes(looseName(name))).length > 1,
    );
  if (other && settings.delimiter !== undefined && other !== settings.delimiter)
    throw new InvalidFileError(
      `${input.name} is split at ${quoted(other)}, and source.delimiter is ${quoted(settings.delimiter)}. Correct that, or remove it`,
    );
  const numbered = Array.from({ length: width ?? first.length }, (_, cell) => `F${cell + 1}`);
  return {
    headings: headingsOf(input.name, hasHeader ? first : numbers ? numbered : undefined, names),
    header: hasHeader ? first : undefined,
    detectedSettings: { delimiter: layout.dialect.delimiter },
    warnings: [...layout.warnings, ...headerWarnings(hasHeader ? first : undefined, names)],
    batches: () => read(input, settings, layout, newRows()),
  };
}
