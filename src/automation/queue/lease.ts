import { LadingError } from '../../core/errors.js';
import { isAlive, isAliveOnThisHost, isSameProcess, type Owner } from '../../history/owner.js';
import type { RunRecord } from '../../history/record.js';
import type { Progress } from '../../run/options.js';
import type { Calls, RunnerProcess } from '../processes/runner-process.js';
import { DIRECT_QUEUE, type Job, type JobStore, LEASE, type Ticket } from './jobs.js';

const BEAT = 500;

/** The runs that a process has begun and not ended. */
async function unsettledBy({ history }: JobStore, runner: Owner): Promise<RunRecord[]> {
  const runs = await history.store.find({ unsettled: true });
  return runs.filter(({ pending, owner }) => isSameProcess(pending ? pending.owner : owner, runner));
}

/** Keeps a job held, tells of its progress, and hears when it is cancelled. */
export class Lease {
  progress: Progress | undefined;
  cancelledBy: string | undefined;
  readonly #cancelling = new AbortController();
  readonly cancelled: AbortSignal = this.#cancelling.signal;
  readonly #timer = setInterval(() => this.#beat(), BEAT);
  #runner: RunnerProcess<Calls> | undefined;
  #renewed = performance.now();
  #isRenewing = false;

  constructor(
    readonly jobs: JobStore,
    readonly ticket: Ticket,
  ) {}

  /** The runner is on record before it starts, so that whoever takes the job over knows whose runs to settle. */
  async use<T>(runner: RunnerProcess<Calls>, work: () => Promise<T>): Promise<T> {
    this.#runner = runner;
    try {
      if (!(await this.#renew()))
        throw new LadingError('The server lost its hold on the run before it began. Send it again');
      return await work();
    } finally {
      this.#runner = undefined;
      // The history settles a run only once its process has ended.
      const left = await unsettledBy(this.jobs, runner.owner).catch(() => undefined);
      if (left?.length !== 0) await runner.kill();
    }
  }

  end(): void {
    clearInterval(this.#timer);
  }

  #beat(): void {
    // Another worker will soon take the job over.
    if (this.#isRenewing && performance.now() - this.#renewed > LEASE * 0.8) void this.#runner?.kill();
    if (this.#isRenewing) return;
    this.#isRenewing = true;
    this.#renew()
      .catch(() => performance.now() - this.#renewed < LEASE * 0.8)
      .then((isHeld) => {
        this.#isRenewing = false;
        if (!isHeld) void this.#runner?.kill();
      });
  }

  async #renew(): Promise<boolean> {
    const asked = performance.now();
    const job = await this.jobs.renew(this.ticket, this.#runner?.owner, this.progress);
    if (!job) return false;
    this.#renewed = asked;
    this.cancelledBy = job.cancelledBy;
    if (job.cancelledBy !== undefined) this.#cancelling.abort();
    return true;
  }
}

/** After this the runner cannot commit, even if it lives, and the history settles its runs as it does a dead process's. */
async function disown(jobs: JobStore, runner: Owner): Promise<void> {
  const gone = { ...runner, gone: true } as const;
  for (const { run } of await unsettledBy(jobs, runner)) {
    await jobs.history.store.change(run, ({ owner, pending }) => ({
      ...(isSameProcess(owner, runner) && { owner: gone }),
      ...(pending && isSameProcess(pending.owner, runner) && { pending: { ...pending, owner: gone } }),
    }));
  }
}

/** Frees the jobs whose holders are dead: at once on this machine, and elsewhere when their leases run out. */
export async function releaseAbandonedJobs(jobs: JobStore): Promise<Job[]> {
  const lost = (await jobs.active()).filter(
    ({ hasLapsed, holder, runner }) =>
      (hasLapsed || !isAlive(holder as Owner)) && !(runner && isAliveOnThisHost(runner)),
  );
  for (const job of lost) {
    if (job.runner) await disown(jobs, job.runner);
    await (job.queue === DIRECT_QUEUE ? jobs.remove(job) : jobs.release(job, 0));
  }
  return lost;
}
