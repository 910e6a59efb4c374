import { backoffAfter, type Consumer, type QueueEngine } from './engine.js';
import type { ClaimedJob, Ticket } from './jobs.js';

/** The engine for one machine. A job's own row is its lock, and holds the time of its next attempt. */
export class LocalEngine implements QueueEngine {
  readonly #active = new Map<string, Promise<void>>();

  constructor(private readonly consumer: Consumer) {}

  get activeCount(): number {
    return this.#active.size;
  }

  async poll(): Promise<void> {
    const { concurrency, findReady, onError } = this.consumer;
    for (const ticket of await findReady(concurrency - this.#active.size)) {
      if (this.#active.has(ticket.id)) continue;
      const processing = this.#process(ticket).catch(onError);
      this.#active.set(
        ticket.id,
        processing.finally(() => this.#active.delete(ticket.id)),
      );
    }
  }

  recover(job: ClaimedJob): Promise<void> {
    return this.consumer.revoke(job);
  }

  async close(): Promise<void> {
    await Promise.all(this.#active.values());
  }

  async #process(ticket: Ticket): Promise<void> {
    const { jobs, attempt } = this.consumer;
    const claimed = await jobs.claim(ticket);
    const retry = claimed && (await attempt(claimed));
    if (!retry) return;
    const { job, when } = retry;
    await jobs.release(job, when === 'after backoff' ? backoffAfter(job.waits + job.failures) : 0);
  }
}
