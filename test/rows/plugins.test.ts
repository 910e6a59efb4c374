// A plugin's mistakes, none of which may pass in silence.

import { setImmediate } from 'node:timers/promises';
import { expect } from 'vitest';
import { check } from '../../src/index.js';
import { ALL, csv, on, said } from '../support/trial.js';
import { calling, outcomesOf, plugin, settings } from './support.js';

const SAVES = { mode: 'rows', records: [{ table: 't' }] };
const BAD = 'INSERT INTO nope VALUES (1)';

on(ALL, 'a failed query that was not awaited fails its row, and one that was caught does not', async (t) => {
  await t.sql('CREATE TABLE t (k varchar(9) PRIMARY KEY)');
  plugin(t, (lading) =>
    lading.listen('t/Save', async ({ record: { k } }, { query }) => {
      const answer = query(k === 'good' ? 'SELECT 1' : BAD);
      if (k === 'caught') await answer.catch(() => {});
      if (k === 'earlier') await query('SELECT 1').then(() => setImmediate());
    }),
  );
  const { errors } = await t.import(csv('k', 'pending', 'earlier', 'caught', 'good'), t.template(SAVES));
  expect(errors).toEqual([2, 3].map((line) => ({ line, ...said(/not awaited failed.*nope/) })));
  await t.has('SELECT k FROM t ORDER BY k', 'caught', 'good');
});

on('sqlite', 'a method that returned before its query failed is not simply run again', async (t) => {
  plugin(t, (lading) => lading.method('Any/Thing', (_, { query }) => void query(BAD)));
  const result = await t.import(csv('k', 'a'), t.template(calling('Any/Thing')));
  expect(await outcomesOf(t, result)).toMatchObject([{ outcome: 'failed', unsure: true, error: said(/nope/) }]);
});

on('sqlite', 'the JSON is whole though a method logs, never settles or throws nothing', async (t) => {
  t.template(calling('Any/Thing'));
  t.file('in.csv', csv('k', 'hang', 'hang', 'throw', 'fine'));
  t.file(
    'odd.mjs',
    `export default (lading) => lading.method('Any/Thing', ({ k }) => {
       console.log('at', k);
       if (k === 'throw') throw undefined;
       if (k === 'hang') return new Promise(() => {});
     });`,
  );
  settings(t, { plugins: ['./odd.mjs'] });
  const { exit, stdout, stderr } = await t.start(['import', 'in.csv', '--template', 'feed', '--json']).done;
  expect([exit, stderr]).toEqual([2, expect.stringContaining('at fine')]);
  expect(JSON.parse(stdout).errors).toMatchObject([
    said(/never settles.*unknown/),
    said(/never settles/),
    said(/in place of an Error/),
  ]);
});

on(ALL, 'a listener that names no table and no record is warned of', async (t) => {
  await t.sql('CREATE TABLE contacts (k varchar(9) PRIMARY KEY); CREATE TABLE other (k varchar(9))');
  plugin(t, (lading) => {
    for (const name of ['contact', 'Contacts', 'person', 'other']) lading.listen(`${name}/Save`, () => {});
  });
  const options = t.template({ mode: 'rows', records: [{ name: 'person', table: 'contacts' }] });
  const warnings = [{ file: 'lading.yaml', ...said(/"contact\/Save" is never called.*Did you mean "contacts"/) }];
  expect((await check('feed', { workspace: t.folder })).warnings).toMatchObject(warnings);
  expect(await t.import(csv('k', 'a'), options)).toMatchObject({ status: 'completed', warnings });
});
