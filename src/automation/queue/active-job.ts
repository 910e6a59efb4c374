import type { Progress } from '../../run/options.js';
import { Lease } from '../processes/lease.js';
import type { Calls, RunnerProcess } from '../processes/runner-process.js';
import { unfinishedRunsOf } from './abandoned.js';
import { type JobStore, LEASE_DURATION, type Ticket } from './jobs.js';

const TIMING = { interval: 500, timeout: LEASE_DURATION * 0.8 };

/** A job that this process has claimed. Each heartbeat saves its progress and checks whether it was cancelled. */
export class ActiveJob {
  progress: Progress | undefined;
  cancelledBy: string | undefined;
  readonly #cancellation = new AbortController();
  readonly cancelled: AbortSignal = this.#cancellation.signal;
  readonly #lease = new Lease(() => this.#heartbeat(), TIMING);
  #runner: RunnerProcess<Calls> | undefined;

  constructor(
    readonly jobs: JobStore,
    readonly ticket: Ticket,
  ) {
    this.#lease.signal.addEventListener('abort', () => void this.#runner?.kill());
  }

  /** Records the runner before `work` starts, so that whoever takes the job over knows which process to fence. */
  async use<T>(runner: RunnerProcess<Calls>, work: () => Promise<T>): Promise<T> {
    this.#runner = runner;
    try {
      await this.#lease.renew();
      return await work();
    } finally {
      this.#runner = undefined;
      // The history recovers an unfinished run only after its process has ended.
      const unfinished = await unfinishedRunsOf(this.jobs.history, runner.owner).catch(() => undefined);
      if (unfinished?.length !== 0) await runner.kill();
    }
  }

  end(): void {
    this.#lease.stop();
  }

  async #heartbeat(): Promise<boolean> {
    const job = await this.jobs.heartbeat(this.ticket, this.#runner?.owner, this.progress);
    if (!job) return false;
    this.cancelledBy = job.cancelledBy;
    if (job.cancelledBy !== undefined) this.#cancellation.abort();
    return true;
  }
}
