import { expect } from 'vitest';
import { ALL, counts, csv, linesOf, on, range, said } from '../support/trial.js';

on(ALL, 'inserts, updates and leaves alone', async (t) => {
  await t.sql(
    "CREATE TABLE t (id $ID, code varchar(9) UNIQUE, n integer); INSERT INTO t (code, n) VALUES ('a', 1), ('b', 2)",
  );
  const result = await t.load(csv('Code,N,Shade', 'z,9,red', 'b,3,red', 'a,1,red', 'c,4,red'));
  expect(result).toMatchObject({
    status: 'completed',
    records: { t: counts(2, 1, 1) },
    warnings: [{ column: 'Shade' }],
  });
  await t.has('SELECT * FROM t ORDER BY id', '1|a|1', '2|b|3', '3|z|9', '4|c|4');
});

on(ALL, 'matches by a composite key', async (t) => {
  await t.sql(
    "CREATE TABLE t (a integer, b varchar(9), n integer, PRIMARY KEY (a, b)); INSERT INTO t VALUES (1, '11', 0), (11, '1', 0)",
  );
  const result = await t.load(csv('b,a,n', '11,1,5', '1,1,6', ',1,7', '1,11,0'));
  expect(result).toMatchObject({
    records: { t: counts(1, 1, 1) },
    errors: [{ line: 4, column: 'b', ...said(/key is blank/) }],
  });
  await t.has('SELECT * FROM t ORDER BY a, b', '1|1|6', '1|11|5', '11|1|0');
});

on(ALL, 'takes the primary key first, and refuses to choose between unique keys', async (t) => {
  await t.sql(
    "CREATE TABLE t (id integer PRIMARY KEY, a varchar(9) UNIQUE, b varchar(9) UNIQUE); INSERT INTO t VALUES (1, 'x', 'y')",
  );
  expect(await t.load(csv('a,b', 'x,z'))).toMatchObject({
    status: 'error',
    errors: [{ ...said(/several keys/), code: 'key_required', remedy: { setting: 'key' } }],
  });
  expect((await t.load(csv('id,a,b', '1,p,q'))).records).toEqual({ t: counts(0, 1) });
  expect(await t.load(csv('a', 'p'), { key: ['b'] })).toMatchObject({
    status: 'validation_error',
    errors: [said(/no column for the key/)],
  });
  expect((await t.load(csv('a', 'p'), { key: ['aa'] })).errors).toMatchObject([
    said(/no field "aa". Did you mean "a"/),
  ]);
});

on(ALL, 'a text key needs no index, and the table no primary key', async (t) => {
  await t.sql('CREATE TABLE t (k text, n integer)');
  await t.load(csv('k,n', 'twin,1', 'twin,1', ...range(20_000, (i) => `k${i},1`)), { append: true });
  const result = await t.load(csv('k,n', 'twin,2', ...range(20_000, (i) => `k${i + 5000},${i % 2}`), 'twin,3'), {
    key: ['k'],
  });
  expect(result).toMatchObject({
    records: { t: counts(5000, 7500, 7500) },
    errors: [said(/several records/), { line: 20_003 }],
  });
  await t.has('SELECT count(*), sum(n) FROM t', '25002|15002');
});

on(ALL, 'the last row wins, field by field, as the target compares keys', async (t) => {
  await t.sql("CREATE TABLE t (k decimal(6,2) PRIMARY KEY, a varchar(9), b varchar(9), c varchar(9) DEFAULT 'none')");
  const file = csv('k,a,b,c', '1.5,one,one,', '2,x,x,x', '1.50,,two,', '01.5,,,', '2.0,NULL,,NULL', '2,,y,', '2,,,z');
  const result = await t.load(file, { source: { nulls: ['NULL'] } });
  expect(result).toMatchObject({
    rows: { imported: 7 },
    records: { t: counts(2) },
    warnings: [said(/^5 rows repeat/)],
  });
  await t.has('SELECT a, b, c FROM t ORDER BY k', 'one|two|none', '∅|y|z');
});

on(ALL, 'a key that ignores case folds and matches so, and keeps its stored spelling', async (t) => {
  await t.sql({
    sqlite: 'CREATE TABLE t (k text COLLATE NOCASE PRIMARY KEY, v text COLLATE NOCASE)',
    postgres: 'CREATE EXTENSION citext; CREATE TABLE t (k citext PRIMARY KEY, v citext)',
    mysql: 'CREATE TABLE t (k varchar(9) PRIMARY KEY, v varchar(9)) COLLATE utf8mb4_general_ci',
  });
  await t.sql("INSERT INTO t VALUES ('Rose', 'abc'), ('Lily', 'abc')");
  expect((await t.load(csv('k,v', 'rose,ABC', 'LILY,abc', 'iris,1', 'IRIS,2'))).records).toEqual({
    t: counts(1, 1, 1),
  });
  await t.has('SELECT * FROM t ORDER BY k', 'iris|2', 'Lily|abc', 'Rose|ABC');
});

