// The library's exports for the server. These modules are slow to load, so they load on first use.
import type { WorkOptions } from '../automation/queue/work.js';
import type { ServeOptions } from './serve.js';

export { createToken, listTokens, type NewToken, type Role, revokeToken, type TokenSummary } from './auth/tokens.js';
export type { ConnectionSummary } from './connections.js';
export type { ServeOptions, WorkOptions };

/** Removes a run from its queue, or stops it, and returns its summary. It never throws. */
export const cancelRun = async (id: string, options?: { workspace?: string }) =>
  (await import('../automation/queue/cancel.js')).cancelRun(id, options);

/** Serves the API until the signal is aborted. It never throws. */
export const serve = async (options?: ServeOptions) => (await import('./serve.js')).serve(options);

/** Runs queued jobs until the signal is aborted, or with `drain` until the queues are empty. It never throws. */
export const work = async (options?: WorkOptions & { drain?: boolean }) =>
  (await import('../automation/queue/work.js')).work(options);
