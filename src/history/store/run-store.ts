// The table of runs, in SQLite or PostgreSQL.

import { setTimeout as sleep } from 'node:timers/promises';
import { type Dialect, type Generated, Kysely, Migrator, SqliteDialect, sql } from 'kysely';
import { ConfigurationError, LadingError, messageOf, systemCodeOf, TransientError } from '../../core/errors.js';
import { serverKindOf } from '../../targets/sql/server-url.js';
import { migrations } from '../migrations/index.js';
import { isSameProcess, type Owner } from '../owner.js';
import type { RunRecord } from '../record.js';

/** The columns that are searched by. Everything else about a run is in `details`, as JSON. */
interface Tables {
  lading_runs: {
    seq: Generated<number>;
    id: string;
    status: string;
    started: string;
    target: string | null;
    parent: string | null;
    retry_of: string | null;
    sha256: string | null;
    query_sha256: string | null;
    /** These two are 1 or null, so that their indexes hold only the runs that have them. */
    is_rejects: number | null;
    has_failures: number | null;
    unsettled: number;
    kept: number;
    details: string;
  };
}

const PAGE_SIZE = 500;

/** A history can be long, so give a filter that an index serves. `target` alone is not one: it matches most runs. */
export interface RunFilter {
  id?: string;
  /** The start of an id. */
  prefix?: string;
  target?: string;
  /** The run that they are parts of, or `null` for those that are parts of none. */
  parent?: string | null;
  /** Running, or with a commit whose outcome is not recorded yet. */
  unsettled?: true;
  /** The import that they retry. */
  retryOf?: string;
  /** The hash of their file. */
  sha256?: string;
  /** The hash of their query. */
  querySha256?: string;
  /** Read a rejects file. */
  isRejects?: true;
  /** Have failed rows, and have not been purged. */
  hasFailures?: true;
  /** The id of an import. Finds that import, the later ones, and the retries of them all. */
  since?: string;
  /** Narrows the search to the runs whose record has one of these strings somewhere. */
  mentions?: string[];
  limit?: number;
}

export interface RunStore {
  /** The state's database, for the other tables in it. */
  readonly db: Kysely<Tables>;
  add(run: RunRecord): Promise<void>;
  /** Changes a run, with no other process in between, and gives it as it then is. */
  change(id: string, change: (run: RunRecord) => Partial<RunRecord>): Promise<RunRecord>;
  /** From now on, `change` refuses the run if it has been taken from this owner. So a worker that was given up on cannot commit. */
  fence(id: string, owner: Owner): void;
  remove(id: string): Promise<void>;
  /** Newest first. */
  find(filter: RunFilter): Promise<RunRecord[]>;
  /** Like `find`, for a search that may match many runs. It holds one page of them in memory. */
  each(filter: Omit<RunFilter, 'limit'>): AsyncGenerator<RunRecord>;
  /** One page of the runs that started before this time, have ended, and still have their files. Oldest first. */
  expired(before: string): Promise<RunRecord[]>;
  close(): Promise<void>;
}

function columnsOf(run: RunRecord) {
  const { run: id, status, started, target = null, parent = null, pending, purged, isStranded } = run;
  // The guards must also find a run whose commit is pending.
  const { sha256, isRejects, rows } = { ...run, ...pending?.outcome };
  return {
    id,
    status,
    started,
    target,
    parent,
    retry_of: run.retryOf ?? null,
    sha256: sha256 ?? null,
    is_rejects: isRejects ? 1 : null,
    has_failures: rows.failed > 0 && !purged ? 1 : null,
    query_sha256: run.querySha256 ?? null,
    unsettled: Number(status === 'running' || pending !== undefined || isStranded === true),
    kept: Number(!purged),
    details: JSON.stringify(run),
  };
}

class KyselyStore implements RunStore {
  readonly #fences = new Map<string, Owner>();

