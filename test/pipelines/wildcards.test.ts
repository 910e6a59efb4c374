import { expect } from 'vitest';
import { ALL, on, said } from '../support/trial.js';
import { over, run } from './support.js';

const TABLES = `CREATE TABLE actions (id $ID, code varchar(9)); INSERT INTO actions (code) VALUES ('new');
  CREATE TABLE invoices (id $ID, code varchar(9) UNIQUE); INSERT INTO invoices (code) VALUES ('old')`;

on(ALL, 'a wildcard never brings a generated id that no key names', async (t) => {
  await t.sql(TABLES);
  await run(t, over('actions', {}, { upsert: { table: 'invoices' } }));
  await t.has('SELECT * FROM invoices ORDER BY id', '1|old', '2|new');
  await t.sql("UPDATE actions SET code = 'newer'");
  const prepare = { prepare: { as: 'set', table: 'invoices' } };
  await run(t, [prepare, ...over('actions', {}, { add: { to: 'set' } }), { commit: 'set' }]);
  await t.has('SELECT code FROM invoices ORDER BY id', 'old', 'new', 'newer');
});

on('sqlite', 'a wildcard brings the id that the key names, and asks for a key where there is no other', async (t) => {
  await t.sql(`${TABLES}; CREATE TABLE notes (id $ID, code text)`);
  await run(t, over('actions', {}, { upsert: { table: 'invoices', key: ['id'] } }));
  await t.has('SELECT * FROM invoices', '1|new');
  expect(await run(t, over('actions', {}, { upsert: { table: 'notes' } }))).toMatchObject({
    status: 'error',
    errors: [said(/no primary or unique key of notes/)],
  });
});

on('sqlite', 'a wildcard must name a record that is in scope and has known fields', async (t) => {
  await t.sql(TABLES);
  const upsert = (from: string) => ({ upsert: { table: 'invoices', fields: { code: { value: 'x' }, '*': from } } });
  const query = { search: { as: 'found', query: 'SELECT code FROM actions' } };
  for (const [steps, message] of [
    [over('actions', {}, upsert('record.*')), /"record\.\*" is not in scope/],
    [over('actions', {}, upsert('r.owner.*')), /no field "owner"/],
    [over('actions', {}, upsert('r.code.*')), /"code" is a field/],
    [[query, { each: { of: 'found', as: 'r', steps: [upsert('r.*')] } }], /columns are not known/],
  ] as const) {
    expect((await run(t, [...steps])).errors).toMatchObject([{ ...said(message), line: expect.any(Number) }]);
  }
  await t.has('SELECT code FROM invoices', 'old');
});

on('sqlite', 'a wildcard takes only the fields of the record that it names', async (t) => {
  await t.sql(`CREATE TABLE people (id $ID, name text); INSERT INTO people VALUES (7, 'Ada');
    CREATE TABLE visits (id $ID, code text, person_id integer REFERENCES people); INSERT INTO visits VALUES (1, 'v', 7);
    CREATE TABLE steps (id $ID, visit_id integer REFERENCES visits); INSERT INTO steps VALUES (5, 1);
    CREATE TABLE copies (code text PRIMARY KEY, step_id integer, by_name text)`);
  const upsert = { upsert: { table: 'copies', fields: { '*': 'r.*', 'by_*': 'r.person.*' } } };
  const children = { eachChild: { of: 'r', table: 'steps', by: 'visit_id', as: 'r_step', steps: [upsert] } };
  await run(t, over('visits', { parents: { person: 'person_id' } }, children));
  await t.has('SELECT * FROM copies', 'v|∅|Ada');
});
