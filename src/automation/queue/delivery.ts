import type { Ticket } from './jobs.js';

/** Claims a job and works it, unless another worker has it. It does not reject. */
export type Take = (ticket: Ticket) => Promise<void>;

/** How the ready jobs of one queue reach a worker that has room. To offer a job twice is harmless. */
export interface Delivery {
  offer(tickets: Ticket[]): Promise<void>;
  /** Takes no more, and waits for what it has taken. */
  close(): Promise<void>;
}

/** On one machine, each worker takes what it sees. */
export function embeddedDelivery(concurrency: number, take: Take): Delivery {
  const taken = new Map<string, Promise<void>>();
  return {
    async offer(tickets) {
      for (const ticket of tickets) {
        if (taken.size >= concurrency || taken.has(ticket.id)) continue;
        taken.set(
          ticket.id,
          take(ticket).finally(() => taken.delete(ticket.id)),
        );
      }
    },
    close: async () => void (await Promise.all(taken.values())),
  };
}
