import { expect } from 'vitest';
import { scheduleOf } from '../../src/automation/schedules/triggers.js';
import type { Pipeline } from '../../src/config/pipeline/schema.js';
import { Workspace } from '../../src/config/workspace.js';
import { History } from '../../src/history/history.js';
import { furnish, type Json, serving, sharedState } from '../support/serving.js';
import { ALL, on, said, type Trial, until } from '../support/trial.js';

const pipeline = (t: Trial, name: string, settings: object) =>
  t.file(`pipelines/${name}.yaml`, JSON.stringify(settings));
const logging = (n: unknown) => [{ upsert: { table: 'log', key: [], fields: { n } } }];
const logged = (t: Trial, count: number) => until(async () => (await t.rows('SELECT n FROM log')).length >= count);

on('sqlite', 'a schedule keeps its local time across clock changes', async (t) => {
  const history = await History.open(await Workspace.open(t.folder));
  t.later(() => history.close());
  const after = (schedule: string, now: string) =>
    scheduleOf(history, 'p', { schedule, timezone: 'Europe/Paris' } as Pipeline)?.after(new Date(now));
  expect(after('0 9 * * *', '2025-03-29T08:00:00Z')).toBe('2025-03-30T07:00:00.000Z');
  expect(after('30 2 * * *', '2025-03-29T01:30:00Z')).toBe('2025-03-30T01:00:00.000Z');
  const repeated = after('30 2 * * *', '2025-10-25T12:00:00Z') ?? '';
  expect(repeated).toMatch(/^2025-10-26/);
  expect(after('30 2 * * *', repeated)).toBe('2025-10-27T01:30:00.000Z');
  for (const now of ['2025-10-26T00:50:00.000Z', '2025-10-26T01:10:00.000Z'])
    expect((after('*/15 * * * *', now) ?? '') > now).toBe(true);
});

on('postgres', 'two servers fire a missed schedule once, and a webhook once for each key', async (t) => {
  const state = await sharedState(t);
  await furnish(t, { state: state.url });
  pipeline(t, 'yearly', { schedule: '0 0 29 2 *', steps: logging({ value: 1 }) });
  pipeline(t, 'hook', { trigger: 'webhook', steps: logging('trigger.n') });
  await (await History.open(await Workspace.open(t.folder))).close();
  const place = JSON.stringify({ settings: '0 0 29 2 * UTC', place: { next: '2020-02-29T00:00:00.000Z' } });
  await state.client.run(`INSERT INTO lading_triggers VALUES ('schedule yearly', 1, '${place}')`);
  const [a, b] = await Promise.all([serving(t), serving(t)]);

  const sent = { json: { n: 2 }, token: await a.tokenFor('importer'), headers: { 'idempotency-key': 'one' } };
  const [first, second] = await Promise.all(
    [a, b].map((server) => server.ask('POST /api/pipelines/hook/webhook', sent)),
  );
  expect([first.code, second.code, second.run]).toEqual([202, 202, first.run]);
  expect(await b.ended(first.run)).toMatchObject({ status: 'completed', user: 'token:importer' });
  expect(await a.ask('POST /api/pipelines/yearly/webhook', sent)).toMatchObject({
    code: 404,
    errors: [said(/has no webhook/)],
  });
  await until(async () => (await a.ask('GET /api/queues')).queues.length === 0);
  await t.has('SELECT n FROM log ORDER BY n', '1', '2');
  expect((await a.ask('GET /api/pipelines')).pipelines).toMatchObject([
    { name: 'hook', trigger: 'webhook', next: null },
    { name: 'yearly', next: expect.stringMatching(/-02-29T00:00/), last: { status: 'completed', user: 'schedule' } },
  ]);
});

on('postgres', 'a scheduled pipeline never overlaps itself', async (t) => {
  await furnish(t);
  const application = await t.application();
  await application.run('BEGIN; LOCK log IN EXCLUSIVE MODE');
  pipeline(t, 'often', { schedule: '* * * * * *', steps: logging({ value: 1 }) });
  const server = await serving(t);
  await server.logged('a scheduled run is left out');
  expect((await server.ask('POST /api/pipelines/often/runs')).code).toBe(409);
  expect((await server.ask('GET /api/queues')).queues.map(({ waiting, running }: Json) => waiting + running)).toEqual([
    1,
  ]);
  await application.run('COMMIT');
  await logged(t, 2);
});

on(ALL, 'a change trigger reports each change once: with a shared or an earlier time, and across a kill', async (t) => {
  await furnish(t);
  await t.sql('CREATE TABLE projects (id integer PRIMARY KEY, n integer, updated_at $DATETIME)');
  const add = (n: number, time: string) => t.sql(`INSERT INTO projects VALUES (${n}, ${n}, '${time}')`);
  await add(1, '2025-03-09 10:00:00');
  await add(2, '2999-01-01 00:00:00');
  pipeline(t, 'follow', { trigger: { changes: { table: 'projects', by: 'updated_at' } }, steps: logging('trigger.n') });
  const first = await serving(t);
  await add(3, '2025-03-09 10:00:00');
  await add(4, '2025-03-09 10:05:00');
  await logged(t, 2);
  await until(async () => (await first.ask('GET /api/queues')).queues.length === 0);
  first.child.kill('SIGKILL');
  await first.done;

  await add(5, '2025-03-09 10:05:00');
  await add(6, '2025-03-09 10:01:00');
  await t.sql('UPDATE projects SET n = 7 WHERE id = 4');
  const second = await serving(t);
  await until(async () => (await second.ask('GET /api/queues')).queues.length === 0);
  await t.has('SELECT n FROM log ORDER BY n', '3', '4', '5', '6', '7');
});
