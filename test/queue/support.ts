import { csv, type Trial } from '../support/trial.js';

/** Queues an append that no guard would refuse a second time, and blocks it just before its commit. */
export async function queueBlockedRun(t: Trial) {
  await t.sql(`CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END';
    CREATE TRIGGER wait AFTER INSERT ON log EXECUTE FUNCTION wait()`);
  const application = await t.application();
  await application.run('SELECT pg_advisory_lock(1)');
  const queued = await t.import(csv('n', '1', '2'), { template: 'log', async: true, force: true, to: 'main' });
  return { ...queued, unblock: () => application.run('SELECT pg_advisory_unlock(1)') };
}

/** Expires BullMQ's locks on the jobs that this host has claimed. Their heartbeats in `lading_jobs` stay fresh. */
export function expireLocks(state: { run(sql: string): Promise<unknown> }, host: string) {
  return state.run(`UPDATE lading_queue.job SET locked_until_ms = 0 WHERE lock_token IN (
    SELECT holder::json->>'token' FROM lading_jobs WHERE holder::json->>'host' = '${host}')`);
}
