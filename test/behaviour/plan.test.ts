import { expect } from 'vitest';
import { ALL, csv, on, range } from '../support/trial.js';

const TABLE =
  "CREATE TABLE t (id $ID, code varchar(9) UNIQUE, qty integer, note varchar(9)); INSERT INTO t (code, qty, note) VALUES ('a', 1, 'x'), ('b', 2, 'y')";

on(ALL, 'a plan shows each changed field, old beside new, and draws no id', async (t) => {
  await t.sql(TABLE);
  const { changes } = await t.plan(csv('code,qty,note', 'c,3,', 'a,1,x', 'b,2,-', 'b,05,'), {
    source: { nulls: ['-'] },
  });
  expect(changes).toEqual([
    {
      line: 2,
      record: 't',
      operation: 'insert',
      key: { code: 'c' },
      fields: { code: { from: null, to: 'c' }, qty: { from: null, to: '3' } },
    },
    {
      line: 4,
      record: 't',
      operation: 'update',
      key: { code: 'b' },
      fields: { qty: { from: '2', to: '5' }, note: { from: 'y', to: null } },
    },
  ]);
  await t.sql("INSERT INTO t (code) VALUES ('next')");
  await t.has('SELECT id, qty FROM t ORDER BY id', '1|1', '2|2', '3|∅');
});

on(ALL, 'a plan lists the first hundred changes', async (t) => {
  await t.sql(TABLE);
  const { changes } = await t.plan(csv('code', ...range(500, (i) => `k${(i * 7) % 500}`)));
  expect(changes.map(({ line }) => line)).toEqual(range(100, (i) => i + 2));
});

on(ALL, 'a run adds nothing to the schema but the table of commits', async (t) => {
  await t.sql(TABLE);
  const objects = {
    sqlite: 'SELECT name FROM sqlite_schema ORDER BY 1',
    postgres: "SELECT relname FROM pg_class WHERE relnamespace::regnamespace::text ~ '^(public|pg_temp)' ORDER BY 1",
    mysql:
      'SELECT table_name, index_name FROM information_schema.statistics WHERE table_schema = database() ORDER BY 1, 2',
  }[t.kind];
  const before = await t.rows(objects);
  await t.load(csv('note,qty', 'x,5', 'z,1', 'z,2'), { key: ['note'] });
  expect((await t.rows(objects)).filter(([name]) => !name?.includes('lading_commits'))).toEqual(before);
});
