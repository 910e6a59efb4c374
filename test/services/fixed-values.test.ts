import { expect } from 'vitest';
import { csv, linesOf, said } from '../support/trial.js';
import { onEach, SERVICES } from './support.js';

onEach(SERVICES, 'a lookup by a fixed null finds only a record whose field is empty', async (s) => {
  const { t, makers, parts, feed } = s;
  const id = makers.add({ Code: 'm' });
  makers.add({ Code: 'n', City: 'Hull' });
  const by = (fields: object) =>
    feed({
      fields: { SKU: 'SKU', Maker: { lookup: { table: makers.name, by: { City: { value: null }, ...fields } } } },
    });
  expect(linesOf(await t.load(csv('SKU,Code', 'a,m', 'b,n'), by({ Code: 'Code' })))).toEqual([3]);
  expect(parts.rows('SKU', 'Maker')).toEqual([`a|${id}`]);
  expect((await t.import(csv('SKU', 'c'), by({}))).errors).toMatchObject([said(/nulls alone/)]);
});
