// Where requests' work is done: in runners, so that none of it can hold up the server's own thread.
import { setTimeout as sleep } from 'node:timers/promises';
import { RunnerPool } from '../automation/processes/pool.js';
import { moduleAt, RunnerExitedError } from '../automation/processes/runner-process.js';
import { DIRECT_QUEUE, type JobStore } from '../automation/queue/jobs.js';
import { Lease, releaseAbandonedJobs } from '../automation/queue/lease.js';
import { cancelledBy, findRecord } from '../automation/queue/records.js';
import { milliseconds } from '../config/duration.js';
import type { ServerSettings } from '../config/schemas/server.js';
import { Semaphore } from '../core/semaphore.js';
import type { Progress } from '../run/options.js';
import type { Client } from './auth/authenticator.js';
import type { calls } from './calls.js';
import { HttpError, HttpResult } from './http/errors.js';

type Calls = typeof calls;
type Name = keyof Calls;
type Argument<N extends Name> = Parameters<Calls[N]>[0];
type CallResult<N extends Name> = Promise<Awaited<ReturnType<Calls[N]>>>;

/** What the desk knows of a request. */
export interface Caller {
  client: Client;
  /** Aborted if the client goes away. */
  disconnected: AbortSignal;
  /** With the run that is being made, a client can cancel it. */
  onProgress?(progress: Progress & { run?: string }): void;
}

export interface RequestJob {
  /** The run that it makes. If that has ended already, its result is given again. */
  createsRun?: string;
  /** The run that it changes. Only one request can at a time. */
  changesRun?: string;
  lane?: string;
  /** It only stores a file, and must not wait behind long imports. */
  onlyStores?: boolean;
}

/** Each kind of work waits only for its own, so that no import holds up a plan, nor either of them the history. */
type Kind = 'writing' | 'looking' | 'storing' | 'recalling' | 'cancelling';

export class Dispatcher {
  readonly #gates: Record<Kind, Semaphore>;
  readonly #runners: RunnerPool<Calls>;
  readonly #stops = new Set<AbortController>();

  constructor(
    readonly jobs: JobStore,
    readonly settings: ServerSettings,
  ) {
    const gate = (most = settings.concurrency) => new Semaphore(most);
    this.#gates = { writing: gate(), looking: gate(), storing: gate(), recalling: gate(4), cancelling: gate(4) };
    this.#runners = new RunnerPool(moduleAt('calls', import.meta.url), jobs.history.workspace.folder);
  }

  /** A call that needs only the history. */
  callHistory<N extends Name>(name: N, argument: Argument<N>, asker?: Caller): CallResult<N> {
    return this.#call('recalling', name, argument, asker);
  }

  /** A call that makes no run, and may wait on a target. It is given up if its client goes. */
  call<N extends Name>(name: N, argument: Argument<N>, asker: Caller): CallResult<N> {
    return this.#call('looking', name, argument, asker);
  }

  cancel(run: string, asker: Caller): CallResult<'cancel'> {
    return this.#call('cancelling', 'cancel', run, asker);
  }

  /** A call that writes. It goes on if its client goes, and can be cancelled from any server. */
  async callAsJob<N extends Name>(
    name: N,
    argument: Argument<N>,
    asker: Caller,
    errand: RequestJob = {},
  ): Promise<object> {
    const { createsRun: makes, onlyStores } = errand;
    const lease = new Lease(this.jobs, await this.#claim(asker, errand));
    const onProgress = (progress: Progress) => {
      lease.progress = progress;
      asker.onProgress?.({ ...progress, run: makes });
    };
    const work = async (signal: AbortSignal) => {
      const options = { signal, onProgress, user: asker.client.user };
      try {
        const result = await this.#runners.withRunner((runner) =>
          lease.use(runner, () => runner.call(name, argument, options)),
        );
        return signal.aborted && makes ? await this.#cutShort(makes, lease, signal.reason) : (result as object);
      } catch (error) {
        if (error instanceof RunnerExitedError) return this.#cutShort(makes, lease, signal.reason ?? error);
        throw error;
      }
    };
    try {
      const isKnown = makes !== undefined && (await findRecord(this.jobs.history, makes));
      const earlier = isKnown && (await this.callHistory('earlierResult', makes));
      const gate = this.#gates[onlyStores ? 'storing' : 'writing'];
      return earlier || (await this.#limited(lease.cancelled, (signal) => gate.pass(() => work(signal), signal)));
    } finally {
      lease.end();
      await this.jobs.remove(lease.ticket).catch(() => {});
    }
  }

  /** Breaks off what is in hand, as the server is stopping. */
  interrupt(): void {
    for (const stop of this.#stops) stop.abort(new HttpError(503, 'The server was stopped. Send the request again'));
  }

  async close(): Promise<void> {
    await this.#runners.close();
  }

  #call<N extends Name>(kind: Kind, name: N, argument: Argument<N>, asker: Caller | undefined): CallResult<N> {
    return this.#limited(asker?.disconnected, async (signal) => {
      const options = { signal, onProgress: asker?.onProgress, user: asker?.client.user };
      return this.#gates[kind]
        .pass(() => this.#runners.call(name, argument, options), signal)
        .finally(() => signal.throwIfAborted());
    }) as CallResult<N>;
  }

  /** Work that was stopped from outside may have committed first, which only the history can tell. */
  async #cutShort(run: string | undefined, { cancelledBy: user }: Lease, why: Error): Promise<object> {
    const result = await this.callHistory('resultOf', {
      run,
      stoppedBy: user === undefined ? why.message : cancelledBy(user),
    });
    return result.status === 'error' && user === undefined && why instanceof HttpError
      ? new HttpResult(why.httpStatus, result)
      : result;
  }

  /** A request that repeats one still at work waits for it. */
  async #claim({ client, disconnected: left }: Caller, { createsRun: makes, changesRun: changes, lane }: RequestJob) {
    const id = changes ?? `for-${makes ?? crypto.randomUUID()}`;
    for (let tries = 0; ; tries++) {
      if (await this.jobs.add({ id, queue: DIRECT_QUEUE, lane, work: { kind: 'request', user: client.user } }))
        return { id, turn: 0 };
      if ((await releaseAbandonedJobs(this.jobs)).length > 0 || tries === 0) continue;
      if (changes)
        throw new HttpError(409, `Run ${changes} is queued, or is being worked on. Try again once that has ended`);
      if (lane && !(await this.jobs.find(id)) && (await this.jobs.hasLane(lane)))
        throw new HttpError(
          409,
          'The pipeline is running, and never overlaps itself. Try again later, or add async=true',
        );
      await sleep(200, undefined, { signal: left });
    }
  }

  async #limited<T>(also: AbortSignal | undefined, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const stop = new AbortController();
    const { requestTimeout } = this.settings;
    const tooLong = `The request took longer than the limit of ${requestTimeout} (requestTimeout). Queue it with async=true`;
    const timer = setTimeout(
      () => stop.abort(new HttpError(504, tooLong)),
      Math.min(milliseconds(requestTimeout), 2 ** 31 - 1),
    );
    const abort = () => stop.abort(new HttpError(409, 'The request was called off'));
    if (also?.aborted) abort();
    also?.addEventListener('abort', abort);
    this.#stops.add(stop);
    try {
      return await work(stop.signal);
    } finally {
      clearTimeout(timer);
      also?.removeEventListener('abort', abort);
      this.#stops.delete(stop);
    }
  }
}
