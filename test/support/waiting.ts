import { type Trial, until } from './trial.js';

/** Waits until a statement is held up by the application's lock. */
export function blocked(t: Trial): Promise<void> {
  const waiting = {
    postgres: "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'",
    mysql:
      "SELECT 1 FROM information_schema.processlist WHERE db = database() AND time_ms > 300 AND (info LIKE '%lading\\_%' OR info LIKE 'LOAD DATA%') AND id <> connection_id()",
  }[t.kind as 'postgres' | 'mysql'];
  return until(async () => (await t.rows(waiting)).length > 0);
}
