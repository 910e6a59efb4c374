// Rows that come from no file: queries and parameters. And files that give no rows.
import { gzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { completed, loadAs, loadFrom, refused, rejectsOf } from '../support/sources.js';
import { ALL, counts, on, SERVERS, type Trial } from '../support/trial.js';

const fromQuery = (t: Trial, query: string, more = {}) =>
  t.template({ source: { query, ...more }, records: [{ table: 't' }] });

const TYPES = {
  postgres: [
    `b bigint, n numeric(30,10), f float8, r real, d date, ts timestamp, tz timestamptz, tm timetz, iv interval, ok boolean,
      u uuid, j jsonb, by bytea, a int[], na numeric[], ta text[], ja jsonb[], ba boolean[], m money, s text`,
    `(1, 9007199254740993, 1.234, 0.1, 0.1, '2025-03-04', '2025-03-09 02:30:03.456789', '2025-11-02 05:30Z', '01:02+02', '1 mon 2 days', true,
      'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a": 9007199254740993}', '\\x00ff', '{{1,2},{3,NULL}}', '{1.234,9007199254740993}',
      '{"a,b","NULL",NULL}', ARRAY['{"a": 1}'::jsonb, '"s"'], '{t,f}', 1234.5, '007'),
    (2, 0, -5, 1e300, 3.4e38, '0001-01-01', '9999-12-31', '1850-01-01 00:00:00.5Z', NULL, '-1 day', false, NULL, 'null', '', '{}', '{}', '{}', '{}', '{}', -3, NULL)`,
  ],
  mysql: [
    `b bigint unsigned, n decimal(30,10), f double, r float, d date, ts datetime(6), tz timestamp(3) NULL, tm time(1), y year, j json,
      bn varbinary(9), bt bit(9), st set('a','b'), s text`,
    `(1, 18446744073709551615, 1.234, 0.1, 0.1, '2025-03-04', '2025-03-09 02:30:03.456789', '2025-11-02 05:30:00.5', '-838:00:00.5', 2025,
      '{"a":9007199254740993}', x'00ff', b'100000001', 'a,b', 'Zoë 😀'),
    (2, NULL, -5, 1e300, 3.4e38, '1000-01-01', '2025-01-01', '1970-01-02', '00:00', NULL, '"x"', x'', 0, NULL, NULL)`,
  ],
  sqlite: [
    'b bigint, n decimal, f real, d date, ts datetime, ok boolean, bn blob, s text',
    `(1, 9007199254740993, 1.234, 0.1, '2025-03-04', '2025-03-09 02:30:03.456', 1, x'00ff', '007'), (2, NULL, -5, 1e300, NULL, NULL, 0, x'', NULL)`,
  ],
};

on(ALL, 'every type is copied exactly, whatever notation is stated', async (t) => {
  const [columns, values] = TYPES[t.kind];
  for (const table of ['old', 't']) await t.sql(`CREATE TABLE ${table} (id integer PRIMARY KEY, ${columns})`);
  await t.sql(`INSERT INTO old VALUES ${values}`);
  const options = fromQuery(t, 'SELECT * FROM old', { dateFormat: 'DD/MM/YYYY' });
  expect(await loadFrom(t, undefined, options)).toMatchObject(completed);
  expect(await t.rows('SELECT * FROM t ORDER BY id')).toEqual(await t.rows('SELECT * FROM old ORDER BY id'));
  expect(await loadFrom(t, undefined, options)).toMatchObject({ records: { t: counts(0, 0, 2) } });
});

on('mysql', 'a geometry must be selected as text', async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY, v text)');
  expect(await loadFrom(t, undefined, fromQuery(t, 'SELECT 1 AS id, POINT(1, 2) AS v'))).toMatchObject(
    refused(/ST_AsText/, 'error'),
  );
});

on(ALL, 'a query may read the table that it fills, binds its parameters, and clears with null', async (t) => {
  await t.sql("CREATE TABLE t (id integer PRIMARY KEY, v varchar(20)); INSERT INTO t VALUES (1, 'it''s'), (2, 'b')");
  const options = fromQuery(t, 'SELECT id + 10 AS id, v FROM t WHERE v = {Param.Which} UNION ALL SELECT 2, NULL');
  expect(await loadFrom(t, undefined, options)).toMatchObject({
    status: 'error',
    errors: [{ code: 'parameter_missing', remedy: { setting: 'params', value: 'Which' } }],
  });
  expect(await loadFrom(t, undefined, { ...options, params: { Which: "it's" } })).toMatchObject({
    ...completed,
    warnings: [],
  });
  await t.has('SELECT * FROM t ORDER BY id', "1|it's", '2|∅', "11|it's");
});

