// Picking rows out of batches.
import { at } from '../core/lists.js';
import type { Cell } from '../values/typed.js';
import type { ExcludedRow, RowBatch, Source } from './source.js';

export function cellsOf({ lines, cells }: RowBatch, row: number): Cell[] {
  const width = cells.length / lines.length;
  return cells.slice(row * width, (row + 1) * width);
}

/** The rows of a batch whose lines are wanted. */
export function filterRows(batch: RowBatch, isWanted: (line: number) => boolean): RowBatch {
  const width = batch.cells.length / batch.lines.length;
  const wanted = batch.lines.map(isWanted);
  return {
    ...batch,
    lines: batch.lines.filter((_, row) => wanted[row]),
    cells: batch.cells.filter((_, cell) => wanted[Math.floor(cell / width)]),
    failures: batch.failures.filter(({ line }) => isWanted(line)),
  };
}

/** Puts strays in the place of the rows, or the earlier strays, on their lines. */
export function withExcludedRows(batch: RowBatch, strays: ExcludedRow[]): RowBatch {
  if (strays.length === 0) return batch;
  const lines = new Set(strays.map(({ line }) => line));
  const rest = filterRows(batch, (line) => !lines.has(line));
  return { ...rest, failures: [...rest.failures, ...strays].sort((a, b) => a.line - b.line) };
}

/** Each line of a batch once, in order. */
export function linesOf({ lines, failures }: RowBatch, { items }: Source): number[] {
  const own = items ? [...new Set(lines)] : lines;
  return failures.length === 0 ? own : [...own, ...failures.map(({ line }) => line)].sort((a, b) => a - b);
}

/** The source with another way to read its rows. */
export const mapBatches = (
  source: Source,
  rework: (batches: AsyncIterable<RowBatch>) => AsyncIterable<RowBatch>,
): Source => ({
  ...source,
  batches: () => rework(source.batches()),
});

/** The source up to a number of rows. */
export function limitRows(source: Source, limit: number | undefined): Source {
  if (limit === undefined) return source;
  return mapBatches(source, async function* (batches) {
    let left = limit;
    for await (const batch of batches) {
      const lines = linesOf(batch, source);
      if (lines.length >= left) {
        const last = at(lines, left - 1);
        yield { ...filterRows(batch, (line) => line <= last), fraction: 1 };
        return;
      }
      left -= lines.length;
      yield batch;
    }
  });
}
