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

async function* firstRows(source: Source, limit: number): AsyncGenerator<RowBatch> {
  let left = limit;
  for await (const batch of source.batches()) {
    const all = [...batch.lines, ...batch.failures.map(({ line = 0 }) => line)].sort((a, b) => a - b);
    if (all.length < left) {
      left -= all.length;
      yield batch;
      continue;
    }
    const last = at(all, left - 1);
    const lines = batch.lines.filter((line) => line <= last);
    const failures = batch.failures.filter(({ line = 0 }) => line <= last);
    yield { lines, cells: batch.cells.slice(0, lines.length * source.headings.length), failures, fraction: 1 };
    return;
  }
}
