import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { importFile } from '../../src/index.js';
import { refusedBy } from '../support/guards.js';
import { ALL, counts, csv, linesOf, on, SERVERS, said, until } from '../support/trial.js';
import { veto } from '../support/triggers.js';
import { outcomesOf, plugin } from './support.js';

const TABLE = 'CREATE TABLE t (id $ID, k varchar(9) UNIQUE, n integer, status varchar(9))';
const ROWS = { mode: 'rows', records: [{ table: 't', key: ['k'] }] };

on(ALL, 'a listener sees each saved record, and can refuse it; a plan and bulk mode pass it by', async (t) => {
  await t.sql(`${TABLE}; CREATE TABLE audit (what varchar(20))`);
  const heard: unknown[] = [];
  let refuses = true;
  plugin(t, (lading) =>
    lading.listen('t/Save', async ({ operation, record, previous }, { query, line, labels, attempt }) => {
      await query('INSERT INTO audit VALUES ({Param.k})', record);
      if (record.k === "b'" && refuses) throw new Error('not that one');
      const [stored] = await query('SELECT n FROM t WHERE k = {Param.k}', record);
      heard.push([line, attempt, operation, record.k, record.id !== null, stored?.n, previous, labels]);
    }),
  );
  const file = csv('k,n,_Source', 'a,1,web', "b',2,", 'a,3,', 'a,3,');
  expect((await t.plan(file, t.template(ROWS))).warnings).toContainEqual(said(/the listeners of t/));
  const first = await t.import(file, t.template(ROWS));
  expect(first).toMatchObject({
    status: 'partial',
    records: { t: counts(1) },
    errors: [{ line: 3, ...said(/not that one/) }],
  });
  await t.has('SELECT what FROM audit', 'a', 'a');
  refuses = false;
  const again = await t.retry(first);
  await t.import(csv('k', 'c'));
  expect(heard).toEqual([
    [2, 1, 'insert', 'a', true, '1', {}, { Source: 'web' }],
    [4, 1, 'update', 'a', true, '3', { n: '1' }, {}],
    [3, 2, 'insert', "b'", true, '2', {}, {}],
  ]);
  expect(await outcomesOf(t, first)).toMatchObject([
    { outcome: 'inserted', attempts: 1, labels: { Source: 'web' } },
    { outcome: 'failed', attempts: 1 },
    { outcome: 'updated' },
    { outcome: 'unchanged' },
  ]);
  expect(await outcomesOf(t, again)).toMatchObject([{ line: 3, outcome: 'inserted', attempts: 2 }]);
  expect((await t.undo(first)).errors).toEqual([said(/a listener wrote/)]);
});

on(ALL, 'each row is committed before the next, and a refused one leaves nothing', async (t) => {
  await t.sql(TABLE);
  await veto(t, 'NEW.n = 13', 'ROLLBACK');
  const application = await t.application();
  const seen: unknown[] = [];
  plugin(t, (lading) =>
    lading.listen('t/Save', async () => seen.push(String(await application.rows('SELECT count(*) FROM t')))),
  );
  const result = await t.import(csv('k,n', 'a,1', 'b,13', 'c,3', 'a,13', 'd,4'), t.template(ROWS));
  expect(result.errors).toEqual([3, 5].map((line) => ({ line, ...said(/unlucky/) })));
  expect(seen).toEqual(['0', '1', '2']);
});

on('sqlite', '_Status leaves a row unrun, and feeds no field', async (t) => {
  await t.sql(TABLE);
  const file = csv('k,n,_Status', 'a,1,pending', 'b,bad,Completed', 'c,3,skipped');
  const result = await t.load(file, t.template({ ...ROWS, thresholds: { success: '100%' } }));
  expect(result).toMatchObject({ status: 'completed', rows: { imported: 1, skipped: 2 } });
  await t.has('SELECT k, status FROM t', 'a|∅');
});

on(ALL, 'a threshold stops the run where it is reached, and a retry finishes it', async (t) => {
  await t.sql('CREATE TABLE t (k varchar(9) PRIMARY KEY, n integer CHECK (n > 0))');
  const first = await t.import(csv('k,n', 'a,1', 'b,0', 'c,3'), t.template({ ...ROWS, thresholds: { failure: 1 } }));
  expect(first).toMatchObject({ status: 'error', rows: { imported: 1, failed: 2 }, records: { t: counts(1) } });
  t.template(ROWS);
  expect(linesOf(await t.retry(first))).toEqual([3]);
  expect((await t.undo(first)).status).toBe('undone');
  await t.has('SELECT k FROM t', 'c');
});

