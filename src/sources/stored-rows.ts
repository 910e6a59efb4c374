// Rows that came from no file, kept as one: the result of a query, or parameters. It is JSON Lines: the headings, and
// then an array for each row, in which a typed value is [kind, text] or [kind, text, shown].
import { BadFile } from '../problems.js';
import { type Cell, Typed } from '../values/typed.js';
import { refuseTooWide } from './header.js';
import { Input } from './input.js';
import { linesIn } from './lines.js';
import type { RowBatch, Source } from './source.js';
import { textOf } from './text.js';

const START = '{"lading":"rows",';
const BLOCK = 1 << 16;

type Stored = string | null | [kind: Typed['kind'], text: string, shown?: string];

export interface RowWriter {
  headings(names: string[]): void;
  row(cells: Cell[]): void;
}

function stored(cell: Cell): Stored {
  if (typeof cell === 'string' || cell === null) return cell;
  return cell.shown === cell.text ? [cell.kind, cell.text] : [cell.kind, cell.text, cell.shown];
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
        text += `${JSON.stringify(cells.map(stored))}\n`;
        if (text.length < BLOCK) return;
        write(text);
        text = '';
      },
    });
    write(text);
  });
}

export const isStoredRows = async (input: Input) => (await input.start(START.length)) === START;

function parsed<T>({ name }: Input, text: string): T {
  try {
    return JSON.parse(text);
  } catch {
    throw new BadFile(`${name} holds the stored rows of a run, and is damaged or cut short. Run its query again`);
  }
}

async function* rowsIn(input: Input): AsyncGenerator<RowBatch> {
  for await (const { first, texts, fraction } of linesIn(textOf(input))) {
    const batch: RowBatch = { lines: [], cells: [], failures: [], fraction };
    for (const [i, text] of texts.entries()) {
      if (first + i === 1) continue;
      batch.lines.push(first + i - 1);
      for (const cell of parsed<Stored[]>(input, text))
        batch.cells.push(Array.isArray(cell) ? new Typed(...cell) : cell);
    }
    yield batch;
  }
}

export async function openStoredRows(input: Input): Promise<Source> {
  let headings: string[] = [];
  for await (const {
    texts: [text],
  } of linesIn(textOf(input))) {
    if (text === undefined) continue;
    headings = parsed<{ columns: string[] }>(input, text).columns;
    break;
  }
  return { headings, hasErrors: true, batches: () => rowsIn(input) };
}
