// Helpers that select rows from batches, and wrap a source's batches.
import type { Issue } from '../core/errors.js';
import { at } from '../core/lists.js';
import type { Cell } from '../values/typed.js';
import type { ExcludedRow, RowBatch, Source } from './source.js';

export function cellsOf({ lines, cells }: RowBatch, row: number): Cell[] {
  const width = cells.length / lines.length;
  return cells.slice(row * width, (row + 1) * width);
}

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

/** Replaces the rows on the lines of `excluded`, also those that were excluded before. */
export function withExcludedRows(batch: RowBatch, excluded: ExcludedRow[]): RowBatch {
  if (excluded.length === 0) return batch;
  const lines = new Set(excluded.map(({ line }) => line));
  const rest = filterRows(batch, (line) => !lines.has(line));
  return { ...rest, failures: [...rest.failures, ...excluded].sort((a, b) => a.line - b.line) };
}

/** The reason why a row is excluded, without the row's cells. */
export const issueOf = ({ cells: _cells, skipped: _skipped, ...issue }: ExcludedRow): Issue => issue;

export function skippedRow(line: number, cells: Cell[], reason: string): ExcludedRow {
  return { code: 'row_not_data', line, cells, skipped: true, message: `Skipped, because ${reason}` };
}

/** Each line of a batch once, in order. */
export function linesOf({ lines, failures }: RowBatch, { items }: Source): number[] {
  const distinct = items ? [...new Set(lines)] : lines;
  return failures.length === 0 ? distinct : [...distinct, ...failures.map(({ line }) => line)].sort((a, b) => a - b);
}

/** A copy of the source whose batches pass through `transform`. */
export const mapBatches = (
  source: Source,
  transform: (batches: AsyncIterable<RowBatch>) => AsyncIterable<RowBatch>,
): Source => ({
  ...source,
  batches: () => transform(source.batches()),
});

/** A copy of the source that ends after `limit` rows. */
export function limitRows(source: Source, limit: number | undefined): Source {
  if (limit === undefined) return source;
  return mapBatches(source, async function* (batches) {
    let remaining = limit;
    for await (const batch of batches) {
      const lines = linesOf(batch, source);
      if (lines.length >= remaining) {
        const last = at(lines, remaining - 1);
        yield { ...filterRows(batch, (line) => line <= last), fraction: 1 };
        return;
      }
      remaining -= lines.length;
      yield batch;
    }
  });
}