on(['postgres', 'mysql'], 'a key that ignores accents folds so', async (t) => {
  await t.sql({
    postgres: `CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
      CREATE TABLE t (k text COLLATE loose PRIMARY KEY, v text COLLATE loose)`,
    mysql: 'CREATE TABLE t (k varchar(9) PRIMARY KEY, v varchar(9)) COLLATE utf8mb4_unicode_ci',
  });
  expect((await t.load(csv('k,v', 'strasse,1', 'other,e', 'Straße,e'))).records).toEqual({ t: counts(2) });
  expect((await t.load(csv('k,v', 'STRASSE,é'))).records).toEqual({ t: counts(0, 1) });
  await t.has('SELECT v FROM t ORDER BY k', 'e', 'é');
});

on('mysql', 'trailing spaces are one key and two values', async (t) => {
  await t.sql(
    "CREATE TABLE t (k varchar(9) COLLATE utf8mb4_bin PRIMARY KEY, v varchar(9)); INSERT INTO t VALUES ('a', 'x')",
  );
  expect((await t.load(csv('k,v', 'a ,x ', 'b,1', 'b ,2'), { source: { trim: false } })).records).toEqual({
    t: counts(1, 1),
  });
  await t.has('SELECT v FROM t ORDER BY k', 'x ', '2');
});

on('sqlite', "a key compares by its index's collation", async (t) => {
  await t.sql("CREATE TABLE t (k text, n integer, UNIQUE (k COLLATE NOCASE)); INSERT INTO t VALUES ('a', 1)");
  expect((await t.load(csv('k,n', 'A,2', 'b,1', 'B,2'))).records).toEqual({ t: counts(1, 1) });
});

on('sqlite', 'columns with no declared type match what they hold', async (t) => {
  await t.sql("CREATE TABLE t (id, zip); INSERT INTO t VALUES (1, '01234')");
  expect((await t.load(csv('id,zip', '1,01234', '2,007'), { key: ['id'] })).records).toEqual({ t: counts(1, 0, 1) });
  await t.has('SELECT typeof(id), zip FROM t', 'integer|01234', 'integer|007');
});

on('sqlite', 'a table without rowid, or with a column of that name', async (t) => {
  await t.sql('CREATE TABLE t (k text PRIMARY KEY, n integer) WITHOUT ROWID; CREATE TABLE u (k text, rowid integer)');
  for (const [table, field] of [
    ['t', 'n'],
    ['u', 'rowid'],
  ]) {
    await t.load(csv(`k,${field}`, 'a,1', 'b,1'), { table, key: ['k'] });
    await t.load(csv(`k,${field}`, 'b,2'), { table, key: ['k'] });
    await t.has(`SELECT * FROM ${table} ORDER BY k`, 'a|1', 'b|2');
  }
});

on(ALL, '"where" narrows the match, and new records come under it', async (t) => {
  await t.sql(
    "CREATE TABLE t (k varchar(9), shop integer, n integer); INSERT INTO t VALUES ('a', 1, 0), ('a', 2, 0), ('b', 1, 0)",
  );
  const options = t.template({ records: [{ table: 't', key: ['k'], where: { shop: 2 } }] });
  expect((await t.load(csv('k,n', 'a,5', 'b,6'), options)).records).toEqual({ t: counts(1, 1) });
  expect((await t.load(csv('k,n', 'a,5', 'b,6'), options)).records).toEqual({ t: counts(0, 0, 2) });
  await t.has('SELECT * FROM t ORDER BY k, shop', 'a|1|0', 'a|2|5', 'b|1|0', 'b|2|6');
});

on(ALL, 'a record that "where" hides still holds its unique key', async (t) => {
  await t.sql(
    "CREATE TABLE t (id $ID, k varchar(9) UNIQUE, gone date); INSERT INTO t (k, gone) VALUES ('a', '2020-01-01')",
  );
  const result = await t.load(csv('k', 'a', 'b'), t.template({ records: [{ table: 't', where: { gone: null } }] }));
  expect(result).toMatchObject({ records: { t: counts(1) }, errors: [{ line: 2, ...said(/must be unique/) }] });
});

on(['sqlite', 'postgres'], 'a partial unique index narrows the match', async (t) => {
  await t.sql(`CREATE TABLE t (id $ID, k text, n integer, gone boolean DEFAULT false); CREATE UNIQUE INDEX live ON t (k) WHERE NOT t.gone;
    INSERT INTO t (k, n, gone) VALUES ('a', 0, true), ('a', 0, false), ('b', 0, true)`);
  expect((await t.load(csv('k,n', 'a,1', 'b,2'))).records).toEqual({ t: counts(1, 1) });
  await t.has('SELECT k, n FROM t ORDER BY id', 'a|0', 'a|1', 'b|0', 'b|2');
});

on(ALL, 'a blank generated id inserts, after the explicit ids, which leave the counter ahead', async (t) => {
  await t.sql("CREATE TABLE t (id $ID, v varchar(9)); INSERT INTO t (v) VALUES ('a')");
  expect((await t.load(csv('id,v', ',b', '2,c', '1,A', ',d', '0,zero'), { blanks: 'clear' })).records).toEqual({
    t: counts(4, 1),
  });
  await t.sql("INSERT INTO t (v) VALUES ('next')");
  await t.has('SELECT v FROM t ORDER BY id', 'zero', 'A', 'c', 'b', 'd', 'next');
});

