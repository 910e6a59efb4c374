// The engine for several machines: BullMQ, in the PostgreSQL database of `state`. Each job that may start is added to
// BullMQ once, as a message with the job's id. BullMQ then delivers it, locks it, notices if it stalls, and retries it.
import { createPostgresBackend, type Job as Message, WaitingError, withBackend } from 'bullmq';
import type { Workspace } from '../../config/workspace.js';
import { LadingError, messageOf } from '../../core/errors.js';
import { isAlive } from '../../history/owner.js';
import { closeClient, connectWith, openClient } from '../../targets/sql/dialects/postgres/client.js';
import { parseServerUrl } from '../../targets/sql/server-url.js';
import { hasLiveRunner } from './abandoned.js';
import { backoffAfter, type Consumer, type QueueEngine, type Retry } from './engine.js';
import { LEASE_DURATION } from './jobs.js';

const SCHEMA = 'lading_queue';
/** Earlier versions left messages with another name. Those are dropped, and their jobs are added again. */
const MESSAGE_NAME = 'run';
/** How many ready jobs one poll adds, at least. */
const BATCH = 20;
/** BullMQ ignores a message that it already has. This only saves sending it at every poll. */
const RESEND_AFTER = 3000;
/** BullMQ never gives a job up. The job's attempt does, since it has to record the reason in the history. */
const UNLIMITED = 2 ** 31 - 1;

const MESSAGE_OPTIONS = {
  attempts: UNLIMITED,
  backoff: { type: 'custom' },
  stackTraceLimit: 0,
  removeOnComplete: true,
  removeOnFail: true,
};

const WORKER_OPTIONS = {
  lockDuration: LEASE_DURATION,
  // Frequent renewal makes the lock outlast the time after which a worker that is cut off stops its own runner.
  lockRenewTime: 4000,
  stalledInterval: 2000,
  maxStalledCount: UNLIMITED,
  runRetryDelay: 2000,
  settings: { backoffStrategy: backoffAfter },
};

/** BullMQ refuses an id that is a number, which a run's id can be. */
const messageIdOf = (id: string) => `run-${id}`;

async function connectionOf({ state = '', folder }: Workspace) {
  // BullMQ opens its own connections, so a first one finds out whether they need TLS.
  const config = await connectWith(parseServerUrl(state), folder, async (config) => {
    await closeClient(await openClient(config));
    return config;
  });
  return { ...config, schema: SCHEMA, max: 1 };
}

/** Call it with BullMQ's lock on the job's message. */
async function attemptJob(consumer: Consumer, id: string, token?: string): Promise<Retry['when'] | undefined> {
  const { jobs, queue } = consumer;
  let job = await jobs.find(id);
  if (job?.queue !== queue) return undefined;
  if (job.holder) {
    // BullMQ delivers a claimed job only after its holder has lost the lock.
    if (hasLiveRunner(job)) return 'after backoff';
    await consumer.revoke(job);
    job = await jobs.find(id);
  }
  // A run that goes before this one may have started since the message was added. A later poll then adds it again.
  const claimed = job && (await consumer.isReady(id)) && (await jobs.claim(job, token));
  const retry = claimed && (await consumer.attempt(claimed));
  if (!retry) return undefined;
  await jobs.release(retry.job);
  return retry.when;
}

export async function openBullMqEngine(consumer: Consumer): Promise<QueueEngine> {
  const { Queue, Worker } = withBackend(createPostgresBackend);
  const { queue: name, concurrency, jobs, onError } = consumer;
  const connection = await connectionOf(jobs.history.workspace);
  const queue = new Queue<{ id: string }>(name, { connection: { ...connection, migrate: true } }).on('error', onError);
  try {
    await queue.waitUntilReady();
    // A worker that starts tries the waiting runs at once.
    await queue.promoteJobs();
  } catch (error) {
    await queue.close().catch(onError);
    throw new LadingError(
      'queue_unavailable',
      `Cannot open the queue: ${messageOf(error)}. Check that the user in "state" may make the schema ${SCHEMA}, on PostgreSQL 13 or newer`,
    );
  }

  let activeCount = 0;
  let isClosing = false;
  const sentAt = new Map<string, number>();

  async function processMessage(message: Message<{ id: string }>, token?: string): Promise<void> {
    if (message.name !== MESSAGE_NAME) return;
    activeCount++;
    const when = await (isClosing ? Promise.resolve('now') : attemptJob(consumer, message.data.id, token))
      .catch((error: unknown) => {
        onError(error);
        return 'after backoff';
      })
      .finally(() => activeCount--);
    if (when === 'after backoff') throw new Error('The attempt did not finish the run');
    if (when !== 'now') return;
    await message.moveToWait(token);
    throw new WaitingError();
  }

  const worker = new Worker(name, processMessage, { connection, concurrency, ...WORKER_OPTIONS });
  worker.on('error', onError).on('completed', ({ data }) => sentAt.delete(data.id));

  return {
    get activeCount() {
      return activeCount;
    },

    async poll() {
      // Jobs in their backoff count as ready here, and must not crowd out the others.
      const ready = await consumer.findReady(Math.max(BATCH, concurrency) + (await queue.getDelayedCount()));
      const now = performance.now();
      for (const [id, time] of sentAt) if (now - time > RESEND_AFTER) sentAt.delete(id);
      const ids = ready.map(({ id }) => id).filter((id) => !sentAt.has(id));
      if (ids.length === 0) return;
      for (const id of ids) sentAt.set(id, now);
      await queue.addBulk(
        ids.map((id) => ({ name: MESSAGE_NAME, data: { id }, opts: { ...MESSAGE_OPTIONS, jobId: messageIdOf(id) } })),
      );
    },

    async recover(job) {
      const { token } = job.holder;
      const message = token && (await queue.getJob(messageIdOf(job.id)));
      // BullMQ cannot recover a job that it has no lock for, such as one that an earlier version claimed.
      if (!message) return consumer.revoke(job);
      // A holder that died on this machine is known to be dead, so its lock need not expire first.
      if (isAlive(job.holder)) return;
      await message.moveToWait(token).catch((error: { code?: unknown }) => {
        // BullMQ's own errors have numbers. Here they mean that the lock has already been released.
        if (typeof error.code !== 'number') throw error;
      });
    },

    async close() {
      isClosing = true;
      await Promise.allSettled([worker.close(), queue.close()]);
    },
  };
}
