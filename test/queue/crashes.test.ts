import { expect } from 'vitest';
import { daemon, furnish, lading, onMachine, sharedState } from '../support/serving.js';
import { csv, on, said, until } from '../support/trial.js';
import { blocked } from '../support/waiting.js';
import { expireLocks, queueBlockedRun } from './support.js';

on('postgres', "a killed worker's run is finished by another, once", async (t) => {
  await furnish(t);
  const run = await queueBlockedRun(t);
  const first = daemon(t, 'worker');
  await blocked(t);
  first.child.kill('SIGKILL');
  // Its runner holds the same pipes, so this also shows that the runner has ended.
  await first.done;
  await run.unblock();
  expect(await lading(t, 'worker --drain')).toMatchObject({ runs: [{ run: run.run, status: 'completed' }] });
  await t.has('SELECT n FROM log ORDER BY n', '1', '2');
});

on('postgres', 'SIGTERM hands back what does not finish in time, and finishes what does', async (t) => {
  await furnish(t);
  const run = await queueBlockedRun(t);
  const impatient = daemon(t, 'worker --grace 0s');
  await blocked(t);
  impatient.child.kill('SIGTERM');
  expect(await impatient.done).toMatchObject({ exit: 0, stderr: expect.stringContaining('run handed back') });
  expect((await t.show(run)).status).toBe('queued');

  const patient = daemon(t, 'worker --grace 1h');
  await patient.logged('run started');
  const later = await t.import(csv('n', '3'), { template: 'log', async: true, to: 'main' });
  patient.child.kill('SIGTERM');
  await patient.logged('stopping');
  await run.unblock();
  expect((await patient.done).exit).toBe(0);
  await t.has('SELECT n FROM log ORDER BY n', '1', '2');
  expect((await t.show(later)).status).toBe('queued');
});

on('postgres', 'a worker elsewhere that falls silent loses its run, and cannot commit it afterwards', async (t) => {
  const state = await sharedState(t);
  await furnish(t, { state: state.url });
  const run = await queueBlockedRun(t);
  const silent = daemon(t, 'worker', onMachine('far'));
  await blocked(t);
  // Its runner goes on. Its lock is made to expire, to save half a minute's wait.
  silent.child.kill('SIGSTOP');
  const other = daemon(t, 'worker --drain --json');
  await until(async () => {
    await expireLocks(state.client, 'far');
    return other.log().includes('run started');
  });
  await run.unblock();
  expect(JSON.parse((await other.done).stdout)).toMatchObject({ runs: [{ run: run.run, status: 'completed' }] });
  silent.child.kill('SIGCONT');
  silent.child.kill('SIGTERM');
  await silent.done;
  await t.has('SELECT n FROM log ORDER BY n', '1', '2');
  expect(await t.show(run)).toMatchObject({ status: 'completed', errors: [] });
  expect(await t.undo(run)).toMatchObject({ status: 'undone', records: { log: { deleted: 2 } } });
});

on('sqlite', 'a run that keeps losing its worker is given up, and its lane goes on', async (t) => {
  await furnish(t);
  const poison = await t.import(csv('sku,qty', 'a,1'), { template: 'stock', async: true });
  await t.import(csv('sku,qty', 'b,2'), { template: 'stock', async: true });
  await t.sql(
    `ATTACH '${t.folder}/.lading/state.db' AS state; UPDATE lading_jobs SET setbacks = 7 WHERE id = '${poison.run}'`,
  );
  expect(await lading(t, 'worker --drain')).toMatchObject({ runs: [{ status: 'error' }, { status: 'completed' }] });
  expect((await t.show(poison)).errors).toMatchObject([
    { ...said(/given up after 7 attempts/), code: 'attempts_exhausted' },
  ]);
  await t.has('SELECT * FROM stock', 'b|2');
});