on('sqlite', 'the whole file is checked before the first row is written', async (t) => {
  await t.sql('CREATE TABLE t (k text PRIMARY KEY, day date)');
  expect((await t.import(csv('k,day', 'a,2025-01-02', 'b,03/04/2025'), t.template(ROWS))).status).toBe(
    'validation_error',
  );
  const statements = {
    validate: "SELECT 'no b' AS message FROM {Staging} WHERE k = 'b'",
    results: 'SELECT count(*) AS n FROM t',
  };
  expect((await t.import(csv('k', 'a', 'b'), t.template({ ...ROWS, statements }))).status).toBe('validation_failed');
  expect((await t.import(csv('k', 'a'), { template: 'feed' })).results).toEqual([{ n: '1' }]);
  const refused = await t.import(
    csv('k', 'a'),
    t.template({ ...ROWS, statements: { import: 'DELETE FROM t; {Merge.t}' } }),
  );
  expect(refused.errors).toEqual([expect.objectContaining(said(/no statement can do the importing/))]);
});

on(ALL, 'a retry skips a row that newer data has overtaken, and so does the rejects file', async (t) => {
  await t.sql(TABLE);
  let refuses = true;
  plugin(t, (lading) =>
    lading.listen('t/Save', ({ record }) => (refuses && record.n === '0' ? Promise.reject('zero') : 0)),
  );
  const first = await t.import(csv('k,n', 'a,0', 'b,0', 'a,2', 'c,0'), t.template(ROWS));
  await t.import(csv('k,n', 'b,5'));
  await t.show(first, { rejects: t.file('rejects.csv', '') });
  refuses = false;
  const again = await t.retry(first);
  expect(again.rows).toMatchObject({ imported: 1, skipped: 2 });
  expect(again.warnings).toEqual([
    { line: 2, ...refusedBy('staleRows', 'stale_row', /line 4 has/) },
    { line: 3, ...refusedBy('staleRows', 'stale_row', /run \w+ has/) },
  ]);
  await t.has('SELECT k, n FROM t ORDER BY k', 'a|2', 'b|5', 'c|0');
  const rejects = readFileSync(`${t.folder}/rejects.csv`);
  expect((await t.import(rejects, { template: 'feed' })).rows).toMatchObject({ imported: 0, skipped: 3 });
  const mended = await t.import(rejects, { template: 'feed', force: true });
  expect(mended).toMatchObject({ status: 'completed', records: { t: counts(0, 2, 1) }, warnings: [] });
});

on(SERVERS, 'an undo keeps what the application wrote between two rows of one record', async (t) => {
  await t.sql(TABLE);
  const application = await t.application();
  plugin(t, (lading) =>
    lading.listen(
      't/Save',
      ({ record }) => record.k === 'b' && application.run("UPDATE t SET status = 'theirs' WHERE k = 'a'"),
    ),
  );
  const result = await t.import(csv('k,n', 'a,1', 'b,1', 'a,2'), t.template(ROWS));
  expect((await t.undo(result)).status).toBe('partial');
  await t.has('SELECT k, n, status FROM t', 'a|2|theirs');
});

on(SERVERS, 'a row waits for the application, and is compared again with what that wrote', async (t) => {
  await t.sql(`${TABLE}; INSERT INTO t (k, n) VALUES ('a', 1), ('b', 1)`);
  const application = await t.application();
  await application.run("BEGIN; UPDATE t SET n = 2, status = 'theirs' WHERE k = 'a'; DELETE FROM t WHERE k = 'b'");
  const running = t.import(csv('k,n', 'a,2', 'b,2'), { mode: 'rows' });
  const waiting =
    t.kind === 'postgres'
      ? "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
      : "SELECT 1 FROM information_schema.PROCESSLIST WHERE db = DATABASE() AND info LIKE '%FOR UPDATE'";
  await until(async () => (await t.rows(waiting)).length > 0);
  await application.run('COMMIT');
  expect(await running).toMatchObject({ mode: 'rows', records: { t: counts(1, 0, 1) } });
  await t.has('SELECT k, n, status FROM t ORDER BY k', 'a|2|theirs', 'b|2|∅');
});

