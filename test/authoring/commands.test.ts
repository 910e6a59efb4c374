import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import {
  copyTemplate,
  listTemplates,
  type NewTemplateOptions,
  newTemplate,
  resetTemplate,
  testTemplate,
} from '../../src/index.js';
import { ALL, counts, csv, on, said, type Trial } from '../support/trial.js';

const read = (t: Trial, file: string) => readFileSync(join(t.folder, 'templates', file), 'utf8');
const stored = (t: Trial) => (existsSync(join(t.folder, 'templates')) ? readdirSync(join(t.folder, 'templates')) : []);
const here = (t: Trial) => ({ workspace: t.folder });

function make(t: Trial, name: string, content: string, options: Partial<NewTemplateOptions> = {}) {
  t.file('lading.yaml', JSON.stringify({ connections: { main: t.url, other: t.url } }));
  return newTemplate(name, { ...here(t), sample: t.file('in.csv', content), ...options });
}

function uncomment(t: Trial, name: string, line: string): void {
  expect(read(t, `${name}.yaml`)).toContain(`# ${line}`);
  t.file(`templates/${name}.yaml`, read(t, `${name}.yaml`).replace(`# ${line}`, line));
}

on(ALL, 'a new template links, plans and imports its sample', async (t) => {
  await t.sql(`CREATE TABLE people (id $ID, email varchar(40) UNIQUE, postal_code varchar(9), birth_date date,
    balance decimal(9,2), size integer GENERATED ALWAYS AS (length(email)) STORED, modified_on date)`);
  const content =
    '\ufeffID;E-mail;Zip;DOB;Bal;Size;Modified On\r\n7;a@example.com;01234;31.12.1990;1,25;1;2024-01-01\r\n';
  expect(await make(t, 'people', content, { to: 'other' })).toMatchObject({
    files: ['templates/people.yaml', 'templates/people.sample.csv'],
    key: ['email'],
    warnings: [{ column: 'ID' }, { column: 'Size' }, { column: 'Modified On' }],
  });
  expect(read(t, 'people.sample.csv')).toBe(content);
  expect(read(t, 'people.yaml')).not.toContain('1990');
  expect(read(t, 'people.yaml')).toMatch(/^connection: other$/m);
  expect(await testTemplate('people', here(t))).toMatchObject({ records: { people: counts(1) }, changes: [{}] });
  await t.has('SELECT email FROM people');
  await testTemplate('people', { ...here(t), import: true });
  await t.has(
    'SELECT id, email, postal_code, birth_date, balance, modified_on FROM people',
    '1|a@example.com|01234|1990-12-31|1.25|∅',
  );
});

on(ALL, 'an uncertain link is a comment, which works once it is uncommented', async (t) => {
  await t.sql('CREATE TABLE t (code varchar(9), postal_code varchar(9), due date)');
  await make(t, 't', csv('Code,Billing Zip,Shipping Zip,Due', 'a,1,2,01/02/2024', 'b,3,4,01/02/2024'));
  expect(read(t, 't.yaml')).not.toContain('key: [due]');
  expect((await testTemplate('t', { ...here(t), import: true })).errors).toMatchObject([
    { code: 'key_required', remedy: { setting: 'key' } },
  ]);
  for (const line of ['key: [code]', 'postal_code: Shipping Zip', 'dateFormat: MM/DD/YYYY']) uncomment(t, 't', line);
  await testTemplate('t', { ...here(t), import: true });
  await t.has('SELECT * FROM t ORDER BY code', 'a|2|2024-01-02', 'b|4|2024-01-02');
});

on(ALL, 'a missing table is refused, or left for the import to make', async (t) => {
  await t.sql('CREATE TABLE parts (sku varchar(9))');
  const content = csv('Sku,"Price*\n(net)"', '007,"1,25"');
  expect((await make(t, 'part', content)).errors).toMatchObject([
    { ...said(/Did you mean "parts"\?/), code: 'table_not_found', remedy: { setting: 'create' } },
  ]);
  expect(stored(t)).toEqual([]);
  await make(t, 'part', content, { create: true, key: ['sku'] });
  expect(read(t, 'part.yaml')).toContain('lading import FILE --create');
  await testTemplate('part', { ...here(t), import: true, create: true });
  await t.has('SELECT "Sku", "Price (net)" FROM part', '007|1.25');
});

on('postgres', 'a password is never written or shown', async (t) => {
  await t.sql('CREATE TABLE t (a int PRIMARY KEY)');
  expect((await make(t, 't', csv('a', '1'), { to: t.url })).warnings).toMatchObject([said(/URL is not written/)]);
  expect(read(t, 't.yaml')).not.toContain('://');
  const wrong = Object.assign(new URL(t.url), { password: 'sesame' }).href;
  const refused = await make(t, 'u', csv('a', '1'), { to: wrong });
  expect(refused.errors).toMatchObject([said(/Cannot connect/)]);
  expect(JSON.stringify(refused)).not.toContain('sesame');
});

on('sqlite', 'a given key is followed, even to a generated id', async (t) => {
  await t.sql('CREATE TABLE t (id $ID, a text, b text)');
  const content = csv('Id,A', '5,x');
  expect(await make(t, 'one', content, { table: 't', key: ['ID'] })).toMatchObject({ key: ['id'], warnings: [] });
  expect((await make(t, 'two', content, { table: 't', append: true })).key).toEqual([]);
  expect((await make(t, 'three', content, { table: 't', key: ['b'] })).warnings).toContainEqual(said(/key field b/));
  expect((await make(t, 'four', content, { table: 't', key: ['c'] })).errors).toMatchObject([said(/no field "c"/)]);
});

