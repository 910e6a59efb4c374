// What the fast paths have to get right for tables with lookups, triggers and constraints, beyond what the property tests draw.
import { expect } from 'vitest';
import { clientFor, emptyDatabase } from '../support/database.js';
import { inSmallChunks, LONG, traced } from '../support/fast-paths.js';
import { startMysql } from '../support/servers.js';
import { ALL, counts, linesOf, on, range } from '../support/trial.js';

const COUNT = 12_000;
const PAD = 'x'.repeat(60);
const fileOf = (header: string, rows: string[]) => `${header},pad\n${rows.map((row) => `${row},${PAD}`).join('\n')}\n`;

on(ALL, 'a refused row costs only its chunk, and the rows after it are loaded directly again', async (t) => {
  inSmallChunks({ minRows: 1000, firstLoadedRows: 1000, blockCells: 1, waitingCells: 1 });
  await t.sql(`CREATE TABLE t (id $ID, k varchar(9) UNIQUE, n integer CHECK (n <> 1500));
    INSERT INTO t (k, n) VALUES ('old', -1)`);
  const rows = range(COUNT, (i) => `k${i},${i}`).with(9000, 'old,-2');
  const { events, result } = await traced(() => t.load(fileOf('k,n', rows), { key: ['k'] }));
  expect([result.fastPaths, events]).toEqual([['direct_load', 'chunked_merge'], ['read again']]);
  expect([linesOf(result), result.records.t]).toEqual([[1502], counts(COUNT - 2, 1)]);
  const ids = (await t.rows('SELECT n FROM t WHERE n >= 0 ORDER BY id')).map(([n]) => Number(n));
  expect(ids).toEqual(ids.toSorted((a, b) => a - b));

  await t.sql("UPDATE t SET n = NULL WHERE k IN ('k5', 'k1501', 'k7000')");
  expect((await t.undo(result)).records.t).toEqual({ deleted: COUNT - 5, restored: 1, left: 3 });
});

on(ALL, 'the rows that are read ahead of a refused load are not lost', async (t) => {
  inSmallChunks({ minRows: 1000, firstLoadedRows: 1000 });
  await t.sql('CREATE TABLE t (id $ID, k varchar(9) UNIQUE, n integer CHECK (n <> 900))');
  const result = await t.import(
    fileOf(
      'k,n',
      range(3 * COUNT, (i) => `k${i},${i}`),
    ),
  );
  expect([linesOf(result), result.records.t]).toEqual([[902], counts(3 * COUNT - 1)]);
  await t.has('SELECT count(*) FROM t', String(3 * COUNT - 1));
});

on(ALL, 'a table whose key is its identity is loaded directly, and undone', async (t) => {
  await t.sql('CREATE TABLE t (shop integer, day date, total decimal(8,2), PRIMARY KEY (shop, day))');
  const file = LONG.file('shop,day,total', '1,2026-01-02,1.5', '1,2026-01-03,2', '2,2026-01-02,');
  const result = await t.load(file);
  expect(result.fastPaths).toEqual(['direct_load']);
  expect((await t.outcomes(result))[1]?.keys?.t).toEqual({ shop: '1', day: '2026-01-03' });
  expect((await t.load(file)).fastPaths).toEqual(['unchanged_row_filter']);
  await t.sql('UPDATE t SET total = 0 WHERE shop = 2');
  expect((await t.undo(result, { force: true })).records.t).toEqual({ deleted: 2, restored: 0, left: 1 });
});

