// What only the database could tell, and a plan must know all the same.
import { expect } from 'vitest';
import { ALL, counts, csv, linesOf, on, range, said } from '../support/trial.js';

on(ALL, 'each constraint names its line, column and value', async (t) => {
  await t.sql(`CREATE TABLE teams (id integer PRIMARY KEY); INSERT INTO teams VALUES (1);
    CREATE TABLE t (k varchar(9) PRIMARY KEY, badge integer UNIQUE, age integer, team integer, name varchar(9) NOT NULL,
      CONSTRAINT adult CHECK (age >= 18), FOREIGN KEY (team) REFERENCES teams (id));
    INSERT INTO t VALUES ('a', 10, 30, 1, 'Ada')`);
  const result = await t.load(
    csv(
      'K,Badge,Age,Team,Name',
      'b,10,30,1,x',
      'c,11,3,1,x',
      'd,12,30,9,x',
      'e,13,30,1,',
      'f,13,,,x',
      'g,13,30,1,x',
      'a,,17,,',
    ),
  );
  expect(result.errors).toMatchObject([
    { line: 2, column: 'Badge', value: '10', ...said(/belongs to another record/) },
    { line: 3, column: 'Age', value: '3', ...said(/adult/) },
    { line: 4, column: 'Team', value: '9', ...said(/No record in teams/), code: 'foreign_key_violation' },
    { line: 5, column: 'Name', ...said(/must have a value/), code: 'not_null_violation' },
    { line: 7, column: 'Badge', value: '13', ...said(/line 6/) },
    { line: 8, column: 'Age', value: '17' },
  ]);
  await t.has('SELECT k, age FROM t ORDER BY k', 'a|30', 'f|∅');
});

on(ALL, 'a check sees stored values, defaults and generated columns', async (t) => {
  await t.sql(`CREATE TABLE t (id integer PRIMARY KEY, low integer DEFAULT 5, high integer,
      span integer GENERATED ALWAYS AS (high - low) STORED, CHECK (low <= high), CHECK (span < 100));
    INSERT INTO t (id, low, high) VALUES (1, 50, 60), (2, 50, 60)`);
  const result = await t.load(csv('id,high,span', '1,40,0', '2,140,0', '3,4,0', '4,140,0', '5,6,0'));
  expect(linesOf(result)).toEqual([2, 4, 5]);
  expect(result.warnings).toMatchObject([{ column: 'span' }]);
  await t.has('SELECT id, span FROM t ORDER BY id', '1|10', '2|90', '5|1');
});

on(ALL, 'a field that must have a value and has no column fails only new records', async (t) => {
  await t.sql(
    "CREATE TABLE t (id integer PRIMARY KEY, n integer, name varchar(9) NOT NULL); INSERT INTO t VALUES (1, 0, 'a')",
  );
  expect(await t.load(csv('id,n', '1,1', '2,1'))).toMatchObject({
    records: { t: counts(0, 1) },
    errors: [{ line: 3, ...said(/t\.name.*Add a column/) }],
  });
});

on(ALL, 'of rows with one key, only the bad one fails', async (t) => {
  await t.sql(`CREATE TABLE t (k varchar(9) PRIMARY KEY, n integer CHECK (n > 0), u integer UNIQUE, name varchar(9) NOT NULL);
    INSERT INTO t VALUES ('held', 1, 99, 'x')`);
  const result = await t.load(
    csv(
      'k,n,u,name',
      'a,5,,A',
      'a,-1,,wrong',
      'b,-1,,wrong',
      'b,6,,',
      'b,,,B',
      'c,7,1,C',
      'c,8,99,',
      'c,,,Cy',
      'd,1,,',
      'd,2,,',
    ),
  );
  expect(linesOf(result)).toEqual([3, 4, 8, 10, 11]);
  await t.has("SELECT * FROM t WHERE k <> 'held' ORDER BY k", 'a|5|∅|A', 'b|6|∅|B', 'c|7|1|Cy');
});

on(ALL, 'a row that loses one unique conflict claims no other value', async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY, a integer UNIQUE, b integer UNIQUE)');
  expect(linesOf(await t.load(csv('id,a,b', '1,1,1', '2,1,2', '3,3,2', '4,,', '5,,', '6,4,', '4,4,')))).toEqual([3, 8]);
  await t.has('SELECT id FROM t ORDER BY id', '1', '3', '4', '5', '6');
});

