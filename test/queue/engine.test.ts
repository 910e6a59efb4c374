// What BullMQ does for the queues when `state` is on PostgreSQL.
import { createPostgresBackend, withBackend } from 'bullmq';
import { expect } from 'vitest';
import { cancelRun } from '../../src/index.js';
import { relay } from '../support/relay.js';
import { configure, daemon, furnish, lading, sharedState } from '../support/serving.js';
import { csv, on, type Trial, until } from '../support/trial.js';
import { blocked } from '../support/waiting.js';
import { queueBlockedRun } from './support.js';

async function withBullMq(t: Trial) {
  const state = await sharedState(t);
  await furnish(t, { state: state.url });
  const { Queue } = withBackend(createPostgresBackend);
  const queue = new Queue('default', {
    connection: { connectionString: state.url, schema: 'lading_queue', migrate: true },
  });
  t.later(() => queue.close());
  await queue.waitUntilReady();
  return { state, queue };
}

on('postgres', 'BullMQ delays and retries a run whose target is down', async (t) => {
  const { state, queue } = await withBullMq(t);
  const main = await relay(t);
  configure(t, { state: state.url, connections: { main: main.url } });
  const queued = await t.import(csv('n', '1'), { template: 'log', to: 'main', async: true });
  main.isDown = true;
  daemon(t, 'worker');
  await until(async () => (await queue.getDelayed()).some(({ data }) => data.id === queued.run));
  main.isDown = false;
  await until(async () => (await t.show(queued)).status === 'completed');
  await t.has('SELECT n FROM log', '1');
  await until(async () => (await queue.getJobCountByTypes('waiting', 'delayed', 'active')) === 0);
});

on('postgres', 'a worker that died on this machine is replaced before its lock expires', async (t) => {
  const { state } = await withBullMq(t);
  const run = await queueBlockedRun(t);
  const first = daemon(t, 'worker');
  await blocked(t);
  first.child.kill('SIGKILL');
  await first.done;
  await state.client.run('UPDATE lading_queue.job SET locked_until_ms = locked_until_ms + 3600000');
  await run.unblock();
  expect(await lading(t, 'worker --drain')).toMatchObject({ runs: [{ run: run.run, status: 'completed' }] });
  await t.has('SELECT n FROM log ORDER BY n', '1', '2');
});

on('postgres', "a dead worker's run is cancelled, and its message starts nothing", async (t) => {
  const { state, queue } = await withBullMq(t);
  const run = await queueBlockedRun(t);
  const first = daemon(t, 'worker');
  await blocked(t);
  first.child.kill('SIGKILL');
  await first.done;
  await run.unblock();
  expect(await cancelRun(run.run, { workspace: t.folder })).toMatchObject({ status: 'error' });
  await state.client.run('UPDATE lading_queue.job SET locked_until_ms = 0');
  await t.import(csv('n', '3'), { template: 'log', async: true });
  daemon(t, 'worker');
  await until(async () => (await state.client.rows('SELECT 1 FROM lading_jobs')).length === 0);
  await until(async () => (await queue.getJobCountByTypes('waiting', 'delayed', 'active')) === 0);
  await t.has('SELECT n FROM log', '3');
});

on('postgres', 'the claims and messages that the first release left are worked once, in order', async (t) => {
  const { state, queue } = await withBullMq(t);
  const enqueue = (n: string) => t.import(csv('n', n), { template: 'log', async: true, force: true });
  const [claimed, waiting] = [await enqueue('1'), await enqueue('2')];
  await state.client.run(
    `UPDATE lading_jobs SET holder = '{"host":"far","pid":1}', turn = 1, due = 1 WHERE id = '${claimed.run}'`,
  );
  for (const { run: id } of [waiting, claimed])
    await queue.add('job', { id, turn: 0 }, { jobId: `job-${id}-0`, removeOnComplete: true });
  expect((await lading(t, 'worker --drain --concurrency 3')).runs).toMatchObject(
    [claimed, waiting].map(({ run }) => ({ run, status: 'completed' })),
  );
  await t.has('SELECT n FROM log ORDER BY n', '1', '2');
});
