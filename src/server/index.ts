// What the library has of the server. Its modules are heavy, and load on first use.
import type { WorkOptions } from '../automation/queue/work.js';
import type { ServeOptions } from './serve.js';

export { createToken, listTokens, type NewToken, type Role, revokeToken, type TokenSummary } from './auth/tokens.js';
export type { ConnectionSummary } from './connections.js';
export type { ServeOptions, WorkOptions };

/** Takes a run out of its queue, or stops it, and gives it as it then stands. It does not reject. */
export const cancelRun = async (id: string, options?: { workspace?: string }) =>
  (await import('../automation/queue/cancel.js')).cancelRun(id, options);

/** Serves the API until the signal. It does not reject. */
export const serve = async (options?: ServeOptions) => (await import('./serve.js')).serve(options);

/** Works queues until the signal, or with `drain` until they are empty. It does not reject. */
export const work = async (options?: WorkOptions & { drain?: boolean }) =>
  (await import('../automation/queue/work.js')).work(options);