on(ALL, 'records that the table gives random ids are found again by their keys', async (t) => {
  inSmallChunks();
  const id = {
    sqlite: 'text DEFAULT (hex(randomblob(16)))',
    postgres: 'uuid DEFAULT gen_random_uuid()',
    mysql: 'char(36) DEFAULT (uuid())',
  };
  await t.sql(`CREATE TABLE t (id ${id[t.kind]} NOT NULL PRIMARY KEY, k varchar(9) UNIQUE, n integer)`);
  const { events, result } = await traced(() => t.import(LONG.file('k,n', 'c,1', 'a,2', 'd,3', 'b,4'), { key: ['k'] }));
  expect([result.fastPaths, events]).toEqual([['direct_load'], ['records read back']]);
  expect((await t.outcomes(result)).map(({ keys }) => [keys?.t?.id])).toEqual(
    await t.rows('SELECT id FROM t ORDER BY n'),
  );
  await t.sql("UPDATE t SET n = 0 WHERE k = 'a'");
  expect((await t.undo(result)).records.t).toEqual({ deleted: 3, restored: 0, left: 1 });
  await t.has('SELECT k FROM t', 'a');
});

on(ALL, 'a unique value that moves to a later chunk is written and undone in order', async (t) => {
  inSmallChunks({ minRows: 1, blockCells: 1 });
  await t.sql(`CREATE TABLE t (id $ID, k varchar(9) UNIQUE, seat integer UNIQUE);
    INSERT INTO t (k, seat) VALUES ('a', 1), ('b', 2), ('c', 3)`);
  for (const rows of [
    ['a,9', 'b,1', 'c,2'],
    ['a,2', 'b,3', 'c,9'],
  ]) {
    const result = await t.load(LONG.file('k,seat', ...rows), { key: ['k'] });
    expect(result.records.t).toEqual(counts(0, 3));
    expect((await t.undo(result)).records.t).toEqual({ deleted: 0, restored: 3, left: 0 });
    await t.has('SELECT seat FROM t ORDER BY k', '1', '2', '3');
  }
});

on(ALL, 'a lookup that Node answers sees only what the database would find', async (t) => {
  await t.sql(`CREATE TABLE teams (id $ID, name varchar(9), gone integer);
    INSERT INTO teams (name, gone) VALUES ('red', 0), ('Red', 0), ('blue', 1), ('blue', 0), ('green', 1), (NULL, 0);
    CREATE TABLE t (id $ID, k varchar(9) UNIQUE, team_id integer)`);
  const lookup = { table: 'teams', by: { name: 'team' }, where: { gone: 0 }, ignoreCase: true };
  const options = t.template({ records: [{ table: 't', key: ['k'], fields: { k: 'k', team_id: { lookup } } }] });
  const result = await t.load(LONG.file('k,team', 'a,blue', 'b,red', 'c,green', 'd,BLUE', 'e,'), options);
  expect(result.errors.map(({ code }) => code)).toEqual(['lookup_ambiguous', 'lookup_not_found']);
  await t.has('SELECT k, team_id FROM t ORDER BY id', 'a|4', 'd|4', 'e|∅');
});

on(ALL, 'a snapshot with a lookup retires what is missing in its last chunk', async (t) => {
  inSmallChunks();
  await t.sql(`CREATE TABLE teams (id $ID, name varchar(9)); INSERT INTO teams (name) VALUES ('red'), ('blue');
    CREATE TABLE t (id $ID, k varchar(9) UNIQUE, team_id integer);
    INSERT INTO t (k, team_id) VALUES ('a', 1), ('b', 1), ('c', 1), ('d', 1), ('e', 1)`);
  const fields = { k: 'k', team_id: { lookup: { table: 'teams', by: { name: 'team' } } } };
  const options = t.template({
    records: [{ table: 't', key: ['k'], fields, retire: { missing: true, delete: true } }],
  });
  const result = await t.load(LONG.file('k,team', 'a,red', 'b,blue', 'c,none', 'f,red', 'e,red'), options);
  expect(result.fastPaths).toEqual(['unchanged_row_filter', 'chunked_merge']);
  expect(result.records.t).toEqual({ ...counts(1, 1, 2), retired: 1 });
  await t.has('SELECT k, team_id FROM t ORDER BY k', 'a|1', 'b|2', 'c|1', 'e|1', 'f|1');
});