on('postgres', 'serial and always-identity columns, and ids that are not numbers', async (t) => {
  await t.sql(`CREATE TABLE t (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, k text UNIQUE, n serial);
    CREATE TABLE u (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), v text)`);
  await t.load(csv('id,k,n', '7,a,', '1,b,40'), { key: ['k'] });
  expect(await t.load(csv('id,k', '8,a', ',c'), { key: ['k'] })).toMatchObject({
    errors: [{ line: 2, ...said(/cannot change/) }],
  });
  await t.has('SELECT * FROM t ORDER BY id', '1|b|40', '7|a|41', '9|c|42');
  expect((await t.load(csv('id,v', ',a', ',b'), { table: 'u' })).records).toEqual({ u: counts(2) });
});

on('mysql', 'a MariaDB sequence stays ahead of explicit ids', async (t) => {
  await t.sql('CREATE SEQUENCE s; CREATE TABLE t (id integer PRIMARY KEY DEFAULT nextval(s), v text)');
  await t.load(csv('id,v', ',a', '5,b'));
  await t.has('SELECT * FROM t ORDER BY id', '5|b', '6|a');
});

on(ALL, 'new records take ids in file order, a repeated key at its first row', async (t) => {
  await t.sql("CREATE TABLE t (id $ID, k varchar(9) UNIQUE); INSERT INTO t (k) VALUES ('first')");
  const keys = range(3000, (i) => `k${(i * 7919) % 3000}`);
  expect(linesOf(await t.load(csv('k', ...keys, 'k0')))).toEqual([]);
  await t.has('SELECT k FROM t ORDER BY id', 'first', ...keys);
});

on(ALL, 'odd names', async (t) => {
  await t.sql(`CREATE TABLE "Stock.List ""A""" ("select" integer PRIMARY KEY, "a.b" varchar(9), "it's ?" integer CHECK ("it's ?" > 0),
    "größe $1" integer, "back\`tick" integer UNIQUE, "__proto__" integer, "t" integer, "c" integer)`);
  const file = (n: number) =>
    csv("Select,a.b,it's ?,Größe 1,back`tick,__proto__,t,c", `1,x,${n},2,3,${n},5,6`, '2,y,0,,,,,');
  const table = 'Stock.List "A"';
  await t.load(file(1), { table });
  expect(Object.keys((await t.plan(file(9), { table })).changes[0]?.fields ?? {})).toEqual(["it's ?", '__proto__']);
  expect(linesOf(await t.load(file(9), { table }))).toEqual([3]);
  await t.has('SELECT "a.b", "größe $1", "back`tick", "__proto__" AS p, c FROM "Stock.List ""A"""', 'x|2|3|9|6');
});

on(ALL, 'a table can be named with its schema', async (t) => {
  const schema = t.kind === 'sqlite' ? 'main' : `s_${crypto.randomUUID().slice(0, 8)}`;
  if (t.kind !== 'sqlite') await t.sql(`CREATE SCHEMA ${schema}; CREATE TABLE t (other integer)`);
  await t.sql(`CREATE TABLE ${schema}.t (id $ID, v varchar(9))`);
  await t.load(csv('id,v', '4,a'), { table: `${schema}.t` });
  await t.has(`SELECT * FROM ${schema}.t`, '4|a');
});

on('sqlite', 'times and UUIDs match by meaning, however the application spells them', async (t) => {
  await t.sql(`CREATE TABLE t (at datetime, id uuid, seen datetime, n integer, UNIQUE (at, id));
    INSERT INTO t VALUES ('2025-01-02 10:00:00.120', 'A0EEBC999C0B4EF8BB6D6BB9BD380A11', '2025-01-02T10:00:00.000Z', 1)`);
  const file = (n: number) =>
    csv('at,id,seen,n', `2025-01-02T10:00:00.12,a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11,2025-01-02 10:00,${n}`);
  expect((await t.load(file(1))).records).toEqual({ t: counts(0, 0, 1) });
  await t.load(file(2));
  await t.has('SELECT at, seen, n FROM t', '2025-01-02 10:00:00.120|2025-01-02T10:00:00.000Z|2');
});

on(ALL, 'no record is made that "where" could never match', async (t) => {
  await t.sql('CREATE TABLE t (k varchar(9), gone integer NOT NULL)');
  const options = t.template({ records: [{ table: 't', key: ['k'], where: { gone: 0 } }] });
  await t.load(csv('k,gone', 'a,'), options);
  const result = await t.load(csv('k,gone', 'a,', 'b,1', 'c,', 'd,0'), options);
  expect(result).toMatchObject({ records: { t: counts(2, 0, 1) }, errors: [{ line: 3, column: 'gone' }] });
  await t.load(csv('k,gone', 'a,1'), options);
  await t.has('SELECT * FROM t ORDER BY k', 'a|1', 'c|0', 'd|0');
});
