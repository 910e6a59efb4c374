// The merge takes short cuts only on long files. These make a few rows long, and tell which ways were taken.
import { vi } from 'vitest';
import { Feed } from '../../src/imports/feed.js';
import * as diff from '../../src/targets/sql/diff.js';
import * as direct from '../../src/targets/sql/direct.js';
import * as inOrder from '../../src/targets/sql/in-order.js';
import { KeyList } from '../../src/targets/sql/key-list.js';
import { Annex } from '../../src/targets/sqlite/annex.js';
import type { Kind } from './database.js';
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
  'direct' | 'direct, taken back' | 'in order' | 'not in order' | 'listed keys' | 'respelled keys' | 'annex';

/** Only a server is filled directly. */
export const onServers = (kind: Kind, ...ways: Way[]) => (kind === 'sqlite' ? [] : ways);

/** Gives the ways that imports took during `work`. */
export async function waysOf(work: () => Promise<unknown>): Promise<Way[]> {
  const spies = {
    filled: vi.spyOn(direct, 'fillDirectly'),
    again: vi.spyOn(Feed.prototype, 'again'),
    ordered: vi.spyOn(inOrder, 'recordInOrder'),
    listed: vi.spyOn(KeyList.prototype, 'end'),
    annexed: vi.spyOn(Annex.prototype, 'handOver'),
    respelled: vi.spyOn(diff, 'takeRespelled'),
  };
  try {
    await work();
    const taken: Record<Way, boolean> = {
      direct: spies.filled.mock.settledResults.some(({ type, value }) => type === 'fulfilled' && value),
      'direct, taken back': spies.again.mock.calls.length > 0,
      'in order': spies.ordered.mock.settledResults.some(({ type, value }) => type === 'fulfilled' && value),
      'not in order': spies.ordered.mock.settledResults.some(({ value }) => !value),
      'listed keys': spies.listed.mock.calls.length > 0,
      'respelled keys': spies.respelled.mock.calls.length > 0,
      annex: spies.annexed.mock.settledResults.some(({ type, value }) => type === 'fulfilled' && value.length === 0),
    };
    return (Object.keys(taken) as Way[]).filter((way) => taken[way]);
  } finally {
    for (const spy of Object.values(spies)) spy.mockRestore();
  }
}
