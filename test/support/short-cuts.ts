// The merge takes short cuts only on long files. These make a few rows long, and tell which ways were taken.
import { type MockInstance, vi } from 'vitest';
import type { ImportResult } from '../../src/index.js';
import { RowStream } from '../../src/run/row-stream.js';
import * as diff from '../../src/targets/sql/compare/diff.js';
import * as direct from '../../src/targets/sql/fast-paths/direct.js';
import { ImprintList } from '../../src/targets/sql/fast-paths/imprint-list.js';
import * as inOrder from '../../src/targets/sql/fast-paths/in-order.js';
import { Instalments } from '../../src/targets/sql/fast-paths/instalments.js';
import { KeyList } from '../../src/targets/sql/fast-paths/key-list.js';
import { Sieve } from '../../src/targets/sql/fast-paths/sieve.js';
import * as tries from '../../src/targets/sql/fast-paths/tries.js';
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
    filled: vi.spyOn(direct, 'fillDirectly'),
    imprinted: vi.spyOn(ImprintList.prototype, 'finish'),
    ordered: vi.spyOn(inOrder, 'recordInOrder'),
    listed: vi.spyOn(KeyList.prototype, 'end'),
    respelled: vi.spyOn(diff, 'takeRespelled'),
    sifted: vi.spyOn(Sieve.prototype, 'load'),
    instalments: vi.spyOn(Instalments, 'write'),
    tried: vi.spyOn(tries, 'tryOut'),
    again: vi.spyOn(RowStream.prototype, 'reread'),
  };
  const gave = ({ mock }: MockInstance, something: boolean) =>
    mock.settledResults.some(({ type, value }) => type === 'fulfilled' && Boolean(value) === something);
  try {
    await work();
    const spared = spies.sifted.mock.contexts.map((sieve) => (sieve as Sieve).spared);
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
