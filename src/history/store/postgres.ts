// The state's connection to PostgreSQL. It keeps nothing in the session, so it works through a pooler.
import { PostgresAdapter, PostgresDialect, type PostgresPool, type PostgresPoolClient, sql } from 'kysely';
import pg from 'pg';
import { LadingError } from '../../core/errors.js';
import {
  checkSchemas,
  connectWith,
  searchPathSetting,
  setupError,
} from '../../targets/sql/dialects/postgres/client.js';
import { optionsPathOf, searchPathOf } from '../../targets/sql/dialects/postgres/search-path.js';
import { parseServerUrl } from '../../targets/sql/server-url.js';
import type { StoreBackend } from './open.js';

async function openPool(config: pg.ClientConfig): Promise<pg.Pool> {
  // One connection, so that the statements of a migration all run in the transaction that holds its lock.
  const pool = new pg.Pool({ ...config, max: 1, idleTimeoutMillis: 0 });
  pool.on('error', () => {});
  // A lost connection fails its statement. Without a listener, the event would crash the process.
  pool.on('connect', (client) => client.on('error', () => {}));
  (await pool.connect()).release();
  return pool;
}

/** Runs each statement in a transaction that has this search path. */
function withSearchPath(pool: pg.Pool, schemas: string[]): PostgresPool {
  const setPath = `SET LOCAL ${searchPathSetting(schemas)}`;
  const connect = async () => {
    const client = await pool.connect();
    const query = async (text: string, values: unknown[]) => {
      if (client.getTransactionStatus() !== 'I') return client.query(text, values);
      if (/^(?:begin|start transaction)\b/i.test(text)) return client.query(`${text}; ${setPath}`);
      try {
        await client.query(`BEGIN; ${setPath}`);
        return await client.query(text, values);
      } finally {
        // After an error, this rolls back.
        await client.query('COMMIT');
      }
    };
    // Kysely's type also has a form for cursors, which the state does not use.
    return { query, release: (discard?: boolean) => client.release(discard) } as unknown as PostgresPoolClient;
  };
  return { connect, end: () => pool.end() };
}

/** Version 0.1 read a schema only from `options`. A history that it created in the default schema stays in use. */
async function isInDefaultSchema(client: pg.ClientBase, schemas: string[]): Promise<boolean> {
  const { rowCount } = await client.query(
    `SELECT WHERE to_regclass('lading_runs') IS NOT NULL
       AND NOT EXISTS (SELECT FROM pg_tables WHERE tablename = 'lading_runs' AND schemaname = ANY ($1))`,
    [schemas],
  );
  return rowCount === 1;
}

async function statePool(address: string, folder: string): Promise<PostgresPool> {
  const url = parseServerUrl(address);
  const schemas = searchPathOf(url);
  const pool = await connectWith(url, folder, openPool);
  if (!schemas) return pool;
  const client = await pool.connect();
  try {
    try {
      if (!optionsPathOf(url) && (await isInDefaultSchema(client, schemas))) return pool;
      await checkSchemas(client, schemas);
    } finally {
      client.release();
    }
  } catch (error) {
    await pool.end();
    throw setupError(url, error);
  }
  return withSearchPath(pool, schemas);
}

/**
 * Kysely's migration lock is a session lock, which a pooler would never release. The backend's own lock replaces it.
 */
class UnlockedAdapter extends PostgresAdapter {
  override async acquireMigrationLock(): Promise<void> {}
  override async releaseMigrationLock(): Promise<void> {}
}

class StateDialect extends PostgresDialect {
  override createAdapter(): PostgresAdapter {
    return new UnlockedAdapter();
  }
}

export async function postgresBackend(address: string, folder: string): Promise<StoreBackend> {
  const pool = await statePool(address, folder).catch((error: unknown) => {
    if (!(error instanceof LadingError)) throw error;
    throw new LadingError(
      error.issues.map((each) => ({
        ...each,
        message: `Cannot open the history, which "state" in lading.yaml names. ${each.message}`,
      })),
    );
  });
  return {
    dialect: new StateDialect({ pool }),
    lock: "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(hashtextextended('lading state', 0))",
    unlock: 'COMMIT',
    async schemaOf(db) {
      const { rows } = await sql<{ name: string | null }>`SELECT COALESCE(
        (SELECT nspname FROM pg_namespace n JOIN pg_class c ON n.oid = relnamespace WHERE c.oid = to_regclass('lading_migrations')),
        current_schema()) AS name`.execute(db);
      return rows[0]?.name ?? undefined;
    },
  };
}