on(ALL, 'a unique value can pass from one record to another, but not in a cycle', async (t) => {
  await t.sql(`CREATE TABLE t (id integer PRIMARY KEY, seat integer UNIQUE, n integer CHECK (n > 0));
    INSERT INTO t (id, seat) VALUES (1, 1), (2, 2), (3, 3), (5, 50), (6, 60), (7, 70), (8, 80)`);
  const result = await t.load(
    csv('id,seat,n', '4,1,', '1,2,', '2,3,', '3,4,', '5,60,', '6,50,', '9,70,', '7,71,0', '10,80,', '8,,1'),
  );
  expect(result.errors).toMatchObject([said(/swap/), said(/swap/), { line: 8 }, { line: 9 }, { line: 10 }]);
  await t.has('SELECT id, seat FROM t ORDER BY id', '1|2', '2|3', '3|4', '4|1', '5|50', '6|60', '7|70', '8|80');
});

on('postgres', 'a deferrable unique constraint lets records swap', async (t) => {
  await t.sql(
    'CREATE TABLE t (id integer PRIMARY KEY, seat integer UNIQUE DEFERRABLE); INSERT INTO t VALUES (1, 1), (2, 2)',
  );
  expect((await t.load(csv('id,seat', '1,2', '2,1'))).records).toEqual({ t: counts(0, 2) });
});

on(['sqlite', 'postgres'], 'unique expressions and partial indexes', async (t) => {
  await t.sql(`CREATE TABLE t (id integer PRIMARY KEY, email text, team integer, lead boolean);
    CREATE UNIQUE INDEX by_email ON t (lower(email) DESC); CREATE UNIQUE INDEX one_lead ON t (team) WHERE lead;
    INSERT INTO t VALUES (1, 'a@x', 1, true)`);
  expect(
    linesOf(
      await t.load(csv('id,email,team,lead', '2,A@x,2,no', '3,b@x,1,no', '4,B@X,3,no', '5,c@x,1,yes', '1,A@X,,')),
    ),
  ).toEqual([2, 4, 5]);
});

on('postgres', 'a unique constraint on which nulls clash', async (t) => {
  await t.sql(
    'CREATE TABLE t (id integer PRIMARY KEY, a integer, b integer, UNIQUE NULLS NOT DISTINCT (a, b)); INSERT INTO t VALUES (1, 1, NULL)',
  );
  expect(linesOf(await t.load(csv('id,a,b', '2,1,', '3,2,', '4,2,')))).toEqual([2, 4]);
});

on('mysql', 'unique prefixes and long unique texts', async (t) => {
  await t.sql(
    "CREATE TABLE t (id integer PRIMARY KEY, a text, b text UNIQUE, UNIQUE (a(3))); INSERT INTO t VALUES (1, 'abcd', 'x')",
  );
  const long = 'y'.repeat(3000);
  expect(
    linesOf(await t.load(csv('id,a,b', '2,abcz,', '3,,X', `4,defg,${long}1`, `5,,${long}2`, '6,DEFh,', `7,,${long}1`))),
  ).toEqual([2, 3, 6, 7]);
});

on('sqlite', "a table's own conflict clause never replaces a record", async (t) => {
  await t.sql(`CREATE TABLE t (id integer PRIMARY KEY, u text UNIQUE ON CONFLICT REPLACE, [odd, (name] text COLLATE NOCASE -- CHECK (0)
    CHECK (t.[odd, (name] IN ('on', 'off)')));
    INSERT INTO t VALUES (1, 'a', NULL)`);
  expect(linesOf(await t.load(csv('id,u,odd name', '2,a,', '3,b,ON', '4,c,dim')))).toEqual([2, 4]);
  await t.has('SELECT id FROM t ORDER BY id', '1', '3');
});

on(ALL, 'a composite foreign key, which a blank part switches off', async (t) => {
  await t.sql(`CREATE TABLE p (a integer, b integer, PRIMARY KEY (a, b)); INSERT INTO p VALUES (1, 1), (2, 2);
    CREATE TABLE t (id integer PRIMARY KEY, a integer, b integer, FOREIGN KEY (a, b) REFERENCES p (a, b)); INSERT INTO t VALUES (1, 1, 1)`);
  expect(linesOf(await t.load(csv('id,a,b', '1,2,', '2,2,2', '3,1,2', '4,9,')))).toEqual([2, 4]);
});

on(ALL, 'a value that other records point at cannot change', async (t) => {
  await t.sql(`CREATE TABLE t (id integer PRIMARY KEY, code varchar(9) UNIQUE); INSERT INTO t VALUES (1, 'a'), (2, 'b');
    CREATE TABLE kids (code varchar(9), FOREIGN KEY (code) REFERENCES t (code)); INSERT INTO kids VALUES ('a'), ('a')`);
  expect((await t.load(csv('id,code', '1,x', '2,y'))).errors).toMatchObject([{ line: 2, ...said(/kids/) }]);
});

const STAFF = `CREATE TABLE t (id $ID, code varchar(9) NOT NULL UNIQUE, boss varchar(9), n integer CHECK (n > 0),
  FOREIGN KEY (boss) REFERENCES t (code))`;

