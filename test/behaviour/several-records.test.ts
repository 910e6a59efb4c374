// Templates have one record, but a target's merge takes any number.
import { expect } from 'vitest';
import { connect } from '../../src/targets/connect.js';
import type { RecordSpec, Table } from '../../src/targets/target.js';
import { ALL, counts, on } from '../support/trial.js';

on(ALL, 'a row lands in all its records or in none', async (t) => {
  await t.sql(`CREATE TABLE clients (k varchar(9) PRIMARY KEY, n integer);
    CREATE TABLE orders (k varchar(9) PRIMARY KEY, n integer CHECK (n > 0))`);
  const target = await connect(t.url, { folder: t.folder, intent: 'import', create: false, lockTimeout: 1000 });
  t.later(() => target.close());
  const records: RecordSpec[] = [];
  for (const name of ['clients', 'orders']) {
    const table = (await target.describe(name)) as Table;
    records.push({ name, table, fields: table.fields.map((field) => ({ field })), key: [0], where: [] });
    await target.tryLock(table);
  }
  const failed: number[] = [];
  const merge = target.merge({
    records,
    allow: ['insert'],
    clearsAndBlanks: false,
    onFailure: ({ line }) => failed.push(line),
  });
  async function* batches() {
    yield {
      lines: [2, 3],
      records: [
        [
          ['a', 'a'],
          ['1', '2'],
        ],
        [
          ['o1', 'o2'],
          ['5', '-5'],
        ],
      ],
    };
    yield {
      lines: [4],
      records: [
        [['b'], ['3']],
        [['o3'], ['-5']],
      ],
    };
  }
  await merge.stage(batches());
  await merge.compare();
  await merge.write();
  await target.commit();
  expect(failed.sort()).toEqual([3, 4]);
  expect(merge.summaries()).toMatchObject([counts(1), counts(1)]);
  await t.has('SELECT * FROM clients, orders', 'a|1|o1|5');
});
