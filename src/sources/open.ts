import { at } from '../lists.js';
import { BadFile } from '../problems.js';
import { openCsv } from './csv/source.js';
import type { Input } from './input.js';
import type { RowBatch, Source, SourceSettings } from './source.js';

const OTHER_FORMATS = /\.(xlsx?|xlsm|ods|jsonl?|ndjson|xml)$/i;

/** Opens a file as a table. With `limit`, the table ends after that many rows. */
export async function openSource(input: Input, settings: SourceSettings, limit?: number): Promise<Source> {
  const extension = OTHER_FORMATS.exec(input.name)?.[1];
  if (extension && !settings.format) {
    throw new BadFile(`Lading reads CSV, not .${extension} files. Save it as CSV, or give --format csv if it is CSV`);
  }
  const source = await openCsv(input, settings);
  return limit === undefined ? source : { ...source, batches: () => firstRows(source, limit) };
}

/** The rows of a batch whose lines are wanted. */
export function rowsOf(batch: RowBatch, isWanted: (line: number) => boolean): RowBatch {
  const width = batch.cells.length / batch.lines.length;
  const wanted = batch.lines.map(isWanted);
  return {
    ...batch,
    lines: batch.lines.filter((_, row) => wanted[row]),
    cells: batch.cells.filter((_, cell) => wanted[Math.floor(cell / width)]),
    failures: batch.failures.filter(({ line }) => isWanted(line)),
  };
}

/** All the lines of a batch, in order. */
export function linesOf({ lines, failures }: RowBatch): number[] {
  return failures.length === 0 ? lines : [...lines, ...failures.map(({ line }) => line)].sort((a, b) => a - b);
}

async function* firstRows(source: Source, limit: number): AsyncGenerator<RowBatch> {
  let left = limit;
  for await (const batch of source.batches()) {
    const lines = linesOf(batch);
    if (lines.length >= left) {
      const last = at(lines, left - 1);
      yield { ...rowsOf(batch, (line) => line <= last), fraction: 1 };
      return;
    }
    left -= lines.length;
    yield batch;
  }
}
