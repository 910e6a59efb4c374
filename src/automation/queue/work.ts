// `lading worker`, and the part of `lading serve` that is the same.

import { milliseconds } from '../../config/duration.js';
import { queueName } from '../../config/schemas/queue.js';
import { Workspace } from '../../config/workspace.js';
import { LadingError } from '../../core/errors.js';
import { History } from '../../history/history.js';
import type { RunSummary } from '../../history/record.js';
import { type Refused, toRefused } from '../../run/commands/with-history.js';
import { type Log, openLog } from '../processes/log.js';
import { Scheduler } from '../schedules/scheduler.js';
import { PIPELINES_QUEUE } from './jobs.js';
import { QueueWorker, type WorkerSettings } from './worker.js';

const MOST_LISTED = 1000;

export interface WorkOptions {
  /** The folder with `lading.yaml`. Default: the current one. */
  workspace?: string;
  /** The queues to work. Default: all. */
  queue?: string[];
  /** How many runs of each queue are done at once. Default: 1. */
  concurrency?: number;
  /** How long the work in hand has to finish after `signal`, before it is handed back. Default: `20s`. */
  grace?: string;
  /** Stops it. */
  signal?: AbortSignal;
}

export function workerSettingsOf({ queue, concurrency = 1, grace = '20s' }: WorkOptions, log: Log): WorkerSettings {
  const [issue] = queueName.array().optional().safeParse(queue).error?.issues ?? [];
  if (issue) throw new LadingError(`--queue ${issue.message}`);
  if (!Number.isInteger(concurrency) || concurrency < 1)
    throw new LadingError('--concurrency must be a whole number, 1 or more');
  if (!(milliseconds(grace) < 2 ** 31)) throw new LadingError('--grace must be a length of time, such as 30s or 10m');
  return { queues: queue, concurrency, grace: milliseconds(grace), log };
}

/**
 * Works queues until the signal, or with `drain` until they are empty, and gives the last runs that it ended. Unless it
 * drains, a worker of the pipelines' queue also keeps their schedules and change triggers. It does not reject.
 */
export async function work(
  options: WorkOptions & { drain?: boolean } = {},
): Promise<{ status: 'completed'; runs: RunSummary[]; errors: [] } | Refused> {
  const { signal = new AbortController().signal, drain = false, queue } = options;
  const runs: RunSummary[] = [];
  const onEnd = (run: RunSummary) => runs.push(run) > MOST_LISTED && runs.shift();
  let history: History | undefined;
  try {
    const log = openLog();
    const settings = { ...workerSettingsOf(options, log), onEnd };
    history = await History.open(await Workspace.open(options.workspace));
    const worker = new QueueWorker(history, settings);
    const schedules = !drain && (queue?.includes(PIPELINES_QUEUE) ?? true);
    if (!drain) log.info({ queues: queue ?? 'all' }, 'worker started');
    await Promise.all([
      worker.work(signal, drain),
      schedules && new Scheduler(history, log, () => worker.wake()).run(signal),
    ]);
    return { status: 'completed', runs, errors: [] };
  } catch (error) {
    return toRefused(error);
  } finally {
    await history?.close();
  }
}
