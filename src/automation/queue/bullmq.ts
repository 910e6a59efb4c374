// Across machines, BullMQ hands each ready job to one worker that has room, through the state's own PostgreSQL.
import { createPostgresBackend, withBackend } from 'bullmq';
import type { Workspace } from '../../config/workspace.js';
import { LadingError, messageOf } from '../../core/errors.js';
import { closeClient, connectWith, openClient } from '../../targets/sql/dialects/postgres/client.js';
import { parseServerUrl } from '../../targets/sql/server-url.js';
import { errorFields, type Log } from '../processes/log.js';
import type { Delivery, Take } from './delivery.js';
import type { Ticket } from './jobs.js';

const SCHEMA = 'lading_queue';
const OFFER_AGAIN = 3000;

async function connectionOf({ state = '', folder }: Workspace) {
  // BullMQ opens its own connections, so a first one finds out whether they need TLS.
  const config = await connectWith(parseServerUrl(state), folder, async (config) => {
    await closeClient(await openClient(config));
    return config;
  });
  return { ...config, schema: SCHEMA, max: 1 };
}

export async function bullDelivery(
  workspace: Workspace,
  name: string,
  concurrency: number,
  take: Take,
  log: Log,
): Promise<Delivery> {
  const { Queue, Worker } = withBackend(createPostgresBackend);
  const connection = await connectionOf(workspace);
  const complain = (error: Error) => log.warn({ queue: name, ...errorFields(error) }, 'BullMQ met a fault');
  const queue = new Queue<Ticket>(name, { connection: { ...connection, migrate: true } }).on('error', complain);
  await queue.waitUntilReady().catch(async (error: unknown) => {
    await queue.close().catch(() => {});
    throw new LadingError(
      `Cannot open the queue: ${messageOf(error)}. Check that the user in "state" may make the schema ${SCHEMA}, on PostgreSQL 13 or newer`,
    );
  });
  // These timers matter only for a worker that dies between a message and its claim. From the claim on, the lease counts.
  const timers = { lockDuration: 10_000, stalledInterval: 2000, runRetryDelay: 2000 };
  const worker = new Worker<Ticket>(name, ({ data }) => take(data), { connection, concurrency, ...timers });
  worker.on('error', complain);

  let offered = new Map<string, number>();
  return {
    async offer(tickets) {
      // Each turn of a job is one message, however many workers offer it.
      const messages = tickets.map((data) => ({
        name: 'job',
        data,
        opts: { jobId: `job-${data.id}-${data.turn}`, removeOnComplete: true, removeOnFail: true },
      }));
      const now = performance.now();
      offered = new Map([...offered].filter(([, at]) => now - at < OFFER_AGAIN));
      const fresh = messages.filter(({ opts }) => !offered.has(opts.jobId));
      if (fresh.length > 0) await queue.addBulk(fresh);
      for (const { opts } of fresh) offered.set(opts.jobId, now);
    },
    close: async () => void (await Promise.allSettled([worker.close(), queue.close()])),
  };
}
