import { expect } from 'vitest';
import type { ImportOptions, Progress } from '../../src/index.js';
import { ALL, counts, csv, on, range, SERVERS, said, type Trial } from '../support/trial.js';
import { blocked } from '../support/waiting.js';

const TABLE =
  'CREATE TABLE t (id integer PRIMARY KEY, a integer, b integer); INSERT INTO t VALUES (1, 0, 0), (2, 0, 0), (3, 0, 0)';

/** Starts an import that is held up at its write by the application's open transaction. */
async function heldUp(t: Trial, statement: string, file: string, options?: ImportOptions) {
  const app = await t.application();
  await app.run(`BEGIN; ${statement}`);
  const result = t.import(file, options);
  await blocked(t);
  return { app, result };
}

on(ALL, 'two imports take turns', async (t) => {
  t.file('in.csv', csv('k,n', ...range(20_000, (i) => `k${i},${i}`)));
  await t.sql('CREATE TABLE t (id $ID, k varchar(9), n integer)');
  for (const [table, ...flags] of [['t'], ['made', '--create']] as const) {
    const runs = range(
      2,
      () => t.start(['import', 'in.csv', '--to', t.url, '--table', table, '--key', 'k', '--json', ...flags]).done,
    );
    const inserted = (await Promise.all(runs)).map(({ stdout }) => JSON.parse(stdout).records[table].inserted);
    expect(inserted.sort()).toEqual([0, 20_000]);
    await t.has(`SELECT count(*) FROM ${table}`, '20000');
  }
});

on(SERVERS, 'the wait for another import has a limit, and a plan does not wait', async (t) => {
  await t.sql(TABLE);
  const { app, result } = await heldUp(t, 'UPDATE t SET b = 1 WHERE id = 1', csv('id,a', '1,5'));
  const phases = new Set<Progress['phase']>();
  const second = await t.import(csv('id,a', '2,5'), {
    lockTimeout: '200ms',
    onProgress: ({ phase }) => phases.add(phase),
  });
  expect(second).toMatchObject({
    status: 'error',
    errors: [{ ...said(/Another import/), code: 'lock_timeout', remedy: { setting: 'lockTimeout' } }],
  });
  expect(phases).toContain('waiting');
  expect((await t.plan(csv('id,a', '1,5'))).records).toEqual({ t: counts(0, 1) });
  await app.run('COMMIT');
  expect((await result).status).toBe('completed');
});

on(ALL, "the wait for the application's lock has a limit", async (t) => {
  await t.sql(TABLE);
  await (await t.application()).run('BEGIN; UPDATE t SET b = 1 WHERE id = 1');
  expect(await t.import(csv('id,a', '1,5'), { lockTimeout: '200ms' })).toMatchObject({
    status: 'error',
    errors: [{ code: 'lock_timeout', remedy: { setting: 'lockTimeout' } }],
  });
});

on(SERVERS, 'the application works meanwhile, and what it writes to other fields and records stays', async (t) => {
  await t.sql(TABLE);
  const { app, result } = await heldUp(t, 'UPDATE t SET b = 7 WHERE id = 1', csv('id,a,b', '1,5,', '2,5,5', '3,0,'));
  await t.sql('UPDATE t SET b = 8 WHERE id = 3; INSERT INTO t VALUES (9, 9, 9)');
  await app.run('COMMIT');
  expect((await result).records).toEqual({ t: counts(0, 2, 1) });
  await t.has('SELECT * FROM t ORDER BY id', '1|5|7', '2|5|5', '3|0|8', '9|9|9');
});

on('sqlite', 'a file that another program has locked is named as such', async (t) => {
  await t.sql(TABLE);
  await (await t.application()).run('BEGIN EXCLUSIVE');
  expect((await t.import(csv('id', '1'), { lockTimeout: '200ms' })).errors).toMatchObject([
    { ...said(/locked/), code: 'lock_timeout', remedy: { setting: 'lockTimeout' } },
  ]);
});

on(SERVERS, 'a record that is deleted meanwhile is inserted', async (t) => {
  await t.sql(TABLE);
  const { app, result } = await heldUp(t, 'DELETE FROM t WHERE id = 1', csv('id,a', '1,5', '2,4', '2,5'));
  await app.run('COMMIT');
  expect((await result).records).toEqual({ t: counts(1, 1) });
  await t.has('SELECT * FROM t ORDER BY id', '1|5|∅', '2|5|0', '3|0|0');
});

on(SERVERS, 'a record that is inserted meanwhile is updated', async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY, a integer, b integer)');
  const { app, result } = await heldUp(t, 'INSERT INTO t VALUES (4, 0, 7)', csv('id,a', '4,5', '5,4', '5,5'));
  await app.run('COMMIT');
  expect(await result).toMatchObject({ status: 'completed', records: { t: counts(1, 1) } });
  await t.has('SELECT * FROM t ORDER BY id', '4|5|7', '5|5|∅');
});

on(ALL, 'an abort in any phase writes nothing', async (t) => {
  await t.sql(TABLE);
  for (const when of ['reading', 'comparing', 'writing']) {
    const controller = new AbortController();
    const onProgress = ({ phase }: Progress) => phase === when && setTimeout(() => controller.abort());
    const result = await t.import(csv('id,a', ...range(50_000, (i) => `${i},1`)), {
      signal: controller.signal,
      onProgress,
    });
    expect(result).toMatchObject({ status: 'error', rows: { imported: 0 }, errors: [said(/interrupted/)] });
    await t.has('SELECT count(*), sum(a) FROM t', '3|0');
  }
});

for (const signal of ['SIGINT', 'SIGKILL'] as const) {
  on(SERVERS, `${signal} in the middle of the write leaves the table as it was, and free`, async (t) => {
    await t.sql(TABLE);
    const app = await t.application();
    await app.run('BEGIN; INSERT INTO t VALUES (5, 0, 0)');
    t.file('in.csv', csv('id,a', '1,5', '4,5', '5,5'));
    const { child, done } = t.start(['import', 'in.csv', '--to', t.url, '--table', 't']);
    await blocked(t);
    child.kill(signal);
    const ended = await done;
    if (signal === 'SIGINT')
      expect(ended).toMatchObject({ exit: 1, stderr: expect.stringMatching(/interrupted[\s\S]*Nothing was written/) });
    await app.run('ROLLBACK');
    expect((await t.import(csv('id,a', '1,0', '4,1'))).records).toEqual({ t: counts(1, 0, 1) });
  });
}

on(SERVERS, 'a lost connection is named, and nothing is written', async (t) => {
  await t.sql(TABLE);
  const { app, result } = await heldUp(t, 'UPDATE t SET b = 1 WHERE id = 2', csv('id,a', '1,5', '2,5'));
  if (t.kind === 'postgres')
    await t.rows(
      "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'lading%'",
    );
  else
    await t.sql(
      `KILL ${await t.rows("SELECT id FROM information_schema.processlist WHERE db = database() AND info LIKE 'SELECT 1 FROM%'")}`,
    );
  expect(await result).toMatchObject({ status: 'error', errors: [said(/connection was lost/)] });
  await app.run('ROLLBACK');
  await t.has('SELECT sum(a) FROM t', '0');
});
