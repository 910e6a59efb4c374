import { expect } from 'vitest';
import { ALL, counts, csv, on, said } from '../support/trial.js';

const TABLE = `CREATE TABLE t (id bigint PRIMARY KEY, a varchar(9) DEFAULT 'it''s', n integer NOT NULL DEFAULT 7);
  INSERT INTO t VALUES (1, 'mine', 1)`;

on(ALL, 'a blank keeps the stored value, and gives a new record the default', async (t) => {
  await t.sql(TABLE);
  expect((await t.load(csv('id,a,n', '1, ,', '2,"",', '3,\u00a0x\t, 3 '))).records).toEqual({ t: counts(2, 0, 1) });
  await t.has('SELECT * FROM t ORDER BY id', '1|mine|1', "2|it's|7", '3|x|3');
});

on(ALL, 'blanks can clear, where the column allows it', async (t) => {
  await t.sql(TABLE);
  const result = await t.load(csv('id,a,n', '1,,2', '2,,2', '3,x,'), { blanks: 'clear' });
  expect(result.errors).toMatchObject([{ line: 4, column: 'n', ...said(/must have a value/) }]);
  await t.has('SELECT * FROM t ORDER BY id', '1|∅|2', '2|∅|2');
});

on(ALL, 'a marker clears while a blank keeps', async (t) => {
  await t.sql(`${TABLE}, (2, 'yours', 2), (3, 'ours', 3)`);
  const result = await t.load(
    csv('id,a,n', '1,NULL,', '2,,5', '3,x,NULL', '4,NULL,', 'NULL,x,1'),
    t.template('source: {nulls: [NULL]}\nrecords: [{table: t}]'),
  );
  expect(result.errors).toMatchObject([
    { line: 4, column: 'n' },
    { line: 6, column: 'id' },
  ]);
  await t.has('SELECT * FROM t ORDER BY id', '1|∅|1', '2|yours|5', '3|ours|3', '4|∅|7');
});

on(ALL, 'spaces can be kept in texts', async (t) => {
  await t.sql(TABLE);
  await t.load(csv('id,a,n', ' 1 , x , 2'), { source: { trim: false } });
  await t.has('SELECT * FROM t', '1| x |2');
});

on(ALL, 'rows that are blank in every field still insert', async (t) => {
  await t.sql('CREATE TABLE t (id $ID, n integer DEFAULT 7)');
  await t.load(csv('n,other', ',a', ',b'), { append: true });
  await t.has('SELECT * FROM t ORDER BY id', '1|7', '2|7');
});

on('sqlite', 'defaults of every form', async (t) => {
  await t.sql(
    'CREATE TABLE t (id integer PRIMARY KEY, a text DEFAULT "word", b text DEFAULT bare, c real DEFAULT -1.5, d text DEFAULT (upper(\'x\')), e date DEFAULT CURRENT_DATE)',
  );
  await t.load(csv('id,a,b,c,d,e', '1,,,,,', '2,p,q,1,r,2020-01-01'));
  await t.has("SELECT a, b, c, d, e > '2021' FROM t WHERE id = 1", 'word|bare|-1.5|X|1');
});

on('postgres', "a domain's default and not-null", async (t) => {
  await t.sql(
    "CREATE DOMAIN d AS text NOT NULL DEFAULT 'own'; CREATE TABLE t (id integer PRIMARY KEY, a d, b text[] DEFAULT '{x}')",
  );
  const result = await t.load(csv('id,a,b', '1,,', '2,y,[]', '3,-,'), { source: { nulls: ['-'] } });
  expect(result.errors).toMatchObject([{ line: 4 }]);
  await t.has('SELECT * FROM t ORDER BY id', '1|own|{x}', '2|y|{}');
});

on('mysql', 'defaults that the catalogue cannot express, or that name other columns', async (t) => {
  await t.sql(`CREATE TABLE t (id integer PRIMARY KEY, a varchar(9) DEFAULT '🙂\\\\', b varbinary(4) DEFAULT 0xff00, c bit(4) DEFAULT b'101',
    base integer DEFAULT 20, d integer DEFAULT (base + id), e enum('2', '1') NOT NULL DEFAULT '1')`);
  await t.load(csv('id,a,b,c,d,e', '1,,,,,', '2,x,0x01,1,5,2'));
  await t.load(csv('id,a,c,e', '1,,,', '2,y,2,1', '1,z,,'));
  await t.load(csv('id,a', '3,', '2,y'));
  await t.has('SELECT a, hex(b), c + 0, d, e FROM t ORDER BY id', 'z|FF00|5|21|1', 'y|01|2|5|1', '🙂\\|FF00|5|23|1');
});

on(['postgres', 'mysql'], "defaults see the server's own time zone", async (t) => {
  await t.sql({
    postgres: "CREATE TABLE t (id integer PRIMARY KEY, at timestamptz, zone text DEFAULT current_setting('TimeZone'))",
    mysql:
      'CREATE TABLE t (id integer PRIMARY KEY, at timestamp NULL, zone varchar(40) DEFAULT (from_unixtime(86400)))',
  });
  await t.load(csv('id,at', '1,2024-01-01 12:00:00'));
  await t.has('SELECT zone FROM t', t.kind === 'postgres' ? 'America/New_York' : '1970-01-01 19:00:00');
  expect((await t.plan(csv('id,at', '1,2024-01-01 12:00:00-01:00'))).changes[0]?.fields).toEqual({
    at: { from: '2024-01-01 12:00:00+00', to: '2024-01-01 13:00:00+00' },
  });
});
