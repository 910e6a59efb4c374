import { expect, test } from 'vitest';
import { check, detectTemplates, jsonSchema } from '../../src/index.js';
import { ALL, csv, on, said, type Trial } from '../support/trial.js';

async function workspace(t: Trial, templates: Record<string, string>) {
  await t.sql(`CREATE TABLE parts (sku varchar(9) PRIMARY KEY, qty integer, bin varchar(9));
    CREATE TABLE people (id $ID, email varchar(20) UNIQUE, name varchar(20) NOT NULL)`);
  t.file('lading.yaml', `connections: {main: "${t.url}"}`);
  for (const [name, yaml] of Object.entries(templates)) t.file(`templates/${name}.yaml`, yaml);
  return { workspace: t.folder };
}

on(ALL, 'check gives every mistake of every template, with file and line', async (t) => {
  t.file('templates/s.csv', csv('sku,Count'));
  const options = await workspace(t, {
    fine: 'records: [{table: parts}]',
    fields:
      'records:\n  - table: parts\n    fields:\n      skew: a\n      qty: {formula: "1 +"}\nstatements:\n  results: SELECT {Param.X}',
    keyless: 'records:\n  - table: parts\n    fields: {qty: a}',
    nameless: 'records:\n  - table: people\n    fields: {email: a}',
    sampled: 'records: [{table: parts, fields: {sku: sku, qty: Qty}}]\nsample: s.csv',
    typo: 'recrods: []',
    unreachable: 'records: [{table: parts}]\nconnection: other',
  });
  const at = (name: string, line: number, message: RegExp) => ({
    file: `templates/${name}.yaml`,
    line,
    ...said(message),
  });
  const { errors, warnings } = await check(undefined, options);
  expect(errors).toMatchObject([
    at('fields', 4, /no field "skew"/),
    at('fields', 5, /character/),
    at('keyless', 2, /no primary or unique key/),
    at('sampled', 2, /sample does not fit.*"Qty"/),
    at('typo', 1, /Did you mean "records"/),
    at('unreachable', 2, /no connection "other"/),
  ]);
  expect(warnings).toMatchObject([at('fields', 7, /Param\.X/), at('nameless', 2, /people\.name/)]);
  expect(await check('fine', options)).toEqual({
    status: 'completed',
    templates: ['fine'],
    pipelines: [],
    errors: [],
    warnings: [],
  });
  expect(await t.start(['check']).done).toMatchObject({
    exit: 1,
    stderr: expect.stringContaining('Checked 7 templates: 6 errors, 2 warnings.'),
  });
});

on('sqlite', 'the template that knows most of the columns is detected, and a chance fit is none', async (t) => {
  t.file('templates/s.csv', csv('Region,Total'));
  const options = await workspace(t, {
    any: 'records: [{table: parts}]',
    narrow: 'records: [{table: parts, fields: {sku: SKU, qty: Qty}}]',
    piped: 'source: {header: 2}\nrecords: [{table: people, fields: {email: Mail, name: Who}}]',
    sums: 'sample: s.csv\nstatements: {import: "SELECT * FROM {Staging}"}',
  });
  const detected = async (...lines: string[]) =>
    (await detectTemplates(t.file('in.csv', csv(...lines)), options)).templates;
  expect(await detected('bin,qty,sku')).toEqual(['any', 'narrow']);
  expect(await detected('sku,qty,a,b,c')).toEqual(['narrow']);
  expect(await detected('sku,a,b')).toEqual([]);
  expect(await detected('Title', 'Who|Mail')).toEqual(['piped']);
  expect(await detected('total,region')).toEqual(['sums']);

  const unnamed = { to: undefined, table: undefined };
  expect(await t.load(csv('bin,qty,sku', 'x,1,a'), unnamed)).toMatchObject({ status: 'completed', template: 'any' });
  expect((await t.load(csv('qty,sku', '1,a'), unnamed)).errors).toMatchObject([said(/equally: any, narrow/)]);
  expect((await t.load(csv('a,b', '1,2'), unnamed)).errors).toMatchObject([said(/No template fits/)]);
});

on('sqlite', 'a broken template is never silently passed over', async (t) => {
  await workspace(t, { broken: 'recrods: []', fits: 'records: [{table: parts}]' });
  const result = await t.load(csv('sku', '1'), { to: undefined, table: undefined });
  expect(result).toMatchObject({
    status: 'error',
    errors: [said(/while one is broken/), { file: 'templates/broken.yaml' }],
  });
});

test.each(['template', 'workspace'] as const)('the %s schema that is shipped is current', async (of) => {
  await expect(`${JSON.stringify(jsonSchema(of), null, 2)}\n`).toMatchFileSnapshot(`../../schemas/${of}.json`);
});
