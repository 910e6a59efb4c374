// Statements that write are not run on a part of a file.
import { expect, test } from 'vitest';
import { dialect as mysql } from '../../src/targets/sql/dialects/mysql/dialect.js';
import { dialect as postgres } from '../../src/targets/sql/dialects/postgres/dialect.js';
import { parseScript } from '../../src/targets/sql/statements/script.js';
import { plugin } from '../rows/support.js';
import { ALL, csv, on, said } from '../support/trial.js';

const STAFF = `CREATE TABLE t (k varchar(9) PRIMARY KEY, n integer, active integer DEFAULT 1);
  INSERT INTO t (k) VALUES ('a'), ('b'), ('c')`;
const RETIRE = 'UPDATE t SET active = 0 WHERE k NOT IN (SELECT k FROM {Staging})';
const RETIRED = 'SELECT k FROM t WHERE active = 0 ORDER BY k';
const FILE = csv('k,n', 'a,1', 'b,1.5', 'c,3');
const records = [{ table: 't' }];

const refused = (cause: RegExp) => ({
  status: 'error',
  errors: expect.arrayContaining([expect.objectContaining(said(cause))]),
});

on(ALL, 'no part of a file retires the rest', async (t) => {
  await t.sql(STAFF);
  const options = t.template({ records, statements: { import: `{Merge.t} ${RETIRE}` } });
  const first = await t.load(FILE, options);
  expect(first.status).toBe('partial');

  expect(await t.retry(first, { round: true })).toMatchObject(
    refused(/only some of the file's rows.*allowPartialFile/),
  );
  const mends = [{ line: 3, cells: { n: '2' } }];
  expect(await t.retry(first, { mends })).toMatchObject(refused(/only some/));
  expect(await t.load(csv('k,n,_line,_error', 'b,2,3,x'), options)).toMatchObject(refused(/rejects file/));
  expect(await t.load(csv('k,n'), options)).toMatchObject(refused(/no rows/));
  expect(await t.load(csv('k,n', 'a,1', 'b,1,000', 'c,3'), options)).toMatchObject(refused(/line 3 cannot be read/));
  expect(await t.import(FILE, { ...options, limit: 1 })).toMatchObject(refused(/with a limit/));
  expect((await t.plan(FILE, { ...options, limit: 1 })).warnings).toContainEqual(
    expect.objectContaining(said(/with a limit/)),
  );
  await t.has(RETIRED);

  expect((await t.import(csv('k,n', 'a,1', 'b,2'), { ...options, limit: 9 })).status).toBe('completed');
  await t.has(RETIRED, 'c');
  expect((await t.import(FILE, { ...options, limit: 1, force: true })).status).toBe('completed');
  await t.has(RETIRED, 'b', 'c');
});

on('sqlite', 'allowPartialFile lets a statement write from any part', async (t) => {
  await t.sql(`${STAFF}; CREATE TABLE log (n integer)`);
  const statements = { import: '{Merge.t} INSERT INTO log SELECT count(*) FROM {Staging}', allowPartialFile: true };
  const options = t.template({ records, statements });
  await t.retry(await t.load(FILE, options), { round: true });
  await t.load(csv('k,n'), options);
  await t.load(FILE, { ...options, limit: 1 });
  await t.has('SELECT n FROM log', '3', '1', '0', '1');
});

on(ALL, 'statements that write only to {Staging} and temporary tables run on a part', async (t) => {
  await t.sql(STAFF);
  const script = `CREATE TEMPORARY TABLE skip_keys (k varchar(9)); INSERT INTO skip_keys VALUES ('x');
    UPDATE {Staging} AS s SET k = lower(s.k); DELETE FROM skip_keys; {Merge.t}`;
  const first = await t.load(
    FILE,
    t.template({ records, statements: { import: script, results: 'SELECT count(*) FROM t' } }),
  );
  expect((await t.retry(first, { round: true })).status).toBe('completed');
});

on('sqlite', 'a table that is emptied before its merge does not lose the record of a row that fails', async (t) => {
  await t.sql(STAFF);
  const options = t.template({ records, statements: { import: 'DELETE FROM t; {Merge.t}' } });
  expect(await t.load(FILE, options)).toMatchObject(refused(/cannot put back/));
  await t.has('SELECT count(*) FROM t', '3');
  await t.sql('CREATE TABLE log (n integer)');
  const other = t.template({ records, statements: { import: 'DELETE FROM log; {Merge.t}' } });
  expect((await t.load(FILE, other)).status).toBe('partial');
});

on('postgres', 'a function that the import statement runs counts as writing', async (t) => {
  await t.sql(
    `${STAFF}; CREATE FUNCTION retire() RETURNS void LANGUAGE sql AS 'UPDATE t SET active = 0 WHERE n IS NULL'`,
  );
  const options = t.template({ records, statements: { import: '{Merge.t} SELECT retire()' } });
  expect(await t.import(FILE, { ...options, limit: 1 })).toMatchObject(refused(/with a limit/));
  await t.has(RETIRED);
});

for (const mode of ['bulk', 'rows']) {
  on('sqlite', `a results statement or method that writes is held to the same in ${mode} mode`, async (t) => {
    await t.sql(STAFF);
    plugin(t, (lading) =>
      lading.method('Staff/Retire', async (_, { query }) => void (await query('UPDATE t SET active = 0'))),
    );
    for (const results of [RETIRE, { method: 'Staff/Retire' }]) {
      const options = t.template({ mode, records, statements: { results } });
      expect(await t.import(FILE, { ...options, limit: 1 })).toMatchObject(refused(/with a limit/));
    }
    await t.has(RETIRED);
  });
}

test.each([
  [postgres, false, 'SELECT * FROM t FOR NO KEY UPDATE'],
  [postgres, false, 'WITH x AS (SELECT 1) UPDATE {Staging} s SET k = t.k FROM t'],
  [postgres, false, 'SELECT k INTO TEMP w FROM t; CREATE INDEX ON w (k); ANALYZE w; TRUNCATE w; DROP TABLE w'],
  [
    postgres,
    false,
    'CREATE TEMP TABLE w (k text) ON COMMIT DELETE ROWS; INSERT INTO w VALUES (1) ON CONFLICT (k) DO UPDATE SET k = 2',
  ],
  [postgres, false, 'ALTER TABLE {Staging} ADD x text; DELETE FROM {Staging}'],
  [postgres, true, 'CREATE TEMP TABLE w AS WITH gone AS (DELETE FROM t RETURNING k) SELECT * FROM gone'],
  [postgres, true, 'WITH x AS (UPDATE {Staging} SET k = 1 RETURNING k) INSERT INTO t SELECT k FROM x'],
  [postgres, true, 'CREATE TEMP TABLE t (k text); DELETE FROM public.t'],
  [postgres, true, 'CREATE TEMP TABLE t (k text); DROP TABLE t; DELETE FROM t'],
  [postgres, true, 'CREATE TEMP VIEW v AS SELECT * FROM t; DELETE FROM v'],
  [postgres, true, 'TRUNCATE {Staging}, t'],
  [postgres, true, 'SELECT k INTO copy FROM t'],
  [postgres, true, 'CALL retire()'],
  [mysql, false, "SELECT INSERT(k, 1, 1, 'x'), REPLACE(k, 'a', 'b') INTO @a, @b FROM t"],
  [mysql, false, 'UPDATE {Staging} s JOIN t ON t.k = s.k SET s.n = t.n, s.k = concat(t.k, 1)'],
  [mysql, false, 'DELETE s FROM {Staging} s JOIN t ON t.k = s.k'],
  [mysql, true, 'UPDATE {Staging} s JOIN t ON t.k = s.k SET s.n = 1, t.n = s.n'],
  [mysql, true, 'UPDATE {Staging} s, t SET active = 0'],
  [mysql, true, 'DELETE t FROM {Staging} s JOIN t ON t.k = s.k'],
  [mysql, true, 'DELETE FROM {Staging}, t USING {Staging} JOIN t'],
  [mysql, true, 'REPLACE t SELECT * FROM {Staging}'],
])('whether a script writes is read from its words: %#', (dialect, writes, sql) => {
  expect([sql, parseScript(sql, dialect).some((step) => 'writes' in step && step.writes)]).toEqual([sql, writes]);
});
