import type { Log } from '../automation/processes/log.js';
import type { JobStore } from '../automation/queue/jobs.js';
import type { ServerSettings } from '../config/schemas/server.js';
import type { History } from '../history/history.js';
import type { Access } from './access.js';
import type { Desk } from './desk.js';
import type { Metrics } from './metrics.js';
import type { Scratch } from './scratch.js';

/** What the routes work with. */
export interface Parts {
  history: History;
  jobs: JobStore;
  desk: Desk;
  access: Access;
  scratch: Scratch;
  metrics: Metrics;
  settings: ServerSettings;
  log: Log;
  /** Aborted when the server is told to stop. */
  stopping: AbortSignal;
  /** Wakes the server's own worker. */
  onQueued(): void;
}
