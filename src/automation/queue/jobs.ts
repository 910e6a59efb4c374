// The table of work that is waiting or in hand. It alone says who may run what; a job's row is deleted when it is done.
import { type Kysely, type RawBuilder, type Selectable, sql } from 'kysely';
import { systemCodeOf } from '../../core/errors.js';
import type { History } from '../../history/history.js';
import type { QueueTables } from '../../history/migrations/queue.js';
import { type Owner, thisProcess } from '../../history/owner.js';
import type { Progress } from '../../run/options.js';

/** A holder that has not renewed its lease for this long is taken for dead. */
export const LEASE = 30_000;
/** The queue of work that a server does while its client waits. No worker takes from it. */
export const DIRECT_QUEUE = '';
export const PIPELINES_QUEUE = 'pipelines';

/** The resource that contains all others. */
export const EVERY_TARGET = '*';
/** A worker that drains gives a job this many tries in all, and after them one try each time it starts. */
const DRAIN_TRIES = 3;

/** A table or a database that a job uses. Two jobs keep their order if either has an exclusive lock on what both use. */
export interface Lock {
  resource: string;
  exclusive: boolean;
}

export type Work = { user: string } & (
  | {
      kind: 'import';
      file: string;
      template?: string;
      isPatient?: boolean;
      share?: { whole: string; index: number; of: number };
    }
  | { kind: 'pipeline'; pipeline: string; input: string }
  | { kind: 'request' }
);

export interface NewJob {
  /** Its run's. */
  id: string;
  queue: string;
  /** The jobs of a lane are worked in order, and one at a time. */
  lane?: string;
  work: Work;
}

/** A job as it was at one moment. Each claim and release makes a new turn, and what is said of an earlier one is ignored. */
export interface Ticket {
  id: string;
  turn: number;
}

export interface Job extends NewJob, Ticket {
  /** How often it was lost or put off. */
  setbacks: number;
  /** How often it has waited for its target. That has no limit. */
  stalls: number;
  holder?: Owner;
  runner?: Owner;
  progress?: Progress;
  cancelledBy?: string;
}

const FREE = { holder: null, runner: null, progress: null };

const parsed = (json: string | null) => (json === null ? undefined : JSON.parse(json));

function jobOf(row: Selectable<QueueTables['lading_jobs']>): Job {
  const { id, queue, lane, turn, setbacks, stalls, cancelled_by } = row;
  const [work, holder, runner, progress] = [row.work, row.holder, row.runner, row.progress].map(parsed);
  const cancelledBy = cancelled_by ?? undefined;
  return { id, queue, lane: lane ?? undefined, turn, setbacks, stalls, work, holder, runner, progress, cancelledBy };
}

/** `wake` sets `due` to 0, and any try changes it. */
const HAS_DRAIN_TRY = sql<boolean>`(job.stalls < ${sql.lit(DRAIN_TRIES)} OR job.due = 0)`;

/** That `job` waits for no share, and for no earlier job that meets the condition for a lock or for its lane. */
function isUnblocked(byLock: RawBuilder<unknown>, byLane: RawBuilder<unknown> = sql`TRUE`): RawBuilder<boolean> {
  // Only the index on resources can serve this range and order. Given equalities, PostgreSQL scans all locks for each job.
  const conflict = (mode: RawBuilder<unknown>) => sql`(
    SELECT 1 FROM lading_job_locks earlier JOIN lading_jobs other ON other.seq = earlier.seq
    WHERE (earlier.resource, earlier.exclusive, earlier.seq) > (own.resource, ${mode}, 0)
      AND (earlier.resource, earlier.exclusive, earlier.seq) < (own.resource, ${mode}, own.seq) AND ${byLock}
    ORDER BY earlier.resource, earlier.exclusive, earlier.seq LIMIT 1
  ) IS NOT NULL`;
  return sql`NOT EXISTS (SELECT 1 FROM lading_jobs share WHERE share.whole = job.id)
    AND NOT EXISTS (SELECT 1 FROM lading_jobs other WHERE other.lane = job.lane AND other.seq < job.seq AND ${byLane})
    AND NOT EXISTS (
      SELECT 1 FROM lading_job_locks own
      WHERE own.seq = job.seq AND (${conflict(sql`1`)} OR (own.exclusive = 1 AND ${conflict(sql`0`)}))
    )`;
}

