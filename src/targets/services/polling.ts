import { type Client, ServiceError } from './client.js';
import { clock } from './clock.js';

const MAX_POLL_INTERVAL_MS = 30_000;
const MAX_HOURS = 12;

interface PollOptions<Job, Results> {
  /** Each later wait is 50% longer. */
  firstWaitMs: number;
  fetchStatus(): Promise<Job>;
  isRunning(job: Job): boolean;
  collect(job: Job): Promise<Results>;
}

/**
 * Polls a job until it ends. After any error here the outcome is unknown, because the job goes on and may save its
 * records.
 */
export async function awaitJob<Job, Results>(client: Client, options: PollOptions<Job, Results>): Promise<Results> {
  const deadline = clock.now() + MAX_HOURS * 3_600_000;
  try {
    for (
      let interval = options.firstWaitMs;
      clock.now() < deadline;
      interval = Math.min(interval * 1.5, MAX_POLL_INTERVAL_MS)
    ) {
      await client.wait(interval);
      const job = await options.fetchStatus();
      if (!options.isRunning(job)) return await options.collect(job);
    }
    throw client.error({ kind: 'unknownOutcome', reason: `its job has not ended after ${MAX_HOURS} hours` });
  } catch (error) {
    if (error instanceof ServiceError) error.outcomeUnknown = true;
    throw error;
  }
}
