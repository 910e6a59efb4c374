// The history's indexed searches, and the migration that brings them.

import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { Workspace } from '../../src/config/workspace.js';
import { History } from '../../src/history/history.js';
import type { RunRecord } from '../../src/history/record.js';
import type { RunFilter } from '../../src/history/store/run-store.js';
import { clientFor } from '../support/database.js';
import { refusedBy } from '../support/guards.js';
import { csv, on, ROOT, type Trial } from '../support/trial.js';

async function historyOf(t: Trial): Promise<History> {
  const history = await History.open(await Workspace.open(t.folder));
  t.later(() => history.close());
  return history;
}

/** A connection to the state, which is in the test's own database if that is PostgreSQL. */
async function stateOf(t: Trial) {
  mkdirSync(join(t.folder, '.lading'), { recursive: true });
  t.file('lading.yaml', JSON.stringify({ retention: '36500d', ...(t.kind === 'postgres' && { state: t.url }) }));
  const state = await clientFor(t.kind === 'postgres' ? t.url : `sqlite:${join(t.folder, '.lading/state.db')}`);
  t.later(() => state.close());
  return state;
}

on(['sqlite', 'postgres'], 'the runs that version 0.1 stored are found by each search', async (t) => {
  const state = await stateOf(t);
  const dump = readFileSync(join(ROOT, `test/fixtures/release-1/runs-${t.kind}.sql`), 'utf8');
  // PostgreSQL cannot read this escape as JSON, and a file's name can bring it.
  await state.run(dump.replace('r.csv', String.raw`r\u0000.csv`));
  const stored = await state.rows('SELECT details FROM lading_runs ORDER BY seq');
  const [first, retry, rejects, killed] = stored.map(([details]): RunRecord => JSON.parse(details ?? ''));
  const { store } = await historyOf(t);
  const find = (filter: RunFilter) => store.find({ target: first?.target, ...filter });

  expect(await find({ sha256: first?.sha256 })).toEqual([retry, first]);
  expect(await find({ retryOf: first?.run })).toEqual([retry]);
  expect(await find({ isRejects: true })).toEqual([rejects]);
  expect(await find({ hasFailures: true })).toEqual([first]);
  expect(await find({ prefix: rejects?.run.slice(0, 5) })).toEqual([rejects]);
  if (killed) expect(await find({ sha256: killed.pending?.outcome.sha256 })).toEqual([killed]);
});

on(['sqlite', 'postgres'], 'an append, a retry and a purge read no unrelated run', async (t) => {
  const state = await stateOf(t);
  await t.sql('CREATE TABLE t (id $ID, n integer)');
  const file = csv('n', '1', '1.5');
  const first = await t.import(file, { append: true });
  // Reading one of these later runs would fail, since it is not JSON.
  await state.run(`INSERT INTO lading_runs (id, status, started, target, unsettled, kept, details)
    SELECT 'unreadable', status, started, target, 0, 1, 'unreadable' FROM lading_runs`);

  expect((await t.import(csv('n', '3'), { append: true })).status).toBe('completed');
  expect((await t.import(file, { append: true })).errors).toContainEqual(
    refusedBy('duplicates', 'already_imported', /already appended/),
  );
  expect((await t.retry({ run: first.run.slice(0, 6) }, { round: true })).status).toBe('completed');
  expect((await t.start(['purge', first.run]).done).exit).toBe(0);
});

on('sqlite', 'a search goes through every page, and leaves out the retries of earlier imports', async (t) => {
  await t.sql('CREATE TABLE t (id $ID, n integer)');
  const { run } = await t.import(csv('n', '1'), { append: true });
  const history = await historyOf(t);
  const first = await history.find(run);
  for (let i = 0; i < 600; i++) await history.store.add({ ...first, run: `later${i}` });
  await history.store.add({ ...first, run: 'old-retry', retryOf: run });
  await history.store.add({ ...first, run: 'new-retry', retryOf: 'later1' });

  const ids: string[] = [];
  for await (const each of history.store.each({ target: first.target, since: 'later1' })) ids.push(each.run);
  expect([ids.length, ids[0], ids[1], ids.at(-1)]).toEqual([600, 'new-retry', 'later599', 'later1']);
});
