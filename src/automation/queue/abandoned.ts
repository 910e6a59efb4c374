// Takes a job away from a process that has died or stopped responding, and makes sure that it cannot commit.
import type { History } from '../../history/history.js';
import { isAlive, isAliveOnThisHost, isSameProcess, type Owner } from '../../history/owner.js';
import type { RunRecord } from '../../history/record.js';
import { type ClaimedJob, DIRECT_QUEUE, type Job, type JobStore } from './jobs.js';

export async function unfinishedRunsOf(history: History, runner: Owner): Promise<RunRecord[]> {
  const runs = await history.store.find({ unsettled: true });
  return runs.filter(({ pending, owner }) => isSameProcess(pending ? pending.owner : owner, runner));
}

/** After this the runner cannot commit, even if it is alive, and the history recovers its runs as if it had died. */
async function fence(history: History, runner: Owner): Promise<void> {
  const gone = { ...runner, gone: true } as const;
  for (const { run } of await unfinishedRunsOf(history, runner)) {
    await history.store.change(run, ({ owner, pending }) => ({
      ...(isSameProcess(owner, runner) && { owner: gone }),
      ...(pending && isSameProcess(pending.owner, runner) && { pending: { ...pending, owner: gone } }),
    }));
  }
}

/** A job is never taken from a runner that is known to be alive, whatever has become of its worker. */
export const hasLiveRunner = ({ runner }: Job) => runner !== undefined && isAliveOnThisHost(runner);

export const isAbandoned = (job: ClaimedJob) => (job.hasExpired || !isAlive(job.holder)) && !hasLiveRunner(job);

/** Fences the job's runner, and puts the job back in its queue. That counts as a failed attempt. */
export async function revokeClaim(jobs: JobStore, job: Job): Promise<void> {
  if (job.runner) await fence(jobs.history, job.runner);
  await (job.queue === DIRECT_QUEUE ? jobs.remove(job) : jobs.release({ ...job, failures: job.failures + 1 }));
}

/**
 * Whether a process that does not work the job's queue may revoke its claim. A job that BullMQ has locked is first left
 * to the workers of its queue, which need its token to unlock it.
 */
export const isRevocable = (job: ClaimedJob) => isAbandoned(job) && (job.hasExpired || !job.holder.token);

export async function releaseAbandonedJobs(jobs: JobStore, filter = isRevocable): Promise<Job[]> {
  const abandoned = (await jobs.active()).filter(filter);
  for (const job of abandoned) await revokeClaim(jobs, job);
  return abandoned;
}
