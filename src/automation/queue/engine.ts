// An engine delivers the jobs of one queue to one worker each, recovers those of dead workers, and times the retries.
// Which jobs may start is not its decision: see `JobStore.ready`.
import type { ClaimedJob, Job, JobStore, Ticket } from './jobs.js';

const FIRST_BACKOFF = 2000;
const MAX_BACKOFF = 5 * 60_000;

/** Milliseconds to wait after this many unsuccessful attempts. */
export const backoffAfter = (attempts: number) => Math.min(FIRST_BACKOFF * 2 ** (attempts - 1), MAX_BACKOFF);

/** A job that needs another attempt. */
export interface Retry {
  /** With its counts of failures and waits brought up to date. */
  job: Job;
  when: 'now' | 'after backoff' | 'when ready';
}

/** What a worker gives to the engine of one of its queues. */
export interface Consumer {
  queue: string;
  concurrency: number;
  jobs: JobStore;
  /** Whether the order of runs lets this job start now. */
  isReady(id: string): Promise<boolean>;
  /** The oldest jobs that may start now. */
  findReady(limit: number): Promise<Ticket[]>;
  /** Makes one attempt at a claimed job. Gives nothing if the job is finished. */
  attempt(job: Job): Promise<Retry | undefined>;
  /** Takes a job away from a worker that is gone. */
  revoke(job: Job): Promise<void>;
  onError(error: unknown): void;
}

export interface QueueEngine {
  /** How many jobs this worker is processing. */
  readonly activeCount: number;
  /** Takes on the jobs that have become ready. */
  poll(): Promise<void>;
  /** Called for a job whose worker is dead, or has sent no heartbeat for too long. */
  recover(job: ClaimedJob): Promise<void>;
  /** Starts no more jobs, and waits for the active ones. */
  close(): Promise<void>;
}
