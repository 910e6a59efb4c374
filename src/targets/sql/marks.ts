import { setTimeout as sleep } from 'node:timers/promises';
import { Stop } from '../../problems.js';
import { COMMITS, OwnTable } from './own-tables.js';
import type { Column } from './schema.js';
import { select } from './session.js';
import type { SqlTarget } from './target.js';

/** How long a dead client's transaction may take to end. */
const PATIENCE = 30_000;

/** Marks inside a transaction, by which the history learns after a crash whether it was committed. */
export class Marks {
  #commits: OwnTable | undefined;

  constructor(readonly target: SqlTarget) {}

  /** Where making a table commits, it has to come first. Elsewhere it waits, since a trigger could roll it back. */
  async prepare(): Promise<void> {
    if (!this.#commits && !this.target.session.dialect.capabilities.transactionalDdl) await this.#ensure();
  }

  async #ensure(): Promise<void> {
    this.#commits = await OwnTable.of(COMMITS, undefined, this.target);
    // A user who may not make the table can still import. A crash at the commit is then reported as unknown.
    await this.#commits.ensure().catch((error: unknown) => {
      if (!(error instanceof Stop)) throw error;
    });
  }

  async leave(id: string): Promise<string | undefined> {
    const { session } = this.target;
    if (session.transactions) return (await select(session, session.transactions.current))[0]?.[0] ?? undefined;
    if (!this.#commits) await this.#ensure();
    if (!this.#commits?.exists) return undefined;
    try {
      await session.run(`INSERT INTO ${this.#commits.table.sql} (id) VALUES (${this.#literal(this.#commits, id)})`);
      return id;
    } catch (error) {
      if (session.refusal(error)?.kind === 'denied') return undefined;
      throw error;
    }
  }

  /** Turns a mark in the table into another, so that a run of many transactions leaves one row there. */
  async move(from: string, to: string): Promise<string | undefined> {
    const commits = this.#commits as OwnTable;
    const { session } = this.target;
    const sql = `UPDATE ${commits.table.sql} SET id = ${this.#literal(commits, to)} WHERE id = ${this.#literal(commits, from)}`;
    return (await session.run(sql)) > 0 ? to : this.leave(to);
  }

  async wasCommitted(mark: string): Promise<boolean | undefined> {
    const { session } = this.target;
    if (session.transactions) {
      for (const deadline = Date.now() + PATIENCE; Date.now() < deadline; await sleep(100)) {
        const fate = await session.transactions.fate(mark);
        if (fate !== 'in progress') return fate && fate === 'committed';
      }
      return undefined;
    }
    const commits = await OwnTable.of(COMMITS, undefined, this.target);
    if (!commits.exists) return session.dialect.capabilities.transactionalDdl ? false : undefined;
    // A locking read waits for the transaction that inserted the mark, if that has not ended yet.
    const sql = `SELECT 1 FROM ${commits.table.sql} t WHERE id = ${this.#literal(commits, mark)} ${session.dialect.lockClause}`;
    return (await select(session, sql)).length > 0;
  }

  #literal({ table }: OwnTable, text: string): string {
    return this.target.session.dialect.literal(text, table.fields[0] as Column);
  }
}
