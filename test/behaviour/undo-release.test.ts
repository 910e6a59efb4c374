// Undoes runs that Lading 0.1.0 stored, whose fingerprints on PostgreSQL miss some changes.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect } from 'vitest';
import { on, ROOT, said, type Trial } from '../support/trial.js';

const FIXTURE = join(ROOT, 'test/fixtures/release-1/postgres-undo');
const [PLAIN, LEDGER] = [{ run: 'bf1f5d737424' }, { run: 'f8dedafdef59' }];

/** Sets up the history, and the tables as its two runs left them. Each updated the first record, and inserted the rest. */
async function afterRelease(t: Trial): Promise<void> {
  cpSync(join(FIXTURE, 'runs'), join(t.folder, '.lading/runs'), { recursive: true });
  const state = new Sqlite(join(t.folder, '.lading/state.db'));
  state.exec(readFileSync(join(FIXTURE, 'state.sql'), 'utf8'));
  // Otherwise retention would erase the runs once the fixture is old enough.
  const now = new Date().toISOString();
  state.prepare("UPDATE lading_runs SET started = ?, details = json_set(details, '$.started', ?)").run(now, now);
  state.close();
  await t.sql(`CREATE TABLE plain (id bigint PRIMARY KEY, n integer, price numeric, note text);
    INSERT INTO plain VALUES (1, 5, 1.50, 'new'), (2, 6, 2.5, 'é'), (3, 7, 3.5, NULL);
    CREATE TABLE ledger (id integer PRIMARY KEY, amount numeric(12,2), big bigint, seen timestamp);
    INSERT INTO ledger VALUES (1, 75.25, NULL, NULL), (2, 0, 1, NULL), (3, NULL, NULL, '2025-03-09 14:05'), (4, 0, NULL, NULL)`);
}

on('postgres', 'a run is undone where the types of its columns hide no change', async (t) => {
  await afterRelease(t);
  await t.sql('UPDATE plain SET price = -price WHERE id = 3');
  expect((await t.undo(PLAIN, { force: true })).records.plain).toEqual({ deleted: 1, restored: 1, left: 1 });
  await t.has('SELECT * FROM plain ORDER BY id', '1|1|1|old', '3|7|-3.5|∅');
});

on('postgres', 'a run is refused while any record could hide a change', async (t) => {
  await afterRelease(t);
  const isRefusedFor = async (fields: string) =>
    expect(await t.undo(LEDGER, { force: true })).toMatchObject({
      status: 'error',
      errors: [said(new RegExp(`miss some later changes to ${fields} in ledger`))],
    });
  await t.sql('UPDATE ledger SET amount = -amount WHERE id = 1; UPDATE ledger SET big = 4294967296 WHERE id = 2');
  await isRefusedFor('big, seen');
  await t.sql('DELETE FROM ledger WHERE id IN (2, 3)');
  await isRefusedFor('amount');
  await t.has('SELECT id, amount FROM ledger ORDER BY id', '1|-75.25', '4|0.00');

  await t.sql('UPDATE ledger SET amount = 9 WHERE id = 1');
  expect((await t.undo(LEDGER, { force: true })).records.ledger).toEqual({ deleted: 1, restored: 0, left: 1 });
});
