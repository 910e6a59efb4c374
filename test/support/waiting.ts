import { type Trial, until } from './trial.js';

/** Waits until a run is held up by the application's lock: it waits for that, pauses between tries, or watches the writers. */
export function blocked(t: Trial): Promise<void> {
  const waiting = {
    postgres: `SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()
      AND (wait_event_type = 'Lock' OR wait_event = 'PgSleep' OR query LIKE '%pg_blocking_pids%')`,
    mysql:
      "SELECT 1 FROM information_schema.processlist WHERE db = database() AND time_ms > 300 AND (info LIKE '%lading\\_%' OR info LIKE '%FOR UPDATE') AND id <> connection_id()",
  }[t.kind as 'postgres' | 'mysql'];
  return until(async () => (await t.rows(waiting)).length > 0);
}