on(ALL, 'a retry and the rejects go by the rows as they were', async (t) => {
  await t.sql(`CREATE TABLE old (id integer, v varchar(9)); INSERT INTO old VALUES (1, '1'), (2, '2.5'), (3, 'x');
    CREATE TABLE t (id integer PRIMARY KEY, v integer)`);
  const options = fromQuery(t, 'SELECT * FROM old ORDER BY id');
  const result = await loadFrom(t, undefined, options);
  expect(result.errors).toMatchObject([{ line: 2 }, { line: 3 }]);
  await t.sql('DROP TABLE old');
  const retried = await t.retry(result, { round: true });
  expect(await loadAs(t, 'rejects.csv', (await rejectsOf(t, retried)).replace(',x,', ',4,'), options)).toMatchObject(
    completed,
  );
  await t.has('SELECT * FROM t ORDER BY id', '1|1', '2|3', '3|4');
});

on(SERVERS, "a procedure's rows are read, and what it writes is taken back", async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY); CREATE TABLE calls (n integer)');
  await t.sql({
    postgres: `CREATE PROCEDURE pick(n integer, INOUT picked refcursor DEFAULT NULL) LANGUAGE plpgsql AS
      $$ BEGIN INSERT INTO calls VALUES (n); OPEN picked FOR SELECT n AS id; END $$`,
    mysql: 'CREATE PROCEDURE pick(n integer) BEGIN INSERT INTO calls VALUES (n); SELECT n AS id; END',
  });
  const options = { ...fromQuery(t, 'CALL pick({Param.N})'), params: { N: '7' } };
  expect(await loadFrom(t, undefined, options)).toMatchObject(completed);
  await t.has('SELECT id FROM t UNION ALL SELECT n FROM calls', '7');
});

on(ALL, 'a query that writes, fails or is given a file is refused, and one with no rows completes', async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t VALUES (1)');
  const run = (query: string) => loadFrom(t, undefined, fromQuery(t, query));
  for (const query of [
    'DELETE FROM t',
    'SELECT 1; SELECT 2',
    'WITH x AS (SELECT 1) DELETE FROM t',
    'SELECT * FROM nothing',
  ])
    expect((await run(query)).status, query).toBe('error');
  expect(await run('SELECT * FROM t WHERE id = 0;')).toMatchObject({ ...completed, rows: { read: 0 } });
  expect(await t.load('id\n2\n', { template: 'feed' })).toMatchObject(refused(/takes no file/, 'error'));
  await t.has('SELECT id FROM t', '1');
});

on('sqlite', 'parameters are one row', async (t) => {
  await t.sql('CREATE TABLE t (code text PRIMARY KEY, n integer, ref text, origin text)');
  const options = t.template({
    source: { format: 'params' },
    parameters: 'Origin=web&Ref=r-{Code}',
    records: [{ table: 't' }],
  });
  const result = await loadFrom(t, undefined, { ...options, params: { Code: '007', N: '2.5' } });
  expect(result).toMatchObject({ status: 'error', errors: [{ line: 1, column: 'N' }] });
  expect(await t.retry(result, { round: true })).toMatchObject(completed);
  await t.has('SELECT * FROM t', '007|3|r-007|web');
});

on(ALL, 'a raw file is bound whole, with its name', async (t) => {
  await t.sql('CREATE TABLE t (name varchar(20), content text)');
  const options = t.template({
    source: { format: 'raw' },
    statements: { import: 'INSERT INTO t VALUES ({FileName}, {Content})' },
  });
  const content = "it's \\ {Content};\r\nZoë ";
  expect(await loadAs(t, 'a.edi.gz', gzipSync(content), options)).toMatchObject({ ...completed, rows: { read: 0 } });
  expect(await loadAs(t, 'b.edi', '', options)).toMatchObject(refused(/is empty/));
  await t.has('SELECT * FROM t', `a.edi.gz|${content}`);
});
