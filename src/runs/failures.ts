// A run's failed rows, read again from its stored file.
import type { RunFolder } from '../history/folder.js';
import { failuresOf, type RowOutcome } from '../history/outcomes.js';
import { stillFailed } from '../history/still-failed.js';
import type { StoredReading, StoredSetup } from '../imports/setup.js';
import { cellsOf, rowsOf } from '../sources/batches.js';
import { Input } from '../sources/input.js';
import { mended, valueColumns } from '../sources/mends.js';
import { openSource } from '../sources/open.js';
import type { Source } from '../sources/source.js';
import type { Settled } from '../values/habits.js';
import { type Cell, shownOf } from '../values/typed.js';
import { withRun } from './session.js';
import { storedFileOf } from './stored-file.js';

export interface FailedRow {
  line: number;
  /** For import XML, as in a `Mend`, with the item's kind. */
  item?: number;
  kind?: string;
  /** One for each column. */
  cells: string[];
  /** Present if the row's fields could not be told apart: what stood beyond the last column. */
  surplus?: string[];
  error?: RowOutcome['error'];
}

export interface FailurePage {
  columns: string[];
  rows: FailedRow[];
  /** How many rows are still failed. */
  total: number;
  /** How the file wrote each column, and so how a mend of it is read. */
  settled: Record<string, Settled>;
  dateFormat?: string;
}

/** Opens the file as the run read it, with only some lines. `name` is what it was called. */
export async function reopen(folder: RunFolder, storedFile: string, name: string, lines: Set<number>) {
  const settings = (await folder.load<StoredSetup>('setup'))?.snapshot.source;
  const { settled = {}, mends, ...around } = (await folder.load<StoredReading>('reading')) ?? {};
  const input = await Input.open(storedFile, undefined, name);
  const close = () => input.close();
  try {
    const stored = await openSource(input, settings, around);
    const source = mends ? mended(stored, lines, mends) : stored;
    return { source, settings, settled, close, rows: rowsOn(source, lines) };
  } catch (error) {
    await close();
    throw error;
  }
}

async function* rowsOn(
  source: Source,
  lines: Set<number>,
): AsyncGenerator<{ line: number; cells: Cell[]; isStray: boolean }> {
  const left = new Set(lines);
  for await (const whole of left.size > 0 ? source.batches() : []) {
    const batch = rowsOf(whole, (line) => lines.has(line));
    const rows = [
      ...batch.lines.map((line, row) => ({ line, cells: cellsOf(batch, row), isStray: false })),
      ...batch.failures.map(({ line, cells }) => ({ line, cells, isStray: true })),
    ];
    yield* rows.sort((a, b) => a.line - b.line);
    for (const { line } of rows) left.delete(line);
    if (left.size === 0) return;
  }
}

/** The rows that a retry would run, with their values. */
export function pageOfFailures({ run: id, offset = 0, limit = 50 }: { run: string; offset?: number; limit?: number }) {
  return withRun(id, {}, async (history, run): Promise<FailurePage> => {
    const file = await storedFileOf(history, run);
    const folder = history.keptFolderOf(run);
    const failed = [...(await stillFailed(history, run))].sort((a, b) => a - b);
    const failures = await failuresOf(folder);
    const { source, settings, settled, rows, close } = await reopen(
      folder,
      file,
      run.file,
      new Set(failed.slice(offset, offset + limit)),
    );
    const columns = valueColumns(source);
    const page: FailurePage = {
      columns: columns.map(({ heading }) => heading),
      rows: [],
      total: failed.length,
      settled,
      dateFormat: settings?.dateFormat,
    };
    try {
      for await (const { line, cells, isStray } of rows) {
        const last = page.rows.at(-1);
        page.rows.push({
          line,
          ...(source.items && { item: last?.line === line ? (last.item ?? 0) + 1 : 0, kind: shownOf(cells[0] ?? '') }),
          cells: columns.map(({ cell }) => shownOf(cells[cell] ?? '')),
          surplus: isStray ? cells.slice(source.headings.length).map(shownOf) : undefined,
          error: last?.line === line ? undefined : failures.get(line)?.error,
        });
      }
      return page;
    } finally {
      await close();
    }
  });
}
