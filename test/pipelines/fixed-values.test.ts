import { expect } from 'vitest';
import { ALL, on, said } from '../support/trial.js';
import { over, run } from './support.js';

const TABLES = `CREATE TABLE a (id integer PRIMARY KEY, sku varchar(9), origin varchar(9));
  INSERT INTO a VALUES (1, 'A', 'first'), (2, 'A', 'second'), (3, 'B', NULL), (4, 'B', 'second');
  CREATE TABLE parts (id integer PRIMARY KEY, sku varchar(9), gone date);
  INSERT INTO parts VALUES (1, 'A', '2020-01-01'), (2, 'A', NULL), (3, 'B', NULL);
  CREATE TABLE b (sku varchar(9) PRIMARY KEY, origin varchar(9), part integer)`;
const upsert = (fields: object, more = {}) => ({
  upsert: { table: 'b', key: ['sku'], fields: { sku: 'r.sku', ...fields }, ...more },
});

on(ALL, 'on: insert and a lookup by null give the same at any batch size', async (t) => {
  await t.sql(TABLES);
  const part = { lookup: { table: 'parts', by: { gone: { value: null }, sku: 'r.sku' } } };
  for (const batch of [1, 3, 2000]) {
    const step = upsert({ origin: { from: 'r.origin', on: 'insert' }, part }, { batch });
    expect((await run(t, over('a', { sort: 'id' }, step))).errors).toEqual([]);
    await t.has('SELECT * FROM b ORDER BY sku', 'A|first|2', 'B|∅|3');
    await t.sql('DELETE FROM b');
  }
});

on('sqlite', 'a field or a parameter in braces is refused where it would be taken as text', async (t) => {
  await t.sql(TABLES);
  for (const steps of [
    over('a', {}, upsert({ origin: { value: '{r.origin}' } })),
    over('a', {}, upsert({ origin: { value: '{Param.Org}' } })),
    over('a', {}, upsert({}, { where: { origin: '{trigger.org}' } })),
    over('a', {}, upsert({}, { where: { origin: '{Param.Org}' } })),
    over('a', { where: { origin: '{Param.Org}' } }, upsert({})),
  ])
    expect((await run(t, steps)).errors, JSON.stringify(steps)).toMatchObject([said(/ as text/)]);
  await t.has('SELECT * FROM b');
});
