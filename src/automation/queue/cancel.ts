import { setTimeout as sleep } from 'node:timers/promises';
import { LadingError } from '../../core/errors.js';
import type { History } from '../../history/history.js';
import { isSameProcess, thisUser } from '../../history/owner.js';
import { type RunRecord, type RunSummary, summaryOf } from '../../history/record.js';
import { type Refused, toRefused, withRun } from '../../run/commands/with-history.js';
import { type Job, JobStore } from './jobs.js';
import { releaseAbandonedJobs } from './lease.js';
import { cancelledBy, ensureRecord, failRun, recoverRun } from './records.js';
import { combineShares } from './shares.js';

const PATIENCE = 30_000;

/** A retry, or a step of a pipeline, is a run inside another's job. */
export async function findJobOfRun(jobs: JobStore, run: RunRecord): Promise<Job | undefined> {
  const own = await jobs.find(run.run);
  if (own || run.status !== 'running') return own;
  return (await jobs.active()).find(({ runner }) => isSameProcess(runner, run.owner));
}

async function drop(jobs: JobStore, job: Job): Promise<void> {
  const { history } = jobs;
  const run = await recoverRun(history, await ensureRecord(history, job));
  const causes = [{ message: cancelledBy(thisUser()) }];
  await (run.shares ? combineShares(history, run, causes) : failRun(history, job.id, causes));
  await jobs.remove(job);
}

async function cancel(history: History, run: RunRecord): Promise<void> {
  const jobs = new JobStore(history);
  const found = await findJobOfRun(jobs, run);
  if (!found) {
    throw new LadingError(
      run.status === 'running'
        ? `Run ${run.run} is not in the hands of a worker or a request. Stop process ${run.owner.pid} on ${run.owner.host}`
        : `Run ${run.run} has already ended, as ${run.status}`,
    );
  }
  for (const deadline = Date.now() + PATIENCE; Date.now() < deadline; await sleep(100)) {
    // From here on, a worker that claims the job does not start it. It may still be making shares.
    await jobs.markCancelled(found.id, thisUser());
    await releaseAbandonedJobs(jobs);
    const [job, shares] = [await jobs.find(found.id), await jobs.sharesOf(found.id)];
    if (!job) return;
    for (const each of shares.length > 0 ? shares : [job]) if (!each.holder) await drop(jobs, each);
  }
}

/**
 * Takes a run out of its queue, or stops it, and gives it as it then stands. One that had begun to commit lands all the same.
 * It does not reject.
 */
export function cancelRun(id: string, options: { workspace?: string } = {}): Promise<RunSummary | Refused> {
  return withRun(id, options, async (history, run) => {
    await cancel(history, run);
    return summaryOf(await recoverRun(history, await history.find(run.run)));
  }).catch(toRefused);
}