on('sqlite', 'a foreign key that is checked only at the commit fails its row, and not the run', async (t) => {
  await t.sql(`CREATE TABLE teams (id $ID); INSERT INTO teams VALUES (1);
    CREATE TABLE t (id $ID, k varchar(9) UNIQUE, team integer REFERENCES teams DEFERRABLE INITIALLY DEFERRED)`);
  const result = await t.load(LONG.file('k,team', 'a,1', 'b,2'), { table: 't' });
  expect([result.fastPaths, result.errors]).toMatchObject([['chunked_merge'], [{ code: 'foreign_key_violation' }]]);
});

const pgTrigger = (
  body: string,
) => `CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN ${body}; RETURN NEW; END';
  CREATE TRIGGER f BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION f()`;

on(
  ALL,
  "a trigger that sets its own record keeps the fast paths, and what it sets is that record's for an undo",
  async (t) => {
    await t.sql('CREATE TABLE t (id $ID, k varchar(9) UNIQUE, s varchar(9))');
    await t.sql({
      sqlite: 'CREATE TRIGGER f AFTER INSERT ON t BEGIN UPDATE t SET s = upper(NEW.s) WHERE id = NEW.id; END',
      postgres: pgTrigger('NEW.s = upper(NEW.s)'),
      mysql: 'CREATE TRIGGER f BEFORE INSERT ON t FOR EACH ROW SET NEW.s = upper(NEW.s)',
    });
    const result = await t.import(LONG.file('k,s', 'a,x', 'b,y'));
    expect(result.fastPaths).toEqual(['direct_load']);
    await t.has('SELECT s FROM t ORDER BY id', 'X', 'Y');
    expect((await t.undo(result)).records.t).toEqual({ deleted: 2, restored: 0, left: 0 });
  },
);

on(ALL, 'a trigger that writes to another table turns off the fast paths that write', async (t) => {
  await t.sql('CREATE TABLE t (id $ID, k varchar(9) UNIQUE); CREATE TABLE log (k varchar(9))');
  await t.sql({
    sqlite: 'CREATE TRIGGER f AFTER INSERT ON t BEGIN INSERT INTO log VALUES (NEW.k); END',
    postgres: pgTrigger('INSERT INTO log VALUES (NEW.k)'),
    mysql: 'CREATE TRIGGER f BEFORE INSERT ON t FOR EACH ROW INSERT INTO log VALUES (NEW.k)',
  });
  const file = LONG.file('k,pad', 'a,', 'b,');
  expect((await t.import(file, { table: 't' })).fastPaths).toEqual([]);
  expect((await t.import(file, { table: 't' })).fastPaths).toEqual(['unchanged_row_filter']);
});

on(
  'postgres',
  'JSON that jsonb refuses fails its row, and other spellings of a stored value are unchanged',
  async (t) => {
    await t.sql('CREATE TABLE t (id $ID, k varchar(9) UNIQUE, j jsonb)');
    const rows = (json: string) => [
      `a,"${json.replaceAll('"', '""')}"`,
      'b,"""\\u0000"""',
      'c,1e999999',
      'd,"""\\u00e9"""',
    ];
    const first = await t.load(LONG.file('k,j', ...rows('{"long":[1,2.50],"b":"x, y:z"}')));
    expect([first.errors.map(({ code }) => code), first.records.t]).toEqual([
      ['invalid_value', 'invalid_value'],
      counts(2),
    ]);
    const same = await t.load(LONG.file('k,j', ...rows('{ "b":"x, y:z", "long":[1, 2.50] }')));
    expect(same.records.t).toEqual(counts(0, 0, 2));
    const other = await t.load(LONG.file('k,j', ...rows('{"long":[1,2.50],"b":"x,y: z"}')));
    expect(other.records.t).toEqual(counts(0, 1, 1));
  },
);

