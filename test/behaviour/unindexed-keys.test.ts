// With no unique index on the key, the database does not tell of a record that the application inserts meanwhile.
import { expect, vi } from 'vitest';
import { SqlTransactions } from '../../src/targets/sql/row-mode/transactions.js';
import { RecordWriter } from '../../src/targets/sql/write/writer.js';
import { LONG } from '../support/fast-paths.js';
import { counts, csv, on, SERVERS, type Trial } from '../support/trial.js';
import { blocked } from '../support/waiting.js';

const TABLE = 'CREATE TABLE t (id $ID, k varchar(9), n integer, own integer)';
const INSERT = "INSERT INTO t (k, n, own) VALUES ('a', 0, 7)";
const KEY = { key: ['k'] };

/** The application inserts between the comparison and the first write. */
function insertBeforeWrite(t: Trial): void {
  const spy = vi.spyOn(RecordWriter.prototype, 'writeAll').mockImplementationOnce(async function (this: RecordWriter) {
    await t.sql(INSERT);
    return this.writeAll();
  });
  t.later(() => spy.mockRestore());
}

on(SERVERS, 'a record that is inserted after the comparison is updated', async (t) => {
  await t.sql(TABLE);
  insertBeforeWrite(t);
  const result = await t.import(csv('k,n', 'a,1', 'b,1'), KEY);
  expect(result.records.t).toEqual(counts(1, 1));
  await t.has('SELECT k, n, own FROM t ORDER BY k', 'a|1|7', 'b|1|∅');
  await t.undo(result);
  await t.has('SELECT k, n, own FROM t', 'a|0|7');
});

on(SERVERS, 'rows refer to the parent that the application inserted', async (t) => {
  await t.sql(`${TABLE}; CREATE INDEX k ON t (k); CREATE TABLE u (id $ID, t_id integer)`);
  insertBeforeWrite(t);
  const records = [
    { table: 't', key: ['k'], fields: { k: 'k' } },
    { table: 'u', key: [], fields: { t_id: { ref: 't' } } },
  ];
  expect((await t.import(csv('k', 'a'), t.template({ records }))).errors).toEqual([]);
  await t.has('SELECT t.own FROM t LEFT JOIN u ON u.t_id = t.id WHERE u.id IS NOT NULL OR t.own IS NULL', '7');
});

for (const [name, index, file] of [
  ['no index', '', csv],
  ['a plain index', '; CREATE INDEX k ON t (k)', csv],
  ['a direct load', '', LONG.file],
] as const) {
  on(SERVERS, `an insert that is not yet committed is waited for, with ${name}`, async (t) => {
    await t.sql(TABLE + index);
    const app = await t.application();
    await app.run(`BEGIN; ${INSERT}`);
    const result = t.import(file('k,n', 'a,1', 'b,1'), KEY);
    await blocked(t);
    await app.run('COMMIT');
    expect((await result).records.t).toEqual(counts(1, 1));
    await t.has('SELECT k, n, own FROM t ORDER BY k', 'a|1|7', 'b|1|∅');
  });
}

on('postgres', 'a writer that waits for the import is not waited for in turn', async (t) => {
  await t.sql(`${TABLE}; ${INSERT}`);
  const app = await t.application();
  await app.run("BEGIN; INSERT INTO t (k) VALUES ('z')");
  const result = t.import(csv('k,n', 'a,1', 'b,1'), KEY);
  await blocked(t);
  await app.run("UPDATE t SET own = 8 WHERE k = 'a'; COMMIT");
  expect((await result).records.t).toEqual(counts(1, 1));
});

on(SERVERS, "in rows mode, a record that is inserted after the row's comparison is updated", async (t) => {
  await t.sql(TABLE);
  const { send } = SqlTransactions.prototype;
  const spy = vi.spyOn(SqlTransactions.prototype, 'send');
  t.later(() => spy.mockRestore());
  spy.mockImplementation(async function (this: SqlTransactions, requests, writes) {
    if (writes) {
      spy.mockRestore();
      await t.sql(INSERT);
    }
    return send.call(this, requests, writes);
  });
  expect((await t.import(csv('k,n', 'a,1'), { ...KEY, mode: 'rows' })).records.t).toEqual(counts(0, 1));
  await t.has('SELECT k, n, own FROM t', 'a|1|7');
});

on(SERVERS, "duplicates that the run's own statement makes are let through", async (t) => {
  await t.sql(TABLE);
  const options = t.template({ records: [{ table: 't', ...KEY }], statements: { import: `{Merge.t}; ${INSERT}` } });
  expect((await t.import(csv('k,n', 'a,1'), options)).status).toBe('completed');
  await t.has('SELECT count(*) FROM t', '2');
});
