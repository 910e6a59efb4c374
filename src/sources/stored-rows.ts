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

const MARKS = { number: '#', date: '@', boolean: '?', json: '{', error: '!' } as const;
const KINDS = Object.fromEntries(Object.entries(MARKS).map(([kind, mark]) => [mark, kind as Typed['kind']]));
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

function stored(cell: Cell): string {
  if (typeof cell === 'string') return escaped(cell);
  if (cell === null) return '\\N';
  const { kind, text, shown } = cell;
  return shown === text
    ? `\\${MARKS[kind]}${escaped(text)}`
    : `\\${IN_FULL}${escaped(JSON.stringify([kind, text, shown]))}`;
}

function restored(text: string): Cell {
  if (text.charCodeAt(0) !== 92) return unescaped(text);
  const mark = text.charAt(1);
  const kind = KINDS[mark];
  if (kind) return new Typed(kind, unescaped(text.slice(2)));
  if (mark === IN_FULL) return new Typed(...(JSON.parse(unescaped(text.slice(2))) as [Typed['kind'], string, string]));
  return mark === 'N' ? null : unescaped(text);
}

/** Each write is done before it returns, so that a driver is held back by the disk. */
export function storeRows(name: string, fill: (writer: RowWriter) => Promise<void>): Promise<Input> {
  return Input.written(name, async (write) => {
    let text = '';
    await fill({
      headings(names) {
        refuseTooWide(name, names.length);
        write(`${START}"columns":${JSON.stringify(names)}}\n`);
      },
      row(cells) {
        text += `${cells.map(stored).join('\t')}\n`;
        if (text.length < BLOCK) return;
        write(text);
        text = '';
      },
    });
    write(text);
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
      const cells = text.split('\t');
      if (cells.length !== width || isUnended) throw damaged(input);
      batch.lines.push(first + i - 1);
      for (const cell of cells) batch.cells.push(restored(cell));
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
