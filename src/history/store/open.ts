import { type Dialect, Kysely, Migrator, sql } from 'kysely';
import { isPostgresUrl } from '../../config/postgres-url.js';
import { ConfigurationError, LadingError, messageOf, systemCodeOf, TransientError } from '../../core/errors.js';
import { migrations } from '../migrations/index.js';

import { RunStore, type Tables } from './run-store.js';
import { sqliteBackend } from './sqlite.js';

/** A database for the state. `lock` and `unlock` keep other processes out during a migration. */
export interface StoreBackend {
  dialect: Dialect;
  lock: string;
  unlock: string;
  /** The schema for the migrator's own tables. Without it, the migrator would use such tables from any schema. */
  schemaOf?(db: Kysely<Tables>): Promise<string | undefined>;
}

async function appliedMigrations(db: Kysely<Tables>): Promise<string[]> {
  try {
    const { rows } = await sql<{ name: string }>`SELECT name FROM lading_migrations`.execute(db);
    return rows.map(({ name }) => name);
  } catch (error) {
    // These codes mean that the table is missing.
    if (['42P01', 'SQLITE_ERROR'].includes(systemCodeOf(error))) return [];
    throw error;
  }
}

/** A refused login or certificate, a missing database or right, or a file that is no database or is read-only. */
const PERMANENT_ERROR_CODES = /^(?:28...|3D000|42501|SQLITE_(?:NOTADB|CORRUPT|READONLY|PERM).*)$|CERT/;

/** `location` is a PostgreSQL URL, or the path of an SQLite file. */
export async function openStore(location: string, folder: string): Promise<RunStore> {
  const isPostgres = isPostgresUrl(location);
  let db: Kysely<Tables> | undefined;
  try {
    const { dialect, lock, unlock, schemaOf } = isPostgres
      ? await (await import('./postgres.js')).postgresBackend(location, folder)
      : await sqliteBackend(location);
    db = new Kysely<Tables>({ dialect });
    const all = migrations(isPostgres);
    const applied = await appliedMigrations(db);
    if (applied.some((name) => !(name in all)))
      throw new LadingError('history_too_new', 'The history was written by a newer Lading. Upgrade this one');
    // The migrator takes a lock and reads the whole catalogue, which is too slow to do for each run of a worker.
    if (applied.length === Object.keys(all).length) return new RunStore(db, isPostgres);
    const provider = { getMigrations: async () => all };
    const migrator = new Migrator({
      db,
      provider,
      // The lock has begun the transaction.
      disableTransactions: true,
      migrationTableSchema: await schemaOf?.(db),
      migrationTableName: 'lading_migrations',
      migrationLockTableName: 'lading_migrations_lock',
    });
    await sql.raw(lock).execute(db);
    const { error } = await migrator.migrateToLatest();

    if (error) throw error;
    await sql.raw(unlock).execute(db);
    return new RunStore(db, isPostgres);
  } catch (error) {
    await db?.destroy();
    if (error instanceof LadingError) throw error;
    throw new (PERMANENT_ERROR_CODES.test(systemCodeOf(error)) ? ConfigurationError : TransientError)(
      'history_unavailable',
      `Cannot open the history: ${messageOf(error)}. Check ${isPostgres ? '"state" in lading.yaml' : `${location}, and the disk's free space`}`,
    );
  }
}