on('postgres', 'a row is judged by its record as the listeners of the row before left it', async (t) => {
  await t.sql(`${TABLE}; INSERT INTO t (k, n) VALUES ('a', 1), ('b', 1), ('c', 1), ('d', 2)`);
  const meddling: Record<string, string> = {
    a: "UPDATE t SET n = 2 WHERE k = 'b'; DELETE FROM t WHERE k = 'c'",
    c: "UPDATE t SET n = 9 WHERE k = 'd'",
  };
  plugin(t, (lading) => lading.listen('t/Save', ({ record }) => t.sql(meddling[record.k ?? ''] ?? '')));
  expect((await t.import(csv('k,n', 'a,2', 'b,2', 'c,2', 'd,2'), t.template(ROWS))).records).toEqual({
    t: counts(1, 2, 1),
  });
  await t.has('SELECT DISTINCT n FROM t', '2');
});

on(ALL, 'explicit ids leave the counter ahead, and an update can move a record to another', async (t) => {
  await t.sql(TABLE);
  await t.import(csv('id,k', '50,a', ',b'), t.template(ROWS));
  const moved = await t.import(csv('id,k', '70,a', '71,a'), t.template(ROWS));
  await t.has('SELECT id, k FROM t ORDER BY k', '71|a', '51|b');
  expect(moved.records).toEqual({ t: counts(0, 1) });
  expect((await t.undo(moved)).status).toBe('undone');
  await t.has('SELECT id, k FROM t ORDER BY k', '50|a', '51|b');
});

on(ALL, 'a table is made, or appended to with no key of its own, and a file is not appended twice', async (t) => {
  const made = await t.import(csv('k,n', 'a,1', 'a,2'), { ...t.template(ROWS), create: true });
  expect(made.records).toEqual({ t: counts(1) });
  await t.sql('CREATE TABLE heap (n integer)');
  const heap = t.template({ mode: 'rows', records: [{ table: 'heap', key: [] }] });
  expect((await t.import(csv('n', '1', '1'), heap)).records).toEqual({ heap: counts(2) });
  expect((await t.import(csv('n', '1', '1'), heap)).errors).toEqual([
    refusedBy('duplicates', 'already_imported', /already appended/),
  ]);
});

on(['sqlite', 'postgres'], 'a deferred constraint fails only its row', async (t) => {
  await t.sql(
    'CREATE TABLE t (k varchar(9) PRIMARY KEY, boss varchar(9) REFERENCES t (k) DEFERRABLE INITIALLY DEFERRED)',
  );
  const heard: unknown[] = [];
  plugin(t, (lading) => lading.listen('t/Save', ({ record }) => heard.push(record.k)));
  const first = await t.import(csv('k,boss', 'a,b', 'b,', 'c,b'), t.template(ROWS));
  expect(first).toMatchObject({ status: 'partial', errors: [{ line: 2 }], records: { t: counts(2) } });
  // SQLite checks only at the commit.
  expect(heard.join()).toBe(t.kind === 'sqlite' ? 'a,b,c' : 'b,c');
  expect((await t.retry(first)).status).toBe('completed');
});

on(ALL, 'nested items land or fail with their row', async (t) => {
  await t.sql(`CREATE TABLE orders (id $ID, num integer UNIQUE);
    CREATE TABLE parts (id $ID, order_id integer, n integer CHECK (n > 0), FOREIGN KEY (order_id) REFERENCES orders (id))`);
  const order = (num: number, ...ns: number[]) =>
    `<ordersItem><num>${num}</num>${ns.map((n) => `<partsItem><n>${n}</n></partsItem>`).join('')}</ordersItem>`;
  const file = t.file(
    'in.xml',
    `<ImportCollection>${order(1, 1, 2)}${order(2, 3, 0)}${order(3, 4)}</ImportCollection>`,
  );
  const options = t.template({
    mode: 'rows',
    records: [
      { table: 'orders', key: ['num'] },
      { table: 'parts', key: [] },
    ],
  });
  const result = await importFile(file, { ...options, workspace: t.folder, to: t.url });
  expect(linesOf(result)).toEqual([2]);
  await t.has('SELECT num, n FROM parts JOIN orders o ON o.id = order_id ORDER BY n', '1|1', '1|2', '3|4');
  expect((await t.undo(result)).records).toMatchObject({ orders: { deleted: 2 }, parts: { deleted: 3 } });
});

on('sqlite', "a deleted record's URN does not lead to the one that is given its id", async (t) => {
  await t.sql(TABLE);
  const options = t.template({ mode: 'rows', records: [{ table: 't', urn: 'x-{k}' }] });
  await t.import(csv('k,n', 'a,1'), options);
  await t.sql('DELETE FROM t');
  await t.import(csv('k,n', 'b,2', 'a,3'), options);
  await t.has('SELECT k, n FROM t ORDER BY id', 'b|2', 'a|3');
});
