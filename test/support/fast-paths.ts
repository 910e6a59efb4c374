// The merge takes short cuts only on long files. These make a few rows long, and tell which ways were taken.
import { type MockInstance, vi } from 'vitest';
import type { ImportResult } from '../../src/index.js';
import { RowStream } from '../../src/run/row-stream.js';
import * as diff from '../../src/targets/sql/compare/diff.js';
import { ChunkedMerge } from '../../src/targets/sql/fast-paths/chunked-merge.js';
import * as direct from '../../src/targets/sql/fast-paths/direct-load.js';
import * as inOrder from '../../src/targets/sql/fast-paths/id-order-journal.js';
import { KeyJournal } from '../../src/targets/sql/fast-paths/key-journal.js';
import { RowHashJournal } from '../../src/targets/sql/fast-paths/row-hash-journal.js';
import * as tries from '../../src/targets/sql/fast-paths/speculative-write.js';
import { UnchangedRowFilter } from '../../src/targets/sql/fast-paths/unchanged-row-filter.js';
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

export type Way =
  | 'direct'
  | 'imprints'
  | 'in order'
  | 'not in order'
  | 'listed keys'
  | 'respelled keys'
  | 'sieve'
  | 'instalments'
  | 'taken back'
  | 'read again';

/** Gives the ways that plans and imports took during `work`. `onSpared` hears of each sieve's count. */
export async function waysOf(work: () => Promise<unknown>, onSpared?: (rows: number) => void): Promise<Way[]> {
  const spies = {
    filled: vi.spyOn(direct, 'loadDirectly'),
    imprinted: vi.spyOn(RowHashJournal.prototype, 'finish'),
    ordered: vi.spyOn(inOrder, 'journalInIdOrder'),
    listed: vi.spyOn(KeyJournal.prototype, 'end'),
    respelled: vi.spyOn(diff, 'takeRespelled'),
    sifted: vi.spyOn(UnchangedRowFilter.prototype, 'load'),
    instalments: vi.spyOn(ChunkedMerge, 'write'),
    tried: vi.spyOn(tries, 'writeSpeculatively'),
    again: vi.spyOn(RowStream.prototype, 'reread'),
  };
  const gave = ({ mock }: MockInstance, something: boolean) =>
    mock.settledResults.some(({ type, value }) => type === 'fulfilled' && Boolean(value) === something);
  try {
    await work();
    const spared = spies.sifted.mock.contexts.map((sieve) => (sieve as UnchangedRowFilter).spared);
    for (const rows of spared) onSpared?.(rows);
    const taken: Record<Way, boolean> = {
      direct: gave(spies.filled, true),
      imprints: gave(spies.imprinted, true),
      'in order': gave(spies.ordered, true),
      'not in order': gave(spies.ordered, false),
      'listed keys': spies.listed.mock.calls.length > 0,
      'respelled keys': spies.respelled.mock.calls.length > 0,
      sieve: spared.some((rows) => rows > 0),
      instalments: gave(spies.instalments, true),
      'taken back': gave(spies.tried, false),
      'read again': spies.again.mock.calls.length > 0,
    };
    return (Object.keys(taken) as Way[]).filter((way) => taken[way]);
  } finally {
    for (const spy of Object.values(spies)) spy.mockRestore();
  }
}

export async function traced(work: () => Promise<ImportResult>) {
  const results: ImportResult[] = [];
  const ways = await waysOf(async () => results.push(await work()));
  return { ways, result: results[0] as ImportResult };
}
