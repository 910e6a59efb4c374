import { setTimeout as sleep } from 'node:timers/promises';
import { COMMITS, LadingTable } from './lading-tables.js';
import type { Column } from './schema.js';
import { type SqlReply, type SqlRequest, select, TransactionLost } from './session.js';
import type { SqlTarget } from './target.js';

/** How many milliseconds a dead client's transaction may take to end. */
const TRANSACTION_END_TIMEOUT = 30_000;
/** How many milliseconds to spend on deleting a row that is no longer needed. */
const CLEAR_TIMEOUT = 3000;

/**
 * The contents of a mark. Only the row proves a commit: after a crash or a failover, PostgreSQL can reuse a transaction
 * id. The id can still prove that there was no commit.
 */
interface Mark {
  /** The id of the row in `lading_commits`, if the user may write one. */
  row?: string;
  /** The schema of that table. Whoever reads the mark may have another search path. */
  schema?: string;
  /** A lock that the transaction holds until it ends, where a read cannot wait for an uncommitted row. */
  lock?: string;
  xid?: string;
}

/** Writes a mark inside a transaction, from which the history learns after a crash whether it was committed. */
export class CommitMarks {
  #commits: LadingTable | undefined;
  /** The ids that this connection's row may have: the last that was written, and the one before. */
  #rowIds: string[] = [];
  /** The mark's id before any `advance`. It is also the name of the mark's lock. */
  #firstId = '';
  #advances = 0;

  constructor(readonly target: SqlTarget) {}

  /**
   * Creates the table early where CREATE TABLE commits. Elsewhere `write` creates it just before the commit, because a
   * trigger could roll it back, and other first runs would wait for it.
   */
  async prepare(): Promise<void> {
    if (!this.#commits && !this.target.session.dialect.capabilities.transactionalDdl) await this.#ensureTable();
  }

  async #ensureTable(): Promise<void> {
    await this.#tryIfAllowed(async () => {
      this.#commits = await LadingTable.of(COMMITS, undefined, this.target);
      await this.#commits.ensure();
    });
  }

  /**
   * A user who may not create or write the table can still import. A crash at the commit is then reported as unknown.
   */
  async #tryIfAllowed(work: () => Promise<unknown>): Promise<boolean> {
    try {
      await work();
      return true;
    } catch (error) {
      if (error instanceof TransactionLost || this.target.session.faultOf(error)) throw error;
      return false;
    }
  }

  /** With `willAdvance`, the row is written only if the user may also update it. */
  async write(id: string, willAdvance = false): Promise<string | undefined> {
    const { session } = this.target;
    if (!this.#commits) await this.#ensureTable();
    const commits = this.#commits;
    const hasRow =
      commits?.exists &&
      (await this.#tryIfAllowed(() =>
        session.withSavepoint(async () => {
          const [table, value] = [commits.table.sql, this.#literal(commits, id)];
          await session.run(`INSERT INTO ${table} (id) VALUES (${value})`);
          if (willAdvance) await session.run(`UPDATE ${table} SET id = ${value} WHERE id = ${value}`);
        }),
      ));
    this.#firstId = id;
    if (hasRow) this.#rowIds = [id];
    if (!session.transactionStatus) return hasRow ? id : undefined;
    const [[xid] = []] = await select(session, `SELECT ${session.transactionStatus.hold(id)}`);
    const proof = hasRow ? { row: id, schema: commits.table.schema } : { xid: xid ?? undefined };
    return this.#encode({ ...proof, lock: id });
  }

  /**
   * Builds the statement that turns a committed mark into the next, so that a run of many transactions keeps one row.
   * `markOf` returns undefined if that row was deleted.
   */
  advance(from: string): { request: SqlRequest; markOf(reply: SqlReply): string | undefined } {
    const mark = this.#decode(from);
    const id = `${this.#firstId} ${++this.#advances}`;
    const hold = this.target.session.transactionStatus?.hold(this.#firstId);
    if (mark.row === undefined) {
      const markOf = ({ rows }: SqlReply) => this.#encode({ ...mark, xid: rows[0]?.[0] ?? undefined });
      return { request: [`SELECT ${hold}`, true], markOf };
    }
    const commits = this.#commits as LadingTable;
    const update = `UPDATE ${commits.table.sql} SET id = ${this.#literal(commits, id)} WHERE id = ${this.#literal(commits, mark.row)}`;
    this.#rowIds = [mark.row, id];
    return {
      request: hold ? [`${update} RETURNING ${hold}`, true] : [update],
      markOf: ({ count }) => (count > 0 ? this.#encode({ ...mark, row: id }) : undefined),
    };
  }

  /** Deletes this connection's row, in a transaction of its own. A row that stays does no harm, so this never fails. */
  async clear(): Promise<void> {
    const commits = this.#commits;
    if (!commits || this.#rowIds.length === 0) return;
    const { session } = this.target;
    const ids = this.#rowIds.splice(0).map((id) => this.#literal(commits, id));
    // On SQLite, the next writer may hold the database for a long time.
    const timer = setTimeout(() => session.interrupt().catch(() => {}), CLEAR_TIMEOUT);
    try {
      await session.run(session.transaction.begin);
      await session.run(`DELETE FROM ${commits.table.sql} WHERE id IN (${ids})`);
      await session.transaction.end('COMMIT');
    } catch {
      // The connection is closed next, which rolls back.
    } finally {
      clearTimeout(timer);
    }
  }

  async wasCommitted(text: string): Promise<boolean | undefined> {
    const { session } = this.target;
    const { transactionStatus, dialect } = session;
    const { row, schema, lock, xid } = this.#decode(text);
    if (transactionStatus) {
      // A standby may not have received the commit yet.
      if (await transactionStatus.isStandby()) return undefined;
      const statusOf = async () => (xid === undefined ? undefined : transactionStatus.status(xid));
      const hasEnded = async () => (lock ? transactionStatus.isFree(lock) : (await statusOf()) !== 'in progress');
      for (const deadline = Date.now() + TRANSACTION_END_TIMEOUT; !(await hasEnded()); await sleep(100))
        if (Date.now() > deadline) return undefined;
      if (row === undefined) {
        // The marked transaction has ended, so one that is in progress with its id is a different transaction.
        const status = await statusOf();
        return status === 'committed' || status === undefined ? undefined : false;
      }
    }
    const commits = await LadingTable.of(COMMITS, schema, this.target);
    if (!commits.exists) return dialect.capabilities.transactionalDdl ? false : undefined;
    // A locking read waits for the transaction that inserted the row, if that has not ended yet.
    const wait = transactionStatus ? '' : dialect.lockClause;
    const sql = `SELECT 1 FROM ${commits.table.sql} t WHERE id = ${this.#literal(commits, row ?? text)} ${wait}`;
    return (await select(session, sql)).length > 0;
  }

  #encode(mark: Mark): string | undefined {
    return this.target.session.transactionStatus ? JSON.stringify(mark) : mark.row;
  }

  #decode(text: string): Mark {
    if (!this.target.session.transactionStatus) return { row: text };
    // Version 0.1 stored the bare transaction id.
    return /^\d+$/.test(text) ? { xid: text } : JSON.parse(text);
  }

  #literal({ table }: LadingTable, text: string): string {
    return this.target.session.dialect.literal(text, table.fields[0] as Column);
  }
}
