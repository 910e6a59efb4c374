import type { Log } from '../automation/processes/log.js';
import type { JobStore } from '../automation/queue/jobs.js';
import type { ServerSettings } from '../config/schemas/server.js';
import type { History } from '../history/history.js';
import type { Authenticator } from './auth/authenticator.js';
import type { Dispatcher } from './dispatcher.js';
import type { Metrics } from './metrics.js';
import type { TempFolder } from './temp-folder.js';

/** The services that the routes share. */
export interface ServerContext {
  history: History;
  jobs: JobStore;
  dispatcher: Dispatcher;
  authenticator: Authenticator;
  tempFolder: TempFolder;
  metrics: Metrics;
  settings: ServerSettings;
  log: Log;
  /** Aborted when the server starts to shut down. */
  stopping: AbortSignal;
  /** Wakes the server's own worker. */
  onQueued(): void;
}
