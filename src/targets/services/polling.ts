import { type Client, ServiceError } from './client.js';
import { clock } from './clock.js';

const LONGEST_PAUSE = 30_000;
const MOST_HOURS = 12;

interface Watch<Job, Outcome> {
  /** Milliseconds. Each later wait is half as long again. */
  firstWait: number;
  ask(): Promise<Job>;
  isRunning(job: Job): boolean;
  collect(job: Job): Promise<Outcome>;
}

/** Waits for a job that the service has taken. Whatever goes wrong now, the job goes on, and may save its records. */
export async function awaitJob<Job, Outcome>(client: Client, watch: Watch<Job, Outcome>): Promise<Outcome> {
  const deadline = clock.now() + MOST_HOURS * 3_600_000;
  try {
    for (let pause = watch.firstWait; clock.now() < deadline; pause = Math.min(pause * 1.5, LONGEST_PAUSE)) {
      await client.wait(pause);
      const job = await watch.ask();
      if (!watch.isRunning(job)) return await watch.collect(job);
    }
    throw client.error({ kind: 'unsure', reason: `its job has not ended after ${MOST_HOURS} hours` });
  } catch (error) {
    if (error instanceof ServiceError) error.unsure = true;
    throw error;
  }
}
