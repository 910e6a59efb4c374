import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { furnish, serving } from '../support/serving.js';
import { on, said, until } from '../support/trial.js';

on('sqlite', 'two identical forms are both appended if each has its own key', async (t) => {
  await furnish(t);
  const { ask, tokenFor } = await serving(t);
  const token = await tokenFor('importer');
  const sent = async (key?: string, body: string | URLSearchParams = new URLSearchParams({ n: '7' })) => {
    const headers = key ? { 'idempotency-key': key } : undefined;
    return (await ask('POST /api/imports?template=log', { body, token, headers })).code;
  };
  expect([await sent(), await sent(), await sent('a'), await sent('a'), await sent('b')]).toEqual([
    200, 422, 200, 200, 200,
  ]);
  expect([await sent('c', 'n\n8\n'), await sent('d', 'n\n8\n')]).toEqual([200, 422]);
  await t.has('SELECT n FROM log ORDER BY id', '7', '7', '7', '8');
});

on('sqlite', 'a request with a part that cannot be used is refused, and nothing is ignored', async (t) => {
  await furnish(t);
  t.file('templates/night.yaml', '{async: true, records: [{table: stock}]}');
  t.file('templates/one.yaml', '{source: {format: params, decimal: ","}, records: [{table: stock}]}');
  const { ask, tokenFor } = await serving(t, '--no-work');
  const { run } = await ask('POST /api/imports?template=log', { body: 'n\n1\n' });
  expect(await ask(`POST /api/runs/${run}/undo`, { json: { plan: true } })).toMatchObject({
    code: 400,
    errors: [said(/takes no body/)],
  });
  expect((await ask('GET /api/runs?after=nothing')).code).toBe(400);
  const sent = { body: 'sku,qty\na,1\n', token: await tokenFor('importer') };
  expect((await ask('POST /api/imports?template=night&async=false', sent)).code).toBe(403);
  expect(await ask('POST /api/imports?template=one', { json: { sku: 'a', qty: 1.234 } })).toMatchObject({
    code: 400,
    errors: [said(/decimal comma/)],
  });
  await t.has('SELECT (SELECT count(*) FROM log) - (SELECT count(*) FROM stock)', '1');
});

on('sqlite', 'a template whose secret is hidden is still valid YAML', async (t) => {
  await furnish(t);
  t.file('templates/noted.yaml', '{description: "See /a?token=abc", records: [{table: log, name: "x?token=abc"}]}');
  const { ask } = await serving(t, '--no-work');
  expect(parse((await ask('GET /api/templates/noted')).text)).toEqual({
    description: 'See /a?token=***',
    records: [{ table: 'log', name: 'x?token=***' }],
  });
});

on('sqlite', "a purge leaves nothing of a webhook's body", async (t) => {
  await furnish(t);
  const steps = [{ upsert: { table: 'log', key: [], fields: { n: 'trigger.n' } } }];
  t.file('pipelines/hook.yaml', JSON.stringify({ trigger: 'webhook', steps }));
  const { ask, ended } = await serving(t);
  const home = join(t.folder, '.lading');
  const holders = () =>
    readdirSync(home, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile() && readFileSync(join(entry.parentPath, entry.name)).includes('confidential'))
      .map(({ name }) => name);
  const { run } = await ask('POST /api/pipelines/hook/webhook', { json: { n: 1, note: 'confidential' } });
  expect((await ended(run)).status).toBe('completed');
  await until(async () => (await ask('GET /api/queues')).queues.length === 0);
  expect(holders()).not.toEqual([]);
  expect((await ask(`POST /api/runs/${run}/purge`)).code).toBe(200);
  expect(holders()).toEqual([]);
});
