import { describe, expect } from 'vitest';
import { runPipeline } from '../../src/index.js';
import { over } from '../pipelines/support.js';
import { clientFor } from '../support/database.js';
import { hasPgBouncer, startPgBouncer } from '../support/servers.js';
import { counts, csv, linesOf, on, range, said, type Trial, until } from '../support/trial.js';
import { blocked } from '../support/waiting.js';

const LEFT_BEHIND = `SELECT 'lock' FROM pg_locks l JOIN pg_database d ON d.oid = l.database WHERE locktype = 'advisory' AND datname = current_database()
  UNION ALL SELECT relname FROM pg_class WHERE relpersistence = 't'`;
const SESSION_STATE = `SELECT name FROM pg_prepared_statements UNION ALL
  SELECT name FROM pg_settings WHERE source = 'session' AND name NOT IN ('TimeZone', 'DateStyle', 'client_encoding', 'application_name')`;

async function pooled(t: Trial, size = 4) {
  const { url, stop } = await startPgBouncer(t.url, size);
  t.later(stop);
  const clients = await Promise.all(range(size, () => clientFor(url)));
  for (const client of clients) t.later(() => client.close());
  /** Holds every connection of the pool at once, so that each is looked at. */
  const expectClean = async () => {
    await until(async () => (await t.rows(LEFT_BEHIND)).length === 0);
    for (const client of clients) await client.run('BEGIN');
    for (const client of clients) expect(await client.rows(SESSION_STATE)).toEqual([]);
    for (const client of clients) await client.run('COMMIT');
  };
  await expectClean();
  return { to: url, expectClean };
}

describe.skipIf(!hasPgBouncer)(`through PgBouncer${hasPgBouncer ? '' : ' (needs apt-get install pgbouncer)'}`, () => {
  for (const mode of ['bulk', 'rows']) {
    on('postgres', `${mode} mode gives way to the application, and leaves the pool clean`, async (t) => {
      await t.sql('CREATE TABLE t (id integer PRIMARY KEY, n integer); INSERT INTO t VALUES (1, 0), (2, 0)');
      const { to, expectClean } = await pooled(t);
      const app = await t.application();
      await app.run('BEGIN; UPDATE t SET n = 5 WHERE id = 2');
      const running = t.import(csv('id,n', '2,1', '1,1'), { ...t.template({ mode, records: [{ table: 't' }] }), to });
      await blocked(t);
      await app.run('UPDATE t SET n = 5 WHERE id = 1; COMMIT');
      expect((await running).records).toEqual({ t: counts(0, 2) });
      await expectClean();
    });

    on('postgres', `${mode} mode imports, retries and undoes, and leaves the pool clean`, async (t) => {
      await t.sql(`CREATE SCHEMA shop; CREATE TABLE shop.parents (id integer PRIMARY KEY); INSERT INTO shop.parents VALUES (1);
        CREATE TABLE shop.t (id integer PRIMARY KEY CHECK (id <> 2), parent integer REFERENCES shop.parents DEFERRABLE INITIALLY DEFERRED)`);
      const pool = await pooled(t);
      const to = `${pool.to}?options=-c%20search_path%3Dshop`;
      t.file('lading.yaml', JSON.stringify({ state: to }));
      const options = { ...t.template({ mode, records: [{ table: 't' }] }), to };
      const run = await t.import(csv('id,parent', '1,1', '2,1', '3,7', '4,1'), options);
      expect(linesOf(run)).toEqual([3, 4]);
      await pool.expectClean();
      await t.sql('INSERT INTO shop.parents VALUES (7)');
      expect((await t.retry(run, { to })).records).toEqual({ t: counts(1) });
      await t.undo(run, { to });
      await t.has('SELECT id FROM shop.t', '3');
      await pool.expectClean();
    });

    on('postgres', `an interrupted import in ${mode} mode ends its statement, in a pool of one`, async (t) => {
      await t.sql(`CREATE TABLE t (id integer PRIMARY KEY);
        CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600) WHERE NEW.id = 2; RETURN NEW; END';
        CREATE TRIGGER slow BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION slow()`);
      const { to, expectClean } = await pooled(t, 1);
      const stop = new AbortController();
      const options = { ...t.template({ mode, records: [{ table: 't' }] }), to, signal: stop.signal };
      const running = t.import(csv('id', '1', '2'), options);
      const sleeping = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
      await until(async () => (await t.rows(sleeping)).length > 0);
      stop.abort();
      expect((await running).errors).toContainEqual(expect.objectContaining(said(/interrupted/)));
      await expectClean();
      await t.has('SELECT id FROM t', ...(mode === 'rows' ? ['1'] : []));
    });
  }

  on('postgres', "a pipeline runs, and a statement's temporary table is not left", async (t) => {
    await t.sql(
      'CREATE TABLE a (id integer PRIMARY KEY); CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO a VALUES (1), (2)',
    );
    const { to, expectClean } = await pooled(t);
    t.file('lading.yaml', JSON.stringify({ connections: { main: to } }));
    const steps = over('a', {}, { upsert: { table: 't', key: ['id'], fields: { id: 'r.id' } } });
    t.file('pipelines/p.yaml', JSON.stringify({ steps }));
    expect(await runPipeline('p', { workspace: t.folder })).toMatchObject({ errors: [], records: { t: counts(2) } });
    const script = 'CREATE TEMPORARY TABLE mine AS SELECT 1 AS one; {Merge.t}';
    const options = t.template({ records: [{ table: 't' }], statements: { import: script } });
    expect((await t.import(csv('id', '3'), { ...options, to })).errors).toEqual([]);
    await expectClean();
  });
});
