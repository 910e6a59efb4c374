import { expect } from 'vitest';
import { csv, said } from '../support/trial.js';
import { onEach, SERVICES } from './support.js';

onEach(SERVICES, 'the first row fills an on: insert field, and later ones an on: update field', async (s) => {
  const fields = { SKU: 'SKU', Name: { on: 'insert' }, Qty: { on: 'update' } };
  await s.t.load(csv('SKU,Name,Qty', 'a,first,1', 'a,second,2', 'b,,1', 'b,second,'), s.feed({ fields }));
  expect(s.parts.rows('SKU', 'Name', 'Qty')).toEqual(['a|first|2', 'b|∅|∅']);
});

onEach(SERVICES, 'a warning names the rows that disagree about a parent', async ({ t, family }) => {
  const options = family({}, { fields: { Code: 'Code', City: 'City' } });
  const file = csv('SKU,Code,City', 'a,m,Hull', 'b,m,', 'c,n,York', 'd,m,Leeds', 'e,n,York');
  for (const { warnings } of [await t.plan(file, options), await t.import(file, options)])
    expect(warnings.filter(({ line }) => line)).toEqual([
      { line: 5, column: 'City', ...said(/line 2 has "Hull", line 5 has "Leeds"/) },
    ]);
});