on('sqlite', 'a template with no link imports nothing until it is filled in', async (t) => {
  await t.sql('CREATE TABLE t (id $ID, a text)');
  expect((await make(t, 't', csv('id,z', '5,x'), { append: true })).warnings).toContainEqual(said(/None of 2/));
  expect((await testTemplate('t', here(t))).errors).toMatchObject([said(/"fields"/)]);
});

on('sqlite', 'nothing is overwritten, and no name leaves the folder', async (t) => {
  await t.sql('CREATE TABLE t (a int PRIMARY KEY)');
  await make(t, 't', csv('a', '1'));
  t.file('templates/old.yml', 'records: []');
  t.file('templates/kept.sample.csv', 'mine');
  for (const name of ['t', 'T', 'old', 'kept', '../up', 'a/b', 'a\\b', '..', '', 'x.yaml']) {
    expect((await make(t, name, csv('a', '2'), { table: 't' })).status, name).toBe('error');
    expect((await copyTemplate('t', name, here(t))).status, name).toBe('error');
  }
  expect(stored(t).sort()).toEqual(['kept.sample.csv', 'old.yml', 't.sample.csv', 't.yaml']);
  expect([read(t, 't.sample.csv'), read(t, 'kept.sample.csv')]).toEqual([csv('a', '1'), 'mine']);
  const sample = t.file('templates/own.sample.csv', csv('a', '3'));
  expect((await make(t, 'own', '', { table: 't', sample })).status).toBe('completed');
});

const WRITTEN = `# About the feed
sample: ../a.tsv  # from March
# About the layout
source:
  delimiter: ";"
  # decimal: ","

# About the records
records:
  - table: a
    # About the fields
    fields:
      x: X  # inline
# at the margin
      y: Y

      # z: Z
    # About where
    where: {code: 007}
  - fields: {x: X,
      y: Y}
    table: b
  - {table: c, fields: {x: X}}
later: 1.10
`;

on('sqlite', 'a copy differs only in its sample, and a reset keeps the rest as written', async (t) => {
  t.file('a.tsv', 'x\n');
  t.file('templates/a.yaml', WRITTEN);
  await copyTemplate('a', 'b', here(t));
  expect([read(t, 'b.yaml'), read(t, 'b.sample.tsv')]).toEqual([WRITTEN.replace('../a.tsv', 'b.sample.tsv'), 'x\n']);
  await resetTemplate('a', here(t));
  expect(read(t, 'a.yaml')).toBe(`# About the feed
sample: ../a.tsv  # from March

# About the records
records:
  - table: a
    # About where
    where: {code: 007}
  - table: b
  - {table: c}
later: 1.10
`);
});

on('sqlite', 'a reset takes JSON, and refuses to break an alias', async (t) => {
  t.template({ source: { trim: false }, records: [{ table: 't', fields: { a: 'A' } }] });
  await resetTemplate('feed', here(t));
  expect(JSON.parse(read(t, 'feed.yaml'))).toEqual({ records: [{ table: 't' }] });
  const anchored = 'records:\n  - fields: &same {a: A}\n    where: *same\n';
  t.template(anchored);
  expect((await resetTemplate('feed', here(t))).errors).toMatchObject([said(/by hand/)]);
  expect(read(t, 'feed.yaml')).toBe(anchored);
});

on('sqlite', 'the list has the broken templates too', async (t) => {
  expect((await listTemplates(here(t))).templates).toEqual([]);
  t.file('templates/a.yaml', 'description: Daily\nrecords: [{table: t}]');
  t.file('templates/b.yml', 'records: [{table: u}]\nblank: keep');
  t.file('templates/c.yaml', 'records: [');
  expect((await listTemplates(here(t))).templates).toMatchObject([
    { name: 'a', description: 'Daily', tables: ['t'], errors: [] },
    { name: 'b', tables: ['u'], errors: [{ file: 'templates/b.yml', line: 2 }] },
    { name: 'c', tables: [], errors: [said(/not valid YAML/)] },
  ]);
});

on('sqlite', 'the commands print one JSON document, and exit as an import does', async (t) => {
  await t.sql('CREATE TABLE t (a int PRIMARY KEY, b integer)');
  t.file('templates/bare.yaml', 'records: [{table: t}]');
  const cases: [string, number, object][] = [
    ['new t --sample - --to sqlite:test.db --nulls NULL', 0, { key: ['a'] }],
    ['test t', 2, { status: 'partial', changes: [{}, {}] }],
    ['test t --import --limit 1', 0, { records: { t: counts(1) } }],
    ['test bare', 1, { errors: [said(/has no sample/)] }],
    ['new u', 1, { errors: [said(/--sample/)] }],
    ['new u --sample none.csv', 1, { errors: [said(/no file none.csv/)] }],
    ['copy tt u', 1, { errors: [said(/Did you mean "t"/)] }],
    ['reset none', 1, { errors: [said(/no template/)] }],
    ['list --workspace none', 1, { templates: [], errors: [said(/not a folder/)] }],
  ];
  for (const [line, code, expected] of cases) {
    const input = line.includes(' - ') ? csv('a,b', '1,NULL', '2,2', 'x,3') : '';
    const { exit, stdout, stderr } = await t.start(['template', ...line.split(' '), '--json'], { input }).done;
    expect({ exit, stderr, ...JSON.parse(stdout) }, line).toMatchObject({ exit: code, stderr: '', ...expected });
  }
});
