import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isRetryable, LadingError } from '../../core/errors.js';
import type { History } from '../../history/history.js';
import type { RunSummary } from '../../history/record.js';
import { errorFields, type Log } from '../processes/log.js';
import { PollingLoop } from '../processes/polling-loop.js';
import { RunnerPool } from '../processes/pool.js';
import { moduleAt, RunnerExitedError, RunnerProcess } from '../processes/runner-process.js';
import type { calls } from './calls.js';
import { type Delivery, embeddedDelivery } from './delivery.js';
import { type Job, JobStore, PIPELINES_QUEUE, type Ticket } from './jobs.js';
import { Lease, releaseAbandonedJobs } from './lease.js';
import type { Stall } from './retry-policy.js';

const POLL = 250;
const OFFERED = 20;
/** Each pipeline has a lane, so one that is slow must not hold up the others' schedules. */
const PIPELINES_AT_ONCE = 4;
/** After a fault that is not the run's own, such as a bucket that cannot be reached. It doubles each time. */
const FIRST_DELAY = 2000;
const LONGEST_STALL = 5 * 60_000;
const LONGEST_PUT_BACK = 30_000;

export interface WorkerSettings {
  /** Default: all. */
  queues?: string[];
  /** For each queue. */
  concurrency: number;
  /** Milliseconds that the work in hand has to finish, once the worker is told to stop. */
  grace: number;
  log: Log;
  onEnd?(run: RunSummary): void;
}

/** Works queues. Its own thread only keeps the leases: the runs are done by runners. */
export class QueueWorker {
  readonly #jobs: JobStore;
  readonly #runners: RunnerPool<typeof calls>;
  readonly #deliveries = new Map<string, Delivery>();
  readonly #rounds: PollingLoop;
  #inHand = 0;
  #hasBegun = false;
  #isStopping = false;
  #isHandingBack = false;

  constructor(
    readonly history: History,
    readonly settings: WorkerSettings,
  ) {
    this.#jobs = new JobStore(history);
    this.#runners = new RunnerPool(moduleAt('calls', import.meta.url), history.workspace.folder);
    this.#rounds = new PollingLoop(settings.log, 'cannot work the queues');
  }

  wake(): void {
    this.#rounds.wake();
  }

  /** Ends at `signal`, or with `drain` once all that is left in its queues waits for a target. A fault ends a drain too. */
  async work(signal: AbortSignal, drain = false): Promise<void> {
    let fault: unknown;
    await this.#rounds.run(signal, async () => {
      try {
        const queues = await this.#offer(drain);
        if (!drain || this.#inHand > 0) return POLL;
        return (await this.#jobs.isMoving(queues)) || this.#inHand > 0 ? POLL : undefined;
      } catch (error) {
        if (!drain) throw error;
        fault = error;
        return undefined;
      }
    });
    this.#isStopping = true;
    if (signal.aborted) this.settings.log.info('stopping');
    const timer = setTimeout(() => {
      this.#isHandingBack = true;
      void this.#runners.close();
    }, this.settings.grace);
    await Promise.all([...this.#deliveries.values()].map((delivery) => delivery.close()));
    clearTimeout(timer);
    await this.#runners.close();
    if (fault) throw fault;
  }

  #works(queue: string): boolean {
    const { queues } = this.settings;
    if (queues) return queues.includes(queue);
    // A queued import brings its template along. A pipeline has to be in the workspace.
    return queue !== PIPELINES_QUEUE || existsSync(join(this.history.workspace.folder, 'pipelines'));
  }

  /** Gives the queues that have work left. */
  async #offer(drain: boolean): Promise<string[]> {
    for (const { id, holder } of await releaseAbandonedJobs(this.#jobs))
      this.settings.log.warn({ run: id, holder: holder && `${holder.host}:${holder.pid}` }, 'its worker is gone');
    // Whoever has mended a target starts a worker, and expects it to try at once.
    if (!this.#hasBegun) await this.#jobs.wake();
    this.#hasBegun = true;
    const busy = (await this.#jobs.countByQueue()).filter(({ queue }) => this.#works(queue));
    const worked = busy.map(({ queue }) => queue);
    for (const { queue } of busy.filter(({ waiting }) => waiting > 0)) {
      const delivery = this.#deliveries.get(queue) ?? (await this.#deliveryFor(queue));
      this.#deliveries.set(queue, delivery);
      await delivery.offer(
        await this.#jobs.ready(queue, Math.max(OFFERED, this.settings.concurrency), { worked, drain }),
      );
    }
    return worked;
  }

  async #deliveryFor(queue: string): Promise<Delivery> {
    const { workspace } = this.history;
    const { log, concurrency } = this.settings;
    const most = queue === PIPELINES_QUEUE ? Math.max(concurrency, PIPELINES_AT_ONCE) : concurrency;
    if (!workspace.state) return embeddedDelivery(most, this.#take);
    return (await import('./bullmq.js')).bullDelivery(workspace, queue, most, this.#take, log);
  }

  readonly #take = async (ticket: Ticket): Promise<void> => {
    this.#inHand++;
    try {
      const job = this.#isStopping ? undefined : await this.#jobs.claim(ticket);
      if (!job) return;
      await this.#hold(job);
      // By then the delivery knows that it has room.
      setImmediate(this.#rounds.wake);
    } catch (error) {
      // If it was claimed, its lease runs out.
      this.settings.log.error({ run: ticket.id, ...errorFields(error) }, 'cannot reach the queue');
    } finally {
      this.#inHand--;
    }
  };

  async #hold(job: Job): Promise<void> {
    const log = this.settings.log.child({ run: job.id, queue: job.queue });
    const lease = new Lease(this.#jobs, job);
    const watch = {
      user: job.work.user,
      signal: lease.cancelled,
      onProgress: (progress: Job['progress']) => {
        lease.progress = progress;
      },
    };
    const stall = ({ stalledBy, isLasting }: Stall) => {
      log.warn({ error: stalledBy }, 'run waits for its target');
      return this.#jobs.stall(job, Math.min(FIRST_DELAY * 2 ** job.stalls, LONGEST_STALL), isLasting);
    };
    log.info('run started');
    try {
      const run = await this.#runners.withRunner((runner) =>
        lease.use(runner, () => runner.call('perform', job, watch)),
      );
      if (!run) return await this.#jobs.release(job);
      if ('stalledBy' in run) return await stall(run);
      if (!(await this.#jobs.remove(job))) return;
      log.info({ status: run.status, rows: run.rows }, 'run ended');
      this.settings.onEnd?.(run);
    } catch (error) {
      if (error instanceof LadingError && isRetryable(error.issues)) return await stall({ stalledBy: error.message });
      const isMeant = error instanceof RunnerExitedError && (this.#isHandingBack || lease.cancelled.aborted);
      const delay = error instanceof RunnerExitedError ? 0 : FIRST_DELAY * 2 ** Math.min(job.setbacks, 7);
      if (error instanceof RunnerExitedError) await this.#putBack(job);
      await this.#jobs.release(job, isMeant || this.#isHandingBack ? undefined : delay);
      if (isMeant) log.info('run handed back');
      else log.warn(errorFields(error), 'run put back');
    } finally {
      lease.end();
    }
  }

  /** It has a runner of its own, since the others may be closed. If it fails, the job's next turn does as much. */
  async #putBack({ id }: Job): Promise<void> {
    const runner = new RunnerProcess<typeof calls>(this.#runners.callsModule, this.#runners.folder);
    await runner.call('putBack', id, { signal: AbortSignal.timeout(LONGEST_PUT_BACK) }).catch(() => {});
    await runner.kill();
  }
}
