// The merge takes most fast paths only on long files. These helpers make a few rows long, and report what the merge did.
import { onTestFinished, vi } from 'vitest';
import type { ImportResult } from '../../src/index.js';
import { RowStream } from '../../src/run/row-stream.js';
import { CHUNK_LIMITS } from '../../src/targets/sql/fast-paths/chunk-limits.js';
import * as speculative from '../../src/targets/sql/fast-paths/speculative-write.js';
import { UnchangedRowFilter } from '../../src/targets/sql/fast-paths/unchanged-row-filter.js';
import * as insertRows from '../../src/targets/sql/journal/insert-rows.js';
import { csv } from './trial.js';

const GAP = ' '.repeat(66_000);
const HEAD = 9;

export interface Layout {
  file(header: string, ...rows: string[]): string;
  lineOf(row: number): number;
}

export const SHORT: Layout = { file: csv, lineOf: (row) => row + 2 };

/** Empty lines put the first row in the head that the merge reads ahead, and each other in a batch of its own after that. */
export const LONG: Layout = {
  file: (header, first = '', ...rest) =>
    csv(header, first, ...Array(HEAD).fill(GAP), ...rest.flatMap((row) => [row, GAP])),
  lineOf: (row) => (row === 0 ? 2 : HEAD + 1 + 2 * row),
};

export const LAYOUTS = Object.entries({ short: SHORT, long: LONG });

const USUAL_LIMITS = { ...CHUNK_LIMITS };

/** For the rest of the test, a few rows make several chunks. */
export function inSmallChunks(
  limits: Partial<typeof CHUNK_LIMITS> = { minRows: 2, firstLoadedRows: 2, blockCells: 1 },
): void {
  Object.assign(CHUNK_LIMITS, { enoughRows: 0 }, limits);
  onTestFinished(() => void Object.assign(CHUNK_LIMITS, USUAL_LIMITS));
}

/** What a merge did that its result's `fastPaths` does not show. */
export type MergeEvent = 'rolled back' | 'read again' | 'records read back';

/** Returns the events of the plans and imports during `work`. `onFiltered` gets the count of each unchanged-row filter. */
export async function eventsOf(
  work: () => Promise<unknown>,
  onFiltered?: (rows: number) => void,
): Promise<MergeEvent[]> {
  const spies = {
    speculated: vi.spyOn(speculative, 'writeSpeculatively'),
    reread: vi.spyOn(RowStream.prototype, 'reread'),
    journaled: vi.spyOn(insertRows, 'insertRows'),
    counted: vi.spyOn(UnchangedRowFilter.prototype, 'countFiltered'),
  };
  try {
    await work();
    for (const { value } of spies.counted.mock.results) onFiltered?.(value);
    const happened: Record<MergeEvent, boolean> = {
      'rolled back': spies.speculated.mock.settledResults.some(({ value }) => value === false),
      'read again': spies.reread.mock.calls.length > 0,
      'records read back': spies.journaled.mock.calls.some(([batches]) => !batches[0]?.hashes),
    };
    return (Object.keys(happened) as MergeEvent[]).filter((event) => happened[event]);
  } finally {
    for (const spy of Object.values(spies)) spy.mockRestore();
  }
}

export async function traced(work: () => Promise<ImportResult>) {
  const results: ImportResult[] = [];
  const events = await eventsOf(async () => results.push(await work()));
  return { events, result: results[0] as ImportResult };
}