  constructor(
    readonly db: Kysely<Tables>,
    readonly isPostgres: boolean,
  ) {}

  fence(id: string, owner: Owner): void {
    this.#fences.set(id, owner);
  }

  async add(run: RunRecord): Promise<void> {
    await this.db.insertInto('lading_runs').values(columnsOf(run)).execute();
  }

  async change(id: string, change: (run: RunRecord) => Partial<RunRecord>): Promise<RunRecord> {
    for (;;) {
      const { details } = await this.db
        .selectFrom('lading_runs')
        .select('details')
        .where('id', '=', id)
        .executeTakeFirstOrThrow();
      const before: RunRecord = JSON.parse(details);
      const owner = this.#fences.get(id);
      if (owner && (before.owner.gone || !isSameProcess(before.owner, owner)))
        throw new LadingError(`Run ${id} was taken from this process, which had been out of touch for too long`);
      const after = { ...before, ...change(before) };
      const update = this.db
        .updateTable('lading_runs')
        .set(columnsOf(after))
        .where('id', '=', id)
        .where('details', '=', details);
      if ((await update.executeTakeFirst()).numUpdatedRows > 0n) return after;
    }
  }

  async remove(id: string): Promise<void> {
    await this.db.deleteFrom('lading_runs').where('id', '=', id).execute();
  }

  async find(filter: RunFilter): Promise<RunRecord[]> {
    const query = this.#matching(filter);
    const rows = await (filter.limit === undefined ? query : query.limit(filter.limit)).execute();
    return rows.map(({ details }) => JSON.parse(details));
  }

  async *each(filter: Omit<RunFilter, 'limit'>): AsyncGenerator<RunRecord> {
    const first = this.#matching(filter).limit(PAGE_SIZE);
    for (let page = first; ; ) {
      const rows = await page.execute();
      for (const { details } of rows) yield JSON.parse(details);
      const last = rows[PAGE_SIZE - 1];
      if (!last) return;
      page = first.where('seq', '<', last.seq);
    }
  }

  async expired(before: string): Promise<RunRecord[]> {
    const rows = await this.db
      .selectFrom('lading_runs')
      .select('details')
      .where('kept', '=', 1)
      .where('started', '<', before)
      .where('status', 'not in', ['running', 'queued'])
      .orderBy('started')
      .limit(PAGE_SIZE)
      .execute();
    return rows.map(({ details }) => JSON.parse(details));
  }

  #matching(filter: RunFilter) {
    const { id, prefix, target, parent, unsettled, retryOf, sha256, querySha256, since, mentions } = filter;
    // "+ 0" keeps the planner from walking all runs in order, in the hope of an early match for the prefix.
    const order = prefix === undefined ? sql`seq` : sql`seq + 0`;
    let query = this.db.selectFrom('lading_runs').select(['seq', 'details']).orderBy(order, 'desc');
    if (id !== undefined) query = query.where('id', '=', id);
    if (prefix !== undefined) {
      const bytewise = this.isPostgres ? sql`id COLLATE "C"` : sql`id`;
      // "~" sorts after every character of an id.
      query = query.where(bytewise, '>=', prefix).where(bytewise, '<', `${prefix}~`);
    }
    if (target !== undefined) query = query.where('target', '=', target);
    if (parent !== undefined) query = query.where('parent', parent === null ? 'is' : '=', parent);
    if (unsettled) query = query.where('unsettled', '=', 1);
    if (retryOf !== undefined) query = query.where('retry_of', '=', retryOf);
    if (sha256 !== undefined) query = query.where('sha256', '=', sha256);
    if (querySha256 !== undefined) query = query.where('query_sha256', '=', querySha256);
    if (filter.isRejects) query = query.where('is_rejects', '=', 1);
    if (filter.hasFailures) query = query.where('has_failures', '=', 1);
    if (since !== undefined) {
      const start = sql<number>`(SELECT seq FROM lading_runs WHERE id = ${since})`;
      const originSeq = sql`(SELECT origin.seq FROM lading_runs origin WHERE origin.id = lading_runs.retry_of)`;
      query = query.where('seq', '>=', start).where(sql<boolean>`(retry_of IS NULL OR ${originSeq} >= ${start})`);
    }
    if (mentions !== undefined) {
      const position = sql.raw(this.isPostgres ? 'strpos' : 'instr');
      query = query.where(({ or }) =>
        or(mentions.map((text) => sql<boolean>`${position}(details, ${JSON.stringify(text)}) > 0`)),
      );
    }
    return query;
  }

  close(): Promise<void> {
    return this.db.destroy();
  }
}