export const queueTablesOf = (history: History) => history.store.db as unknown as Kysely<QueueTables>;

export class JobStore {
  constructor(
    readonly history: History,
    readonly db = queueTablesOf(history),
  ) {}

  /** Machines' clocks differ, so leases go by the database's. */
  #now(later = 0) {
    return this.history.workspace.state
      ? sql<number>`extract(epoch from clock_timestamp()) * 1000 + ${sql.lit(later)}`
      : sql<number>`${Date.now() + later}`;
  }

  /** Gives false if there is a job with its id. A direct job is held from the start, so also if its lane is taken. */
  async add({ id, queue, lane, work }: NewJob, locks: Lock[] = []): Promise<boolean> {
    const held = queue === DIRECT_QUEUE ? { holder: JSON.stringify(thisProcess()), due: this.#now(LEASE) } : { due: 0 };
    const whole = work.kind === 'import' ? work.share?.whole : undefined;
    const insert = (db: Kysely<QueueTables>) =>
      db
        .insertInto('lading_jobs')
        .values({ id, queue, lane, whole, work: JSON.stringify(work), turn: 0, setbacks: 0, stalls: 0, ...held })
        .onConflict((conflict) => conflict.doNothing())
        .returning('seq')
        .executeTakeFirst();
    if (locks.length === 0) return (await insert(this.db)) !== undefined;
    const modes = new Map<string, number>();
    for (const { resource, exclusive } of locks) modes.set(resource, modes.get(resource) || Number(exclusive));
    return this.db.transaction().execute(async (transaction) => {
      const added = await insert(transaction);
      if (!added) return false;
      const rows = [...modes].map(([resource, exclusive]) => ({ seq: added.seq, resource, exclusive }));
      await transaction.insertInto('lading_job_locks').values(rows).execute();
      return true;
    });
  }

  async find(id: string): Promise<Job | undefined> {
    const row = await this.db.selectFrom('lading_jobs').selectAll().where('id', '=', id).executeTakeFirst();
    return row && jobOf(row);
  }

  async sharesOf(id: string): Promise<Job[]> {
    return (await this.db.selectFrom('lading_jobs').selectAll().where('whole', '=', id).execute()).map(jobOf);
  }

  async hasLane(lane: string): Promise<boolean> {
    return Boolean(
      await this.db.selectFrom('lading_jobs').select('id').where('lane', '=', lane).limit(1).executeTakeFirst(),
    );
  }

  async active(): Promise<(Job & { hasLapsed: boolean })[]> {
    const rows = await this.db
      .selectFrom('lading_jobs')
      .selectAll()
      .select(sql<number | boolean>`due < ${this.#now()}`.as('lapsed'))
      .where('holder', 'is not', null)
      .execute();
    return rows.map((row) => ({ ...jobOf(row), hasLapsed: Boolean(row.lapsed) }));
  }

  async countByQueue(): Promise<{ queue: string; waiting: number; running: number }[]> {
    const rows = await this.db
      .selectFrom('lading_jobs')
      .select(({ fn }) => ['queue', fn.countAll().as('jobs'), fn.count('holder').as('held')])
      .where('queue', '<>', DIRECT_QUEUE)
      .groupBy('queue')
      .orderBy('queue')
      .execute();
    return rows.map(({ queue, jobs, held }) => ({
      queue,
      waiting: Number(jobs) - Number(held),
      running: Number(held),
    }));
  }

  /**
   * The oldest jobs of a queue that can start now. `worked` are all the queues of the worker that asks. A job that waits
   * in any other queue holds nothing up, since that queue may have no worker.
   */
  ready(queue: string, limit: number, { worked = [queue], drain = false } = {}): Promise<Ticket[]> {
    return this.db
      .selectFrom('lading_jobs as job')
      .select(['id', 'turn'])
      .where('queue', '=', queue)
      .where('holder', 'is', null)
      .where('due', '<=', this.#now())
      .$if(drain, (query) => query.where(HAS_DRAIN_TRY))
      .where(isUnblocked(sql`(other.queue IN (${sql.join(worked)}) OR other.holder IS NOT NULL)`))
      .where(
        sql<boolean>`NOT EXISTS (SELECT 1 FROM lading_jobs other WHERE other.lane = job.lane AND other.holder IS NOT NULL)`,
      )
      .orderBy('seq')
      .limit(limit)
      .execute();
  }

  /** Gives nothing if another worker was first, to the job or to its lane. */
  async claim(ticket: Ticket): Promise<Job | undefined> {
    const row = await this.#update(ticket)
      .set({ holder: JSON.stringify(thisProcess()), turn: ticket.turn + 1, due: this.#now(LEASE) })
      .where('holder', 'is', null)
      .returningAll()
      .executeTakeFirst()
      .catch((error: unknown) => {
        if (!['23505', 'SQLITE_CONSTRAINT_UNIQUE'].includes(systemCodeOf(error))) throw error;
      });
    return row ? jobOf(row) : undefined;
  }

  /** Gives nothing if the job is no longer this holder's. */
  async renew(ticket: Ticket, runner?: Owner, progress?: Progress): Promise<Pick<Job, 'cancelledBy'> | undefined> {
    const row = await this.#update(ticket)
      .set({ due: this.#now(LEASE), runner: JSON.stringify(runner), progress: JSON.stringify(progress) })
      .returning('cancelled_by')
      .executeTakeFirst();
    return row && { cancelledBy: row.cancelled_by ?? undefined };
  }

  /** Puts a job back, in its old place. `after` makes that a setback, and is how long the job then waits. */
  async release(job: Job, after?: number): Promise<void> {
    const setbacks = job.setbacks + Number(after !== undefined);
    await this.#update(job)
      .set({ ...FREE, turn: job.turn + 1, setbacks, due: this.#now(after) })
      .execute();
  }

  /** Puts a job back for `after` milliseconds, to wait for its target. The jobs behind it wait with it. */
  async stall(job: Job, after: number, isLasting = false): Promise<void> {
    // Nobody fixes a lasting fault within seconds, so a worker that drains does not stay for another try.
    const stalls = Math.max(job.stalls + 1, isLasting ? DRAIN_TRIES : 0);
    await this.#update(job)
      .set({ ...FREE, turn: job.turn + 1, stalls, due: this.#now(after) })
      .execute();
  }

  /** Ends the pause of each stalled job. */
  async wake(): Promise<void> {
    await this.db
      .updateTable('lading_jobs')
      .set({ due: 0 })
      .where('stalls', '>', 0)
      .where('holder', 'is', null)
      .execute();
  }

  /** Whether a worker that drains these queues has a job to wait for: one with a try left, and behind no other. */
  async isMoving(queues: string[]): Promise<boolean> {
    if (queues.length === 0) return false;
    return Boolean(
      await this.db
        .selectFrom('lading_jobs as job')
        .select('id')
        .where('queue', 'in', queues)
        .where(HAS_DRAIN_TRY)
        .where(isUnblocked(sql`other.queue IN (${sql.join(queues)})`, sql`other.queue <> ${DIRECT_QUEUE}`))
        .limit(1)
        .executeTakeFirst(),
    );
  }

  /** Gives false if the job has had another turn since. */
  async remove({ id, turn }: Ticket): Promise<boolean> {
    const removal = this.db.deleteFrom('lading_jobs').where('id', '=', id).where('turn', '=', turn);
    return (await removal.executeTakeFirst()).numDeletedRows > 0n;
  }

  async markCancelled(id: string, user: string): Promise<void> {
    await this.db
      .updateTable('lading_jobs')
      .set({ cancelled_by: user })
      .where(({ or, eb }) => or([eb('id', '=', id), eb('whole', '=', id)]))
      .execute();
  }

  #update({ id, turn }: Ticket) {
    return this.db.updateTable('lading_jobs').where('id', '=', id).where('turn', '=', turn);
  }
}
