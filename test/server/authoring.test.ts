import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { validateReferences } from '../../src/server/documents/references.js';
import * as answers from '../../src/server/schemas/responses.js';
import { furnish, serving } from '../support/serving.js';
import { counts, csv, on, said, until } from '../support/trial.js';

on('sqlite', 'a template is made, tried as a draft, saved, copied, reset and deleted', async (t) => {
  await furnish(t);
  const { ask } = await serving(t);
  const body = csv('SKU,Quantity', 'a,1');
  const made = answers.writtenSchema.parse(
    await ask('POST /api/templates?name=acme&table=stock&filename=in.csv', { body }),
  );
  expect(made.files).toEqual(['templates/acme.yaml', 'templates/acme.sample.csv']);
  expect(answers.namesSchema.parse(await ask('POST /api/detections?filename=x.csv', { body })).templates[0]).toBe(
    'acme',
  );
  const { text, version } = answers.documentSchema.parse(await ask('GET /api/templates/acme'));

  const broken = await ask('POST /api/templates/acme/check', {
    json: { text: text.replace('table: stock', 'table: stok') },
  });
  expect(broken).toMatchObject({ code: 422, errors: [{ file: 'templates/acme.yaml', ...said(/no table "stok"/) }] });
  const draft = `# Mine\n${text.replace('qty: Quantity', 'qty: {formula: "{Quantity} * 2"}')}`;
  const tried = await ask('POST /api/templates/acme/test', { json: { text: draft } });
  expect(tried).toMatchObject({ template: 'acme', changes: [{ fields: { qty: { to: '2' } } }] });
  expect(await ask('PUT /api/templates/acme', { json: { text: draft, version } })).toMatchObject({
    code: 200,
    text: draft,
  });
  expect(await ask('PUT /api/templates/acme', { json: { text, version } })).toMatchObject({
    code: 409,
    errors: [said(/changed since/)],
  });
  expect((await ask('PUT /api/templates/acme', { json: { text } })).code).toBe(409);
  expect((await ask('PUT /api/templates/..%2Flading', { json: { text } })).code).toBe(400);
  expect((await ask('PUT /api/templates/other', { json: { text: 'sample: ../.env' } })).code).toBe(403);
  expect(await ask('PUT /api/templates/other', { json: { text: 'a: 1\nb: [' } })).toMatchObject({
    code: 422,
    errors: [{ line: 2 }],
  });
  expect(await ask('POST /api/templates/acme/test?import=true')).toMatchObject({ records: { stock: counts(1) } });

  expect((await ask('POST /api/templates/acme/copy?name=beta')).code).toBe(200);
  expect((await ask('POST /api/templates/beta/reset')).code).toBe(200);
  expect((await ask('DELETE /api/templates/acme')).code).toBe(200);
  expect(answers.templatesSchema.parse(await ask('GET /api/templates')).templates.map(({ name }) => name)).toEqual([
    'beta',
    'log',
    'stock',
  ]);
  expect(readdirSync(join(t.folder, 'templates')).filter((name) => name.startsWith('.'))).toEqual([]);

  const secret = 'connection: postgres://ann:hunter2@db/shop\nrecords: [{table: log}]\n';
  const path = t.file('templates/remote.yaml', secret);
  const shown = await ask('GET /api/templates/remote');
  expect(JSON.stringify(shown)).not.toContain('hunter2');
  const save = (changed: string) =>
    ask('PUT /api/templates/remote', { json: { text: changed, version: shown.version } });
  expect((await save(shown.text.replace('@db', '@other'))).code).toBe(422);
  expect((await save(`${shown.text}round: true\n`)).code).toBe(200);
  expect(readFileSync(path, 'utf8')).toBe(`${secret}round: true\n`);
});

on('sqlite', 'pipelines, connections and watches have their routes', async (t) => {
  await furnish(t, { watches: { inbound: { from: 'inbox', template: 'log', settle: '0s', queue: 'files' } } });
  t.file('inbox/a.csv', csv('n', '1'));
  const { ask, ended } = await serving(t);
  const text = 'steps:\n  - upsert: {table: stock, fields: {sku: trigger.sku}}\n';
  expect(
    (await ask('POST /api/pipelines/stock/check', { json: { text: text.replace('sku:', 'skew:') } })).errors[0].file,
  ).toBe('pipelines/stock.yaml');
  expect((await ask('PUT /api/pipelines/stock', { json: { text } })).code).toBe(200);
  const run = (query: string, sku: string) =>
    ask(`POST /api/pipelines/stock/runs${query}`, {
      body: `{"sku": ${sku}}`,
      headers: { 'content-type': 'application/json' },
    });
  expect(await run('?plan=true', '1')).toMatchObject({ code: 200, changes: [{ operation: 'insert' }] });
  const done = answers.resultSchema.parse(await run('', '12345678901234567890'));
  expect(await ended((await run('?async=true', '3')).run)).toMatchObject({ status: 'completed' });
  expect((await run('', 'oops')).code).toBe(422);
  await t.has('SELECT sku FROM stock ORDER BY sku', '12345678901234567890', '3');
  expect((await ask(`GET /api/runs?parent=${done.run}`)).runs).toHaveLength(1);
  expect(answers.pipelinesSchema.parse(await ask('GET /api/pipelines')).pipelines).toMatchObject([
    { last: { status: 'completed' } },
  ]);

  expect((await ask('POST /api/checks')).code).toBe(200);
  expect(answers.connectionsSchema.parse(await ask('GET /api/connections')).connections).toEqual([
    { name: 'main', kind: 'sqlite', target: t.url },
  ]);
  expect(answers.describedSchema.parse(await ask('GET /api/connections/main?table=stock')).fields).toMatchObject([
    { key: true },
    { name: 'qty' },
  ]);
  expect((await ask('POST /api/connections/main/setup?sql=true')).statements[0]).toMatch(/^CREATE TABLE/);
  expect((await ask('GET /api/schemas/pipeline')).properties).toHaveProperty('steps');
  expect(answers.functionsSchema.parse(await ask('GET /api/functions')).functions.length).toBeGreaterThan(60);

  await until(async () => (await ask('GET /api/runs?user=watch&status=completed')).runs.length > 0);
  await t.has('SELECT n FROM log', '1');
  expect(answers.watchesSchema.parse(await ask('GET /api/watches')).watches).toMatchObject([
    { name: 'inbound', errors: [] },
  ]);
  expect(await ask('POST /api/watches/inbound/passes')).toMatchObject({ code: 200, runs: [] });
});