/** A database, and the statements around a migration that keep other processes out of it. */
export interface StoreBackend {
  dialect: Dialect;
  lock: string;
  unlock: string;
  /** The schema for the migrator's own tables. Without it, the migrator takes those of any schema for its own. */
  schemaOf?(db: Kysely<Tables>): Promise<string | undefined>;
}

async function sqliteBackend(file: string): Promise<StoreBackend> {
  const { default: Database } = await import('better-sqlite3');
  const database = new Database(file, { timeout: 30_000 });
  // Changing the journal mode does not wait for a lock, and several first runs may be at it together.
  for (let tries = 0; ; tries++) {
    try {
      database.pragma('journal_mode = WAL');
      break;
    } catch (error) {
      if (!systemCodeOf(error).startsWith('SQLITE_BUSY') || tries === 500) throw error;
      await sleep(20);
    }
  }
  database.pragma('synchronous = FULL');
  // A job that is done may have held a webhook's body.
  database.pragma('secure_delete = ON');
  return { dialect: new SqliteDialect({ database }), lock: 'BEGIN IMMEDIATE', unlock: 'COMMIT' };
}

/** The migrator takes a lock and reads the whole catalogue, which a worker cannot afford for each run. */
async function isMigrated(db: Kysely<Tables>, names: string[]): Promise<boolean> {
  try {
    const { rows } = await sql<{ name: string }>`SELECT name FROM lading_migrations`.execute(db);
    return rows.length === names.length && rows.every(({ name }) => names.includes(name));
  } catch (error) {
    // These say that the table is missing.
    if (['42P01', 'SQLITE_ERROR'].includes(systemCodeOf(error))) return false;
    throw error;
  }
}

/** A refused login or certificate, a missing database or right, or a file that is no database or is read-only. */
const PERMANENT_ERROR_CODES = /^(?:28...|3D000|42501|SQLITE_(?:NOTADB|CORRUPT|READONLY|PERM).*)$|CERT/;

/** `place` is a PostgreSQL URL, or the path of an SQLite file. */
export async function openStore(place: string, folder: string): Promise<RunStore> {
  const isPostgres = serverKindOf(place) === 'postgres';
  let db: Kysely<Tables> | undefined;
  try {
    const { dialect, lock, unlock, schemaOf } = isPostgres
      ? await (await import('./postgres.js')).postgresBackend(place, folder)
      : await sqliteBackend(place);
    db = new Kysely<Tables>({ dialect });
    const all = migrations(isPostgres);
    if (await isMigrated(db, Object.keys(all))) return new KyselyStore(db, isPostgres);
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
    if (/corrupted migrations/.test(messageOf(error)))
      throw new LadingError('The history was written by a newer Lading. Upgrade this one');
    if (error) throw error;
    await sql.raw(unlock).execute(db);
    return new KyselyStore(db, isPostgres);
  } catch (error) {
    await db?.destroy();
    if (error instanceof LadingError) throw error;
    throw new (PERMANENT_ERROR_CODES.test(systemCodeOf(error)) ? ConfigurationError : TransientError)(
      `Cannot open the history: ${messageOf(error)}. Check ${isPostgres ? '"state" in lading.yaml' : `${place}, and the disk's free space`}`,
    );
  }
}