on(ALL, 'a row may refer to a later row, which then takes its id first', async (t) => {
  await t.sql(`${STAFF}; INSERT INTO t (code) VALUES ('old')`);
  expect(linesOf(await t.load(csv('code,boss', 'old,c', 'a,b', 'x,', 'b,c', 'c,c', 'y,old')))).toEqual([]);
  await t.has('SELECT code, boss FROM t ORDER BY id', 'old|c', 'c|c', 'b|c', 'a|b', 'x|∅', 'y|old');
});

on(ALL, 'rows may refer to each other', async (t) => {
  await t.sql(STAFF);
  expect(linesOf(await t.load(csv('code,boss', 'z,a', 'a,b', 'b,a')))).toEqual([]);
  await t.has('SELECT code, boss FROM t ORDER BY code', 'a|b', 'b|a', 'z|a');
});

on(ALL, 'a long chain of references is imported, or fails with its root', async (t) => {
  await t.sql(STAFF);
  const chain = (root: string) =>
    csv('code,boss,n', 'alone,,1', ...range(20_000, (i) => `k${i},k${i + 1},1`), `k20000,${root},1`);
  expect(await t.load(chain('nobody'))).toMatchObject({
    rows: { imported: 1, failed: 20_001 },
    errors: { 0: said(/line 4, which failed/) },
  });
  expect((await t.load(chain('alone'))).records).toEqual({ t: counts(20_001, 0, 1) });
});

on(['postgres', 'mysql'], 'partitions', async (t) => {
  await t.sql({
    postgres: `CREATE TABLE t (id integer, year integer, n integer, PRIMARY KEY (id, year)) PARTITION BY RANGE (year);
      CREATE TABLE old PARTITION OF t FOR VALUES FROM (2000) TO (2020); CREATE TABLE new PARTITION OF t FOR VALUES FROM (2020) TO (2030)`,
    mysql: `CREATE TABLE t (id integer, year integer, n integer, PRIMARY KEY (id, year))
      PARTITION BY RANGE (year) (PARTITION p0 VALUES LESS THAN (2020), PARTITION p1 VALUES LESS THAN (2030))`,
  });
  await t.sql('INSERT INTO t VALUES (1, 2010, 0), (2, 2025, 0), (3, 2011, 0)');
  const result = await t.load(csv('id,year,n', '1,2010,5', '3,2026,6', '4,2040,7', '5,2021,8'), { key: ['id'] });
  expect(result.errors).toMatchObject([{ line: 4, column: 'year', ...said(/no partition/) }]);
  await t.has('SELECT * FROM t ORDER BY id', '1|2010|5', '2|2025|0', '3|2026|6', '5|2021|8');
});

on('postgres', 'constraints of single partitions, and a partition as the table', async (t) => {
  await t.sql(`CREATE TABLE t (id integer, zone text, n integer) PARTITION BY LIST (zone);
    CREATE TABLE east PARTITION OF t (CHECK (n > 0), UNIQUE (n)) FOR VALUES IN ('e'); CREATE TABLE rest PARTITION OF t DEFAULT`);
  expect(linesOf(await t.load(csv('id,zone,n', '1,e,0', '2,w,0', '3,w,0', '4,e,1', '5,e,1'), { key: ['id'] }))).toEqual(
    [2, 6],
  );
  expect(linesOf(await t.load(csv('id,zone,n', '6,e,2', '7,w,3'), { table: 'east', key: ['id'] }))).toEqual([3]);
});

on(ALL, 'a tenth of the rows are bad, in every way, and the errors are the first hundred', async (t) => {
  await t.sql(`CREATE TABLE p (id integer PRIMARY KEY); INSERT INTO p VALUES (1);
    CREATE TABLE t (id integer PRIMARY KEY, n integer CHECK (n >= 0), u integer UNIQUE, p integer, FOREIGN KEY (p) REFERENCES p (id))`);
  const bad: Record<number, (i: number) => string> = {
    9: (i) => `x,${i},1`,
    19: (i) => `-1,${i},1`,
    29: (i) => `1,${i - 1},1`,
    39: (i) => `1,${i},2`,
  };
  const result = await t.load(csv('id,n,u,p', ...range(20_000, (i) => `${i},${bad[i % 40]?.(i) ?? `1,${i},1`}`)));
  expect(result.rows).toEqual({ read: 20_000, imported: 18_000, skipped: 0, failed: 2000 });
  expect(linesOf(result)).toEqual(range(100, (i) => i * 10 + 11));
  await t.has('SELECT count(*) FROM t', '18000');
});

on(ALL, "each row of one key that wants a stored record's unique value fails by itself", async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY, u integer UNIQUE)');
  await t.import(csv('id,u', ...range(400, (i) => `${i},${i}`)));
  expect((await t.load(csv('id,u', ...range(400, (i) => `0,${i}`)))).rows).toMatchObject({ imported: 1, failed: 399 });
});