on('sqlite', 'a batch calls a method, within the workspace, and its tasks are answered', async (t) => {
  await furnish(t);
  t.file('templates/note.txt', 'Count {{ n }}');
  const { ask, tokenFor } = await serving(t);
  const batch = (method: string, given: object, query = '', body?: string | FormData) =>
    ask(`POST /api/batches?method=${method}&with=${encodeURIComponent(JSON.stringify(given))}${query}`, { body });
  const note = { template: 'note.txt', to: '../out/{n}.txt' };
  for (const outside of [{ template: '../lading.yaml' }, { to: '../{n}.txt' }])
    expect((await batch('Document/Generate', { ...note, ...outside }, '&query=SELECT+7+AS+n')).code).toBe(403);
  expect(await batch('Document/Generate', note, '&query=SELECT+7+AS+n')).toMatchObject({ status: 'completed' });
  expect(readFileSync(join(t.folder, 'out/7.txt'), 'utf8')).toBe('Count 7');

  const form = new FormData();
  form.append('plan', 'true');
  form.append('file', new Blob([csv('Name,Reached', 'Bo,')]), 'calls.csv');
  expect(await batch('Task/Create', { list: 'planned' }, '', form)).toMatchObject({ code: 400 });
  expect(await batch('Task/Create', { list: 'calls' }, '', csv('Name,Reached', 'Ada,'))).toMatchObject({ code: 200 });
  expect(answers.listsSchema.parse(await ask('GET /api/tasks')).lists).toEqual(['calls']);
  const json = { answers: { Reached: 'yes' }, status: 'completed' };
  expect((await ask('POST /api/tasks/calls/1', { json, token: await tokenFor('importer') })).code).toBe(200);
  expect(answers.tasksSchema.parse(await ask('GET /api/tasks/calls?status=completed')).tasks).toMatchObject([json]);
});

test.each([
  'connection: sqlite:/tmp/other.db',
  'source: {query: SELECT 1, connection: "postgres://db/shop"}',
  'sample: /srv/other.csv',
  'matrix: sub/../../lading.yaml',
  'source: {xslt: .hidden}',
  'parameters: "A=1&source.schema=%2E%2E/x.ini"',
  'parameters: {Source.xsd: a.xsd}',
  'description: &path ../x.csv\nsample: *path',
  'geocode: {url: "http://localhost:9/"}',
  'workflow: {matrix: ../x.csv}',
  'onFailure: ../other/p.yaml',
  'method: Document/Generate\nwith: {template: a.txt, to: "{Code}.yaml"}',
  'method: Document/Generate\nwith: {template: a.txt, to: ../out/../lading.yaml}',
  'steps: [{each: {steps: [{import: {from: ../.env, table: t}}]}}]',
  'steps: [{fetch: {as: f, from: "sftp://files/a.csv"}}]',
  'steps: [{import: {template: t, params: {source.xslt: trigger.path}}}]',
])('a request cannot save %j, unless the saved file already has it', (text) => {
  expect(() => validateReferences(text, '')).toThrow(/^In a request/);
  expect(() => validateReferences(`${text}\nround: true`, text)).not.toThrow();
});

test.each([
  'connection: crm\nsample: samples/a.csv\nmatrix: ./rules.csv',
  'records: [{table: t, fields: {connection: "a:b", url: {from: ../Link}}}]',
  'method: Message/Send\nwith: {connection: mail, to: "{Email}"}',
  'method: Document/Generate\nwith: {template: a.txt, to: "../out/{Code}.html"}',
  'steps: [{invoke: {method: Contact/Greet, params: row}}]',
  'steps: [{import: {from: "https://files.example/a.csv"}}, {fetch: {from: {from: trigger.url}}}]',
])('a request can save %j', (text) => {
  expect(() => validateReferences(text, '', ['files.example'])).not.toThrow();
});
