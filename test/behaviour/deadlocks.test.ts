// The application holds a record that a run needs, and then wants one that the run has locked.
import { expect, vi } from 'vitest';
import { undo } from '../../src/index.js';
import { RecordWriter } from '../../src/targets/sql/write/writer.js';
import { plugin } from '../rows/support.js';
import { LONG, traced } from '../support/fast-paths.js';
import { counts, csv, linesOf, on, range, SERVERS, said, type Trial, until } from '../support/trial.js';
import { blocked } from '../support/waiting.js';

const TABLE = `CREATE TABLE t (id $ID, k varchar(9) UNIQUE, n integer CHECK (n < 9), hits integer DEFAULT 0);
  INSERT INTO t (k, n) VALUES ('a', 0), ('b', 0), ('c', 0)`;
const hit = (id: number) => `UPDATE t SET hits = hits + 1 WHERE id = ${id}`;

/** The application runs `first` before the run starts, and `second` once the run is held up. It must get to commit. */
async function crossing<T>(t: Trial, first: string, second: string, run: () => Promise<T>): Promise<T> {
  const app = await t.application();
  await app.run(`BEGIN; ${first}`);
  const result = run();
  await blocked(t);
  await app.run(second);
  await app.run('COMMIT');
  return result;
}

on(
  SERVERS,
  'an import yields in a lock conflict, and its counts, failures and journal are those of one attempt',
  async (t) => {
    await t.sql(TABLE);
    const file = csv('k,n', 'a,1', 'b,9', 'c,1', 'd,1', 'd,2', 'e,x');
    const result = await crossing(t, hit(3), hit(1), () => t.import(file));
    expect(result).toMatchObject({ rows: { read: 6, imported: 4, failed: 2 }, records: { t: counts(1, 2) } });
    expect(linesOf(result)).toEqual([3, 7]);
    await t.has('SELECT k, n, hits FROM t ORDER BY k', 'a|1|1', 'b|0|0', 'c|1|1', 'd|2|0');
    expect((await t.undo(result)).records.t).toEqual({ deleted: 1, restored: 2, left: 0 });
    await t.has('SELECT k, n, hits FROM t ORDER BY k', 'a|0|1', 'b|0|0', 'c|0|1');
  },
);

on(SERVERS, 'an import yields at a key that the application is inserting', async (t) => {
  await t.sql(TABLE);
  const insert = "INSERT INTO t (k, n) VALUES ('d', 0)";
  const result = await crossing(t, insert, hit(1), () => t.import(csv('k,n', 'a,1', 'd,1', 'e,1')));
  expect(result.records.t).toEqual(counts(1, 2));
  await t.has('SELECT k, n, hits FROM t ORDER BY k', 'a|1|1', 'b|0|0', 'c|0|0', 'd|1|0', 'e|1|0');
});

on(SERVERS, "a template's statements yield, and have their effect once", async (t) => {
  await t.sql(`${TABLE}; CREATE TABLE total (id integer PRIMARY KEY, n integer); INSERT INTO total VALUES (1, 0)`);
  const add = 'UPDATE total SET n = n + 1';
  await t.sql({
    mysql: `CREATE PROCEDURE bump() ${add}`,
    postgres: `CREATE PROCEDURE bump() LANGUAGE sql AS '${add}'`,
  });
  const scripts = [{ import: `{Merge.t}; ${add}` }, { import: '{Merge.t}; CALL bump()' }, { results: add }];
  for (const [i, statements] of scripts.entries()) {
    const options = t.template({ records: [{ table: 't' }], statements });
    const result = await crossing(t, add, hit(1), () => t.import(csv('k,n', `a,${i + 1}`), options));
    expect(result).toMatchObject({ errors: [], records: { t: counts(0, 1) } });
    await t.has('SELECT n FROM total', String(2 * i + 2));
  }
});

on(
  SERVERS,
  'a writer that has queued behind the import gets through, and the import keeps its table lock',
  async (t) => {
    await t.sql(`${TABLE}; CREATE TABLE u (id integer PRIMARY KEY, n integer); INSERT INTO u VALUES (1, 0)`);
    const records = [
      { table: 't', fields: { k: 'k', n: 'n' } },
      { table: 'u', fields: { id: 'u', n: 'n' } },
    ];
    const app = await t.application();
    await app.run('BEGIN; UPDATE u SET n = 7');
    let writes = 0;
    let queued: Promise<void> | undefined;
    const { lock } = RecordWriter.prototype;
    const spy = vi.spyOn(RecordWriter.prototype, 'lock').mockImplementation(function (this: RecordWriter) {
      if (++writes === 2) queued = app.run(hit(1));
      return lock.call(this);
    });
    t.later(() => spy.mockRestore());
    const result = t.import(csv('k,u,n', 'a,1,1'), t.template({ records }));
    await until(() => queued !== undefined);
    await queued;
    expect((await t.import(csv('k,n', 'b,1'), { lockTimeout: '0s' })).errors).toMatchObject([said(/Another import/)]);
    await app.run('COMMIT');
    expect((await result).records).toEqual({ t: counts(0, 1), u: counts(0, 1) });
  },
);

