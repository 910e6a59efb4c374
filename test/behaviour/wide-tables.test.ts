import { expect } from 'vitest';
import { ALL, counts, csv, on, range, said } from '../support/trial.js';

/** The most mapped fields, as docs/limits.md gives them. */
const MOST = { postgres: 1596, mysql: 1013, sqlite: 1988 };

const columns = (count: number) => range(count, (i) => `c${i}`);
const tableOf = (names: string[]) =>
  `CREATE TABLE t (id integer PRIMARY KEY, ${names.map((name) => `${name} smallint`)})`;

for (const mode of ['bulk', 'rows']) {
  on(ALL, `in ${mode} mode, the widest table is planned, imported and undone`, async (t) => {
    const names = columns(MOST[t.kind] - 1);
    await t.sql(`${tableOf(names)}; INSERT INTO t VALUES (1, ${names.map((_, i) => (i % 3 === 0 ? 'NULL' : i))})`);
    const before = await t.rows('SELECT * FROM t');
    const file = csv(`id,${names}`, ...[1, 2].map((id) => `${id},${names.map((_, i) => -1 - i)}`));
    const run = await t.load(file, t.template({ mode, records: [{ table: 't' }] }));
    expect(run.records.t).toEqual(counts(1, 1));
    expect((await t.undo(run)).records.t).toEqual({ deleted: 1, restored: 1, left: 0 });
    expect(await t.rows('SELECT * FROM t')).toEqual(before);
  });
}

on(ALL, 'one field more is refused, in the plan too', async (t) => {
  const names = columns(MOST[t.kind]);
  await t.sql(tableOf(names));
  expect(await t.load(csv(`id,${names}`, `1,${names.map(() => 1)}`))).toMatchObject({
    status: 'error',
    errors: [said(/Too many fields are mapped.*Leave out 1 or more/)],
  });
  await t.has('SELECT count(*) FROM t', '0');
});