on(ALL, 'a reference to its own table that no field fills turns no fast path off', async (t) => {
  await t.sql(`CREATE TABLE t (id $ID, k varchar(9) UNIQUE, n integer, parent integer,
    FOREIGN KEY (parent) REFERENCES t (id))`);
  expect((await t.load(LONG.file('k,n', 'a,1', 'b,2'))).fastPaths).toEqual(['direct_load']);
  await t.sql("UPDATE t SET parent = 1 WHERE k = 'b'");
  const second = await t.load(LONG.file('k,n', 'a,1', 'b,3'));
  expect([second.fastPaths, second.records.t]).toEqual([['unchanged_row_filter', 'chunked_merge'], counts(0, 1, 1)]);
  await t.has('SELECT k, n, parent FROM t ORDER BY k', 'a|1|∅', 'b|3|1');
  expect((await t.load(LONG.file('k,parent', 'c,1', 'd,2'))).fastPaths).not.toContain('chunked_merge');
});

on('postgres', 'arrays and types that only the server can parse are loaded directly, and filtered', async (t) => {
  await t.sql('CREATE TABLE t (id $ID, k varchar(9) UNIQUE, tags text[], address inet)');
  const rows = ['a,"{x,""y z"",""NULL"",NULL}",10.0.0.1', 'b,"[""x"",""q\\""r\\""""]",10.0.0.0/8', 'c,{},::1'];
  const fileOf = (some: string[]) => LONG.file('k,tags,address', ...some);
  const first = await t.load(fileOf(rows));
  expect(first.fastPaths).toEqual(['direct_load']);
  await t.has('SELECT tags::text FROM t ORDER BY k', '{x,"y z","NULL",NULL}', '{x,"q\\"r\\""}', '{}');
  expect((await t.load(fileOf(rows))).fastPaths).toEqual(['unchanged_row_filter']);

  const others = ['a,"{x,""y z"",NULL,NULL}",10.0.0.1', 'b,"[""x"",""q\\""r\\""""]",10.0.0.0/9', 'c,{},::g'];
  const changed = await t.load(fileOf(['z,{},::1', ...others]));
  expect([changed.errors.map(({ code }) => code), changed.records.t]).toEqual([['invalid_value'], counts(1, 2)]);
  await t.undo(changed);
  expect((await t.undo(first)).records.t).toEqual({ deleted: 3, restored: 0, left: 0 });
});

for (const [kind, type, good, bad] of [
  ['postgres', 'inet', '10.0.0.1', '10.0.0.256'],
  ['postgres', 'interval day', '2 days', '2 days 3 hours'],
  ['mysql', 'uuid', '7e7cb681-4b74-4659-8098-fc80127569a5', '7e7cb681-4b74-d659-6098-fc80127569a5'],
] as const) {
  on(kind, `a new row fails if the type ${type} refuses or alters its value, also in a long file`, async (t) => {
    await t.sql(`CREATE TABLE t (id $ID, k varchar(9) UNIQUE, v ${type})`);
    const result = await t.load(LONG.file('k,v', `a,${good}`, `b,${bad}`));
    expect([result.errors.map(({ code }) => code), result.records.t]).toEqual([['invalid_value'], counts(1)]);
    await t.has(`SELECT k FROM t WHERE v = '${good}'`, 'a');
  });
}

on('mysql', 'instants are loaded directly where the server runs in UTC', async (t) => {
  const server = await startMysql({ flags: ['--default-time-zone=+00:00'] });
  t.later(() => server?.stop());
  const to = await emptyDatabase('mysql', server?.url, t.folder);
  const client = await clientFor(to);
  t.later(() => client.close());
  await client.run('CREATE TABLE t (id serial PRIMARY KEY, k varchar(9) UNIQUE, at timestamp(3) NULL)');
  const result = await t.load(LONG.file('k,at', 'a,2025-03-09T14:05:00+02:00', 'b,2025-07-01 00:00:00.5'), { to });
  expect(result.fastPaths).toEqual(['direct_load']);
  expect((await client.rows('SELECT CAST(at AS char) FROM t ORDER BY k')).flat()).toEqual([
    '2025-03-09 12:05:00.000',
    '2025-07-01 00:00:00.500',
  ]);
  expect((await t.undo(result, { to })).records.t).toEqual({ deleted: 2, restored: 0, left: 0 });
});
