import { expect } from 'vitest';
import { cancelRun } from '../../src/index.js';
import { fakeCensus } from '../fakes/geocoders.js';
import { onEach, partsFile } from '../services/support.js';
import { relay } from '../support/relay.js';
import { configure, daemon, furnish, lading, serving, sharedState, site } from '../support/serving.js';
import { csv, on, SERVERS, said, type Trial, until } from '../support/trial.js';

/** The template `feed` reports its failures to a webhook. */
async function alerting(t: Trial, settings: object = {}) {
  const chat = await site(t, (_, response) => response.end('{}'));
  const main = await relay(t);
  await furnish(t);
  configure(t, { connections: { main: main.url, chat: { type: 'webhook', url: `http://${chat.host}` } }, ...settings });
  t.template({ records: [{ table: 'stock' }], onFailure: 'alert' });
  t.file('pipelines/alert.yaml', 'steps: [{invoke: {method: Message/Send, with: {connection: chat, text: failed}}}]');
  const load = (row: string, async = true) => t.import(csv('sku,qty', row), { template: 'feed', to: 'main', async });
  return { chat, main, load };
}

on(SERVERS, 'runs wait out an outage in order, and a drain leaves them queued', async (t) => {
  const state = await sharedState(t);
  const { chat, main, load } = await alerting(t, { state: state.url });
  const [monday, cancelled, tuesday] = [await load('a,1'), await load('a,9'), await load('a,2')];
  main.isDown = true;
  expect(await lading(t, 'worker --drain --concurrency 3')).toMatchObject({ exit: 0, runs: [] });
  expect(await t.show(monday)).toMatchObject({ status: 'queued', errors: [{ retryable: true }] });
  expect(await t.show(tuesday)).toMatchObject({ status: 'queued', errors: [] });
  expect((await t.retry(monday)).errors).toEqual([said(/is queued/)]);
  expect(chat.requests).toBe(0);

  await state.client.run('UPDATE lading_jobs SET stalls = 7 WHERE stalls > 0');
  for (let drains = 0; drains < 2; drains++) await lading(t, 'worker --drain');
  expect(chat.requests).toBe(1);

  await cancelRun(cancelled.run, { workspace: t.folder });
  main.isDown = false;
  expect((await lading(t, 'worker --drain --concurrency 3')).runs).toMatchObject(
    [monday, tuesday].map(({ run }) => ({ run, status: 'completed' })),
  );
  expect((await t.show(monday)).errors).toEqual([]);
  await t.has('SELECT * FROM stock', 'a|2');
});

on('postgres', 'onFailure sends its message while the target is down', async (t) => {
  const { chat, main, load } = await alerting(t);
  main.isDown = true;
  expect(await load('a,1', false)).toMatchObject({ status: 'error', workflow: { status: 'completed' } });
  expect(chat.requests).toBe(1);
});

on('postgres', 'a wrong database name is not waited for', async (t) => {
  await furnish(t, { connections: { main: `${t.url}_missing` } });
  const queued = await t.import(csv('sku,qty', 'a,1'), { template: 'stock', to: 'main', async: true });
  expect((await lading(t, 'worker --drain')).runs).toMatchObject([{ status: 'error' }]);
  expect((await t.show(queued)).errors).toMatchObject([{ retryable: false }]);
  configure(t, { state: `${t.url}_missing` });
  expect((await t.import(csv('sku', 'a'), { template: 'stock' })).errors).toMatchObject([{ retryable: false }]);
});

on('postgres', "a webhook's pipeline waits for its target", async (t) => {
  const { main } = await alerting(t);
  t.file(
    'pipelines/in.yaml',
    'trigger: webhook\nsteps: [{upsert: {table: stock, key: [sku], fields: {sku: trigger.sku}}}]',
  );
  const server = await serving(t);
  main.isDown = true;
  const { run } = await server.ask('POST /api/pipelines/in/webhook', { json: { sku: 'a' } });
  await server.logged('run waits for its target');
  main.isDown = false;
  expect(await server.ended(run)).toMatchObject({ status: 'completed' });
  await t.has('SELECT sku FROM stock', 'a');
});

on('sqlite', "a run waits for a geocoder's outage, and not for its refusal", async (t) => {
  const census = await fakeCensus({ '1 Main St': ['38.1', '-76.2'] });
  t.later(() => census.close());
  await t.sql('CREATE TABLE places (street text PRIMARY KEY, latitude text)');
  configure(t);
  const geocode = { provider: 'census', url: census.url, street: 'street', zip: 'zip' };
  const options = { ...t.template({ geocode, records: [{ table: 'places' }] }), async: true };
  for (const street of ['2 Side St', '1 Main St']) await t.import(csv('street,zip', `${street},20001`), options);
  census.next.push(
    () => ({ status: 403 }),
    () => ({ status: 503, headers: { 'retry-after': '600' } }),
  );
  expect((await lading(t, 'worker --drain')).runs).toMatchObject([{ status: 'error' }, { status: 'completed' }]);
  await t.has('SELECT * FROM places', '1 Main St|38.1');
});

onEach(
  'quickbase',
  'the rows that an outage left unsent land before the next run',
  async ({ t, fake, feed, parts }) => {
    const options = { ...feed({ batch: 1 }), async: true };
    await t.import(partsFile(3), options);
    const tuesday = await t.import(csv('SKU,Qty', 'k2,7'), options);
    let writes = 0;
    let isDown = true;
    fake.onCall = ({ path }) => (isDown && path.endsWith('/records') && ++writes > 1 ? 'outage' : undefined);
    const worker = daemon(t, 'worker');
    await worker.logged('run waits for its target');
    isDown = false;
    await until(async () => (await t.show(tuesday)).status === 'completed');
    expect(parts.rows('SKU', 'Qty')).toEqual(['k0|0', 'k1|1', 'k2|7']);
  },
);
