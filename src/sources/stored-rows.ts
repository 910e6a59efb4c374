// Rows that came from no file, kept as one: a query's result, parameters, or what a pipeline has gathered. A line of JSON
// has the headings. Each row is a line of tab-separated cells, which reads several times as fast as JSON does. `\N` is
// null, and a backslash and a mark start a typed value.
import { BadFile } from '../problems.js';
import { type Cell, Typed } from '../values/typed.js';
import { refuseTooWide } from './header.js';
import { Input } from './input.js';
import { linesIn } from './lines.js';
import type { RowBatch, Source } from './source.js';
import { textOf } from './text.js';

const START = '{"lading":"rows",';
const BLOCK = 1 << 16;
const [TAB, LF, BACKSLASH] = [9, 10, 92];

const MARKS = { number: '#', date: '@', boolean: '?', json: '{', error: '!' } as const;
const KINDS = new Map<string, Typed['kind']>(
  Object.entries(MARKS).map(([kind, mark]) => [mark, kind as Typed['kind']]),
);
/** Starts a typed value that is shown otherwise than it is, as a JSON array. */
const IN_FULL = '*';
const SPECIAL = /[\\\t\n\r]/;
const ESCAPES: Record<string, string> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };
const UNESCAPES: Record<string, string> = { t: '\t', n: '\n', r: '\r' };

const escaped = (text: string) =>
  SPECIAL.test(text) ? text.replace(/[\\\t\n\r]/g, (char) => ESCAPES[char] ?? char) : text;
const unescaped = (text: string) =>
  text.includes('\\') ? text.replace(/\\(.)/g, (_, char: string) => UNESCAPES[char] ?? char) : text;

export interface RowWriter {
  headings(names: string[]): void;
  row(cells: Cell[]): void;
}

/** Spells rows straight into bytes. Joining their texts first costs three times as much. */
class Encoder {
  #bytes = Buffer.allocUnsafe(2 * BLOCK);
  #end = 0;

  constructor(readonly write: (bytes: Buffer) => void) {}

  row(cells: Cell[]): void {
    for (const cell of cells) {
      if (typeof cell === 'string') this.#put(cell, '');
      else if (cell === null) this.#put('', 'N');
      else if (cell.shown === cell.text) this.#put(cell.text, MARKS[cell.kind]);
      else this.#put(JSON.stringify([cell.kind, cell.text, cell.shown]), IN_FULL);
    }
    if (cells.length === 0) this.#put('', '');
    this.#bytes[this.#end - 1] = LF;
    if (this.#end >= BLOCK) this.flush();
  }

  flush(): void {
    this.write(this.#bytes.subarray(0, this.#end));
    this.#end = 0;
  }

  /** Adds a cell and a tab. */
  #put(text: string, mark: string): void {
    // No character takes more than three bytes, escaped or not.
    const room = 3 * text.length + 3;
    if (this.#end + room > this.#bytes.length) {
      this.flush();
      if (room > this.#bytes.length) this.#bytes = Buffer.allocUnsafe(room);
    }
    const bytes = this.#bytes;
    let end = this.#end;
    if (mark !== '') {
      bytes[end++] = BACKSLASH;
      bytes[end++] = mark.charCodeAt(0);
    }
    for (let i = 0; i < text.length; i++) {
      const code = text.charCodeAt(i);
      if (code < 0x20 || code > 0x7e || code === BACKSLASH) {
        end += bytes.write(escaped(text.slice(i)), end);
        break;
      }
      bytes[end++] = code;
    }
    bytes[end] = TAB;
    this.#end = end + 1;
  }
}

/** For a cell that has a backslash. */
function restored(text: string): Cell {
  if (text.charCodeAt(0) !== BACKSLASH) return unescaped(text);
  const mark = text.charAt(1);
  const kind = KINDS.get(mark);
  if (kind) return new Typed(kind, unescaped(text.slice(2)));
  if (mark === IN_FULL) return new Typed(...(JSON.parse(unescaped(text.slice(2))) as [Typed['kind'], string, string]));
  return mark === 'N' ? null : unescaped(text);
}

/** Adds a line's cells to a list. Most have no backslash, or only that of their mark, and are cut out at one go. */
function addCells(line: string, cells: Cell[]): void {
  let slash = line.indexOf('\\');
  for (let start = 0; start <= line.length; ) {
    const tab = line.indexOf('\t', start);
    const end = tab < 0 ? line.length : tab;
    if (slash < 0 || slash > end) cells.push(line.slice(start, end));
    else {
      const kind = slash === start ? KINDS.get(line.charAt(start + 1)) : undefined;
      slash = line.indexOf('\\', slash + 1);
      const isPlain = slash < 0 || slash > end;
      cells.push(kind && isPlain ? new Typed(kind, line.slice(start + 2, end)) : restored(line.slice(start, end)));
      if (!isPlain) slash = line.indexOf('\\', end);
    }
    start = end + 1;
  }
}

/** Each write is done before it returns, so that a driver is held back by the disk. */
export function storeRows(name: string, fill: (writer: RowWriter) => Promise<void>): Promise<Input> {
  return Input.written(name, async (write) => {
    const encoder = new Encoder(write);
    await fill({
      headings(names) {
        refuseTooWide(name, names.length);
        write(`${START}"columns":${JSON.stringify(names)}}\n`);
      },
      row: (cells) => encoder.row(cells),
    });
    encoder.flush();
  });
}

export const isStoredRows = async (input: Input) => (await input.start(START.length)) === START;

const damaged = ({ name }: Input) =>
  new BadFile(`${name} holds the stored rows of a run, and is damaged or cut short. Run its query again`);

async function* rowsIn(input: Input, width: number): AsyncGenerator<RowBatch> {
  for await (const { first, texts, fraction, isUnended } of linesIn(textOf(input))) {
    const batch: RowBatch = { lines: [], cells: [], failures: [], fraction };
    for (const [i, text] of texts.entries()) {
      if (first + i === 1) continue;
      addCells(text, batch.cells);
      if (batch.cells.length !== batch.lines.push(first + i - 1) * width || isUnended) throw damaged(input);
    }
    yield batch;
  }
}

export async function openStoredRows(input: Input): Promise<Source> {
  for await (const { texts } of linesIn(textOf(input))) {
    if (texts[0] === undefined) continue;
    try {
      const headings: string[] = JSON.parse(texts[0]).columns;
      return { headings, hasErrors: true, batches: () => rowsIn(input, headings.length) };
    } catch {
      break;
    }
  }
  throw damaged(input);
}
