import { expect } from 'vitest';
import { ALL, counts, csv, on, range, said } from '../support/trial.js';

const TABLE = `CREATE TABLE t (id $ID, code varchar(9) UNIQUE, name varchar(20), qty integer, origin varchar(9), twice integer GENERATED ALWAYS AS (qty * 2) STORED);
  INSERT INTO t (code, name, qty, origin) VALUES ('a', 'Anvil', 1, 'old')`;
const STORED = 'SELECT code, name, qty, origin FROM t ORDER BY id';

on(ALL, 'renames, fixed values, required, insert-only and update-only fields', async (t) => {
  await t.sql(TABLE);
  const options = t.template(`records:
  - name: item
    table: t
    fields:
      Code: item no
      name: {from: Title, required: true}
      origin: {value: 007, on: insert}
      qty: {from: Left, on: update}
`);
  const result = await t.load(csv('Item No.,Title,Left,qty', 'a,Axe,7,0', 'b,Bolt,8,0', 'c,,9,0'), options);
  expect(result).toMatchObject({
    records: { item: counts(1, 1) },
    errors: [{ line: 4, column: 'Title' }],
    warnings: [{ column: 'qty' }],
  });
  await t.has(STORED, 'a|Axe|7|old', 'b|Bolt|∅|007');
});

on('sqlite', '"*" takes every other column, and an optional column may be absent', async (t) => {
  await t.sql(TABLE);
  const fields = { name: 'origin', qty: { from: 'Count', optional: true }, '*': '*' };
  const result = await t.load(
    csv('code,origin,name', 'a,Peru,unused'),
    t.template({ records: [{ table: 't', fields }] }),
  );
  expect(result.warnings).toMatchObject([{ column: 'name' }]);
  await t.has(STORED, 'a|Peru|1|old');
});

on('sqlite', 'an exact heading wins, and two alike are refused only if used', async (t) => {
  await t.sql(TABLE);
  await t.load(csv('code,Name,name,x,x', 'a,loose,exact,1,2'));
  await t.has(STORED, 'a|exact|1|old');
  for (const header of ['code,name,name', 'code,Name,NAME']) {
    expect(await t.load(csv(header, 'a,1,2'))).toMatchObject({
      status: 'validation_error',
      errors: [said(/2 columns headed/)],
    });
  }
});

on('sqlite', 'a column that the file lacks is named, with the nearest that it has', async (t) => {
  await t.sql(TABLE);
  const result = await t.load(
    csv('code,Titel', 'a,x'),
    t.template({ records: [{ table: 't', fields: { code: 'code', name: 'Title' } }] }),
  );
  expect(result).toMatchObject({
    status: 'validation_error',
    errors: [{ column: 'Title', ...said(/Did you mean "Titel"/) }],
  });
});

on(ALL, '"allow" fails the rows that need another operation', async (t) => {
  await t.sql(TABLE);
  const file = csv('code,qty', 'a,1', 'a,2', 'b,3');
  const allowing = (allow: string) => t.template({ records: [{ table: 't' }], allow: [allow] });
  expect(await t.plan(file, allowing('update'))).toMatchObject({
    records: { t: counts(0, 1) },
    errors: [{ line: 4, ...said(/not allow insert/) }],
  });
  expect(await t.load(file, allowing('insert'))).toMatchObject({
    records: { t: counts(1, 0, 1) },
    errors: [{ line: 3, ...said(/not allow update/) }],
  });
});

on('sqlite', 'thresholds, at their very edges', async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY, n integer CHECK (n >= 7))');
  const file = csv('id,n', ...range(100, (i) => `${i},${i}`));
  const status = async (thresholds: object, content = file) =>
    (await t.plan(content, t.template({ records: [{ table: 't' }], thresholds }))).status;
  for (const reached of [{ failure: 7 }, { failure: '7%' }, { success: 94 }, { success: '93.5%' }])
    expect(await status(reached)).toBe('error');
  for (const spared of [{ failure: 8 }, { failure: '7.1%' }, { success: 93 }, { success: '93%' }])
    expect(await status(spared)).toBe('partial');
  expect(await status({ failure: 0 }, csv('id,n', '1,9'))).toBe('completed');
  expect(await status({ success: 1 }, csv('id,n'))).toBe('error');
  expect(await status({}, csv('id,n', '1,1'))).toBe('error');
});

const MISTAKES: [yaml: string, line: number, message: RegExp][] = [
  ['records:\n  - table: t\ntresholds: {}', 3, /"tresholds".*Did you mean "thresholds"/],
  ['records:\n  - table: t\n    fields:\n      code: {form: code}', 4, /Did you mean "from"/],
  [
    'records:\n  - table: t\n    fields:\n      code: code\n      nmae: code',
    5,
    /no field "nmae". Did you mean "name"/,
  ],
  ['records:\n  - table: t\n    fields:\n      code: code\n      twice: code', 5, /generated/],
  [
    'records:\n  - table: t\n    fields:\n      code: code\n      qty: {value: many}',
    5,
    /"many", is not a whole number/,
  ],
  ['records:\n  - table: t\n    fields:\n      code: {from: a, value: b}', 4, /only one of/],
  ['records:\n  - table: t\n    fields:\n      code: {on: create}', 4, /"insert" or "update"/],
  ['records:\n  - table: t\n    fields:\n      "*": *', 4, /quotes/],
  ['records:\n  - table: t\n    key: code', 3, /must be a list/],
  ['records:\n  - table: t\n    key: [name]\n    fields: {code: code}', 3, /Nothing feeds the key/],
  ['records:\n  - table: t\n    where: {gone: false}', 3, /no field "gone"/],
  ['description: x\nrecords:\n  - table: u', 3, /no table "u"/],
  ['records:\n  - key: [code]', 2, /"table" is missing/],
  ['source:\n  dateFormat: DD/MM\nrecords: [{table: t}]', 2, /a year, a month and a day/],
  ['records: [{table: t}]\nthresholds: {failure: lots}', 2, /number of rows/],
  ['records:\n  - table: t\n   key: [code]', 3, /not valid YAML/],
  ['', 1, /"records" is missing/],
];

on('sqlite', 'a mistake in a template is named with its file and line', async (t) => {
  await t.sql(TABLE);
  for (const [yaml, line, message] of MISTAKES) {
    const result = await t.import(csv('code', 'b'), t.template(yaml));
    expect(result, yaml).toMatchObject({
      status: 'error',
      errors: [{ file: 'templates/feed.yaml', line, ...said(message) }],
    });
  }
  expect((await t.import(csv('code', 'b'), { template: 'fed' })).errors).toMatchObject([said(/Did you mean "feed"/)]);
  await t.has('SELECT count(*) FROM t', '1');
});

on('sqlite', 'options take the place of settings, and a template can be given by its path', async (t) => {
  await t.sql(TABLE);
  const template = t.file(
    'elsewhere/own.yml',
    'connection: sqlite:../test.db\nsource: {delimiter: ",", nulls: ["-"]}\nrecords: [{table: t, key: [name]}]',
  );
  await t.load(csv('code;qty', 'a;-'), { template, to: undefined, key: ['code'], source: { delimiter: ';' } });
  await t.has(STORED, 'a|Anvil|∅|old');
});