on(SERVERS, 'a chunked merge yields', async (t) => {
  await t.sql(`${TABLE}; INSERT INTO t (k, n) VALUES ('d', 0)`);
  const file = LONG.file('k,n', 'b,0', 'a,1', 'd,0', 'c,1');
  const { events, result } = await traced(() => crossing(t, hit(3), hit(1), () => t.import(file)));
  expect(events).toContain('rolled back');
  expect(result.records.t).toEqual(counts(0, 2, 2));
  expect((await t.undo(result)).records.t).toEqual({ deleted: 0, restored: 2, left: 0 });
});

on(SERVERS, 'a direct load yields', async (t) => {
  await t.sql('CREATE TABLE t (id $ID, k varchar(9) UNIQUE, n integer)');
  const insert = (key: string) => `INSERT INTO t (k, n) VALUES ('${key}', 0)`;
  const file = LONG.file('k,n', 'a,1', 'b,1', 'c,1');
  const { events, result } = await traced(() => crossing(t, insert('c'), insert('a'), () => t.import(file)));
  expect(events).toContain('rolled back');
  expect(result.records.t).toEqual(counts(1, 2));
});

on(SERVERS, 'an undo yields, and names each record that it leaves once', async (t) => {
  await t.sql(TABLE);
  const { run } = await t.import(csv('k,n', 'a,1', 'b,1', 'c,1'));
  await t.sql("UPDATE t SET n = 5 WHERE k = 'b'");
  const result = await crossing(t, hit(3), hit(1), () => undo(run, { workspace: t.folder, to: t.url }));
  expect(result).toMatchObject({ records: { t: { restored: 2, left: 1 } }, errors: [{ line: 3 }] });
  await t.has('SELECT n, hits FROM t ORDER BY k', '0|1', '5|0', '0|1');
});

on(SERVERS, 'a row yields, and its listeners are called once', async (t) => {
  await t.sql(`${TABLE}; CREATE TABLE u (id integer PRIMARY KEY, n integer); INSERT INTO u VALUES (1, 0)`);
  let heard = 0;
  plugin(t, (lading) => lading.listen('t/Save', () => void heard++));
  const records = [
    { table: 't', fields: { k: 'k', n: 'n' } },
    { table: 'u', fields: { id: 'u', n: 'n' } },
  ];
  const options = t.template({ mode: 'rows', records });
  const result = await crossing(t, 'UPDATE u SET n = 7', hit(1), () => t.import(csv('k,u,n', 'a,1,1'), options));
  expect(result).toMatchObject({ status: 'completed', records: { t: counts(0, 1), u: counts(0, 1) } });
  expect(heard).toBe(1);
  expect((await t.undo(result)).status).toBe('undone');
  await t.has('SELECT n FROM u', '7');
});

on(SERVERS, "a listener's query fails its own row, and not the application", async (t) => {
  await t.sql(TABLE);
  let heard = 0;
  plugin(t, (lading) =>
    lading.listen('t/Save', async (_, { query }) => {
      heard++;
      await query(hit(3));
    }),
  );
  const app = await t.application();
  await app.run(`BEGIN; ${hit(3)}`);
  const running = t.import(csv('k,n', 'a,1'), { mode: 'rows', lockTimeout: '500ms' });
  await until(() => heard > 0);
  await app.run(`${hit(1)}; COMMIT`);
  const result = await running;
  expect([result.errors, heard]).toMatchObject([[said(/listener.*lock/i)], 1]);
  expect((await t.retry(result)).status).toBe('completed');
});

on(SERVERS, 'the retries end at the lock timeout, or at a signal', async (t) => {
  await t.sql(TABLE);
  await (await t.application()).run("BEGIN; INSERT INTO t (k) VALUES ('d')");
  for (const mode of ['bulk', 'rows'] as const) {
    const { errors } = await t.import(csv('k,n', 'd,1'), { mode, lockTimeout: '300ms' });
    expect(errors[0]).toMatchObject({ code: 'lock_timeout', remedy: { setting: 'lockTimeout' }, retryable: true });
  }
  const controller = new AbortController();
  const result = t.import(csv('k,n', 'd,1'), { signal: controller.signal });
  await blocked(t);
  controller.abort();
  expect((await result).errors).toMatchObject([said(/interrupted/)]);
});

on(SERVERS, 'an import gets a record that the application updates without a pause', async (t) => {
  await t.sql(TABLE);
  let [isOver, hits] = [false, 0];
  const writers = range(3, async () => {
    for (const app = await t.application(); !isOver; hits++) await app.run(hit(2));
  });
  await until(() => hits > 10);
  for (const [i, mode] of (['bulk', 'rows'] as const).entries()) {
    const result = await t.import(csv('k,n', `a,${i + 1}`, `b,${i + 1}`), { mode, lockTimeout: '20s' });
    expect(result).toMatchObject({ errors: [], records: { t: counts(0, 2) } });
  }
  isOver = true;
  await Promise.all(writers);
  await t.has("SELECT hits FROM t WHERE k = 'b'", String(hits));
});
