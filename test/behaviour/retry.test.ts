import { expect } from 'vitest';
import { refusedBy } from '../support/guards.js';
import { ALL, counts, csv, linesOf, on, said } from '../support/trial.js';

const TABLES = `CREATE TABLE teams (id integer PRIMARY KEY); INSERT INTO teams VALUES (1);
  CREATE TABLE t (id $ID, name varchar(9) UNIQUE, team integer, pay decimal(9,3), FOREIGN KEY (team) REFERENCES teams (id))`;
const STAFF = 'SELECT name, team FROM t ORDER BY name';

on(ALL, 'each failed row lands once, whichever run of the family is retried', async (t) => {
  await t.sql(TABLES.replace(' UNIQUE', ''));
  const first = await t.import(csv('name,team', 'a,1', 'b,2', 'c,2', 'd,3', 'ragged'), { append: true });
  await t.sql('INSERT INTO teams VALUES (2)');
  expect((await t.retry(first, { lines: [2] })).errors).toMatchObject([said(/No row is still failed on line 2/)]);
  expect((await t.retry(first, { lines: [3] })).rows).toMatchObject({ read: 1, imported: 1 });
  const second = await t.retry(first);
  expect(second).toMatchObject({ rows: { read: 3, imported: 1 }, errors: [{ line: 5 }, { line: 6 }] });
  await t.sql('INSERT INTO teams VALUES (3)');
  const third = await t.retry(second);
  expect((await t.retry(first)).rows).toMatchObject({ read: 1, failed: 1 });
  await t.undo(third);
  expect((await t.retry(first)).rows).toMatchObject({ read: 2, imported: 1 });
  await t.has(STAFF, 'a|1', 'b|2', 'c|2', 'd|3');
});

on(
  'sqlite',
  'a retry takes the template as it is now, the options as they were, and the whole file for its notation',
  async (t) => {
    await t.sql(TABLES);
    const options = t.template({
      records: [{ table: 't', fields: { name: 'Who', team: { from: 'Team', required: true }, pay: 'Pay' } }],
    });
    const first = await t.import(csv('Who:Team:Pay', 'a:1:2.5', 'b::1.234'), {
      ...options,
      source: { delimiter: ':' },
    });
    t.template({ records: [{ table: 't', fields: { name: 'Who', pay: 'Pay' } }] });
    expect(await t.retry(first)).toMatchObject({ status: 'completed', records: { t: counts(1) } });
    expect(await t.retry(first)).toMatchObject({ status: 'completed', rows: { read: 0 }, warnings: [said(/No row/)] });
    await t.has("SELECT pay FROM t WHERE name = 'b'", '1.234');
  },
);

on(ALL, 'old news never overwrites new', async (t) => {
  await t.sql(`${TABLES}; INSERT INTO t (name, team) VALUES ('same', 1), ('undone', 1), ('byid', 1)`);
  const earlier = await t.import(csv('name,team', 'before,1', 'other,3'));
  const first = await t.import(
    csv(
      'name,team',
      'line,2',
      'line,1',
      'last,1',
      'last,2',
      'run,2',
      'same,2',
      'undone,2',
      'before,2',
      'byid,2',
      'other,2',
    ),
  );
  await t.import(csv('name,team', 'run,1', 'same,1'));
  await t.import(csv('id,team', '3,1'));
  await t.undo(await t.import(csv('name,pay', 'undone,1')));
  await t.sql('INSERT INTO teams VALUES (2), (3)');
  await t.retry(earlier);
  const result = await t.retry(first);
  expect(result).toMatchObject({ status: 'completed', rows: { read: 8, imported: 4, skipped: 4 } });
  expect(result.warnings.toSorted((a, b) => Number(a.line) - Number(b.line))).toMatchObject([
    { line: 2, ...said(/line 3/) },
    { line: 6 },
    { line: 7 },
    { line: 10 },
  ]);
  await t.has(STAFF, 'before|2', 'byid|1', 'last|2', 'line|1', 'other|2', 'run|1', 'same|1', 'undone|2');
  expect((await t.retry(first, { force: true })).records).toEqual({ t: counts(0, 4) });
});

on(ALL, "a retried row lands its own record, and leaves a parent's newer values alone", async (t) => {
  await t.sql(
    `${TABLES}; CREATE TABLE shifts (day integer PRIMARY KEY, person integer, team integer, FOREIGN KEY (team) REFERENCES teams (id))`,
  );
  const records = [
    { table: 't', fields: { name: 'name', pay: 'pay' } },
    { table: 'shifts', fields: { person: { ref: 't' }, '*': '*' } },
  ];
  const first = await t.import(csv('name,pay,day,team', 'a,10,1,2', 'a,20,2,1'), t.template({ records }));
  expect(linesOf(first)).toEqual([2]);
  await t.sql('INSERT INTO teams VALUES (2)');
  expect((await t.retry(first)).records).toEqual({ t: counts(0, 0, 1), shifts: counts(1) });
  await t.has('SELECT count(*) FROM shifts JOIN t ON t.id = person WHERE pay = 20', '2');
});

const LOG = 'CREATE TABLE t (id $ID, name varchar(9), day date)';
const LOG_FILE = csv('name,day', 'a,03042025', 'b,');
const DAY_FIRST = { source: { dateFormat: 'DDMMYYYY' } };

on(ALL, 'a retry does not append what a later import of the same file has', async (t) => {
  await t.sql(LOG);
  const file = csv('name,day', 'a,03042025');
  const first = await t.import(file, { append: true });
  const second = await t.import(file, { append: true, ...DAY_FIRST });
  expect(await t.retry(first, DAY_FIRST)).toMatchObject({ rows: { read: 0 }, warnings: [said(/No row/)] });
  await t.undo(second);
  expect((await t.retry(first, DAY_FIRST)).status).toBe('completed');
  expect((await t.import(file, { append: true, ...DAY_FIRST })).errors).toMatchObject([said(/already appended/)]);
  await t.has('SELECT name FROM t', 'a');
});

on(ALL, 'a retry does not append after a rejects file has', async (t) => {
  await t.sql(LOG);
  const first = await t.import(LOG_FILE, { append: true });
  const mended = await t.import(csv('name,day,_line,_error', 'a,2025-04-03,2,x', 'c,04042025,4,x'), { append: true });
  expect((await t.retry(first, DAY_FIRST)).errors).toMatchObject([
    refusedBy('duplicates', 'already_imported', new RegExp(`${mended.run}.*rejects`)),
  ]);
  expect((await t.retry(mended, DAY_FIRST)).status).toBe('completed');
  await t.has('SELECT name FROM t ORDER BY name', 'a', 'b', 'c');
});

on('postgres', 'newer data is found when it came through a partition', async (t) => {
  await t.sql(`CREATE TABLE t (id integer PRIMARY KEY, n integer, day date) PARTITION BY RANGE (id);
    CREATE TABLE part PARTITION OF t FOR VALUES FROM (0) TO (99)`);
  const first = await t.import(csv('id,n,day', '1,1,03042025', '2,1,'));
  await t.import(csv('id,n', '1,9'), { table: 'part' });
  expect((await t.retry(first, DAY_FIRST)).rows).toMatchObject({ skipped: 1 });
  await t.has('SELECT n FROM t WHERE id = 1', '9');
});
