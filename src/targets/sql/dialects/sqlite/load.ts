import type { Database, Statement } from 'better-sqlite3';
import type { LoadBatch, WorkColumn } from '../../session.js';
import { decodeRawText, untagged } from './exact-text.js';

const VALUES_PER_INSERT = 100;

const BINDERS = {
  exact: untagged,
  bytes: (text: string) => Buffer.from(text.slice(2), 'hex'),
  float: (text: string) => (text.length > 15 && /^-?\d+$/.test(text) ? text : Number(text)),
  integer: (text: string) => (text.length > 15 ? text : Number(text)),
};

/** A column to fill, as plain data that can be sent to another thread. */
export interface InsertColumn {
  name: string;
  binder: keyof typeof BINDERS | undefined;
}

/** Text is bound as it is and the column's affinity converts it, except where that would not be exact or is slower. */
function binderOf({ like, exact }: WorkColumn): InsertColumn['binder'] {
  if (typeof like === 'string') return undefined;
  if (exact) return 'exact';
  if (like.type.kind === 'binary') return 'bytes';
  if (like.type.kind === 'float') return 'float';
  // Numbers are bound as doubles, and these affinities store a whole one as an integer.
  return /^(?:integer|boolean)$/.test(like.type.kind) && /^(?:INT|NUMERIC)/.test(like.workType) ? 'integer' : undefined;
}

export const insertColumnOf = (column: WorkColumn): InsertColumn => ({ name: column.name, binder: binderOf(column) });

/** Inserts rows, many to a statement. */
export class Inserter {
  readonly #binders: (((text: string) => unknown) | undefined)[];
  readonly #many: Statement;
  readonly #values: unknown[];
  #filled = 0;

  constructor(
    readonly db: Database,
    readonly table: string,
    readonly columns: InsertColumn[],
  ) {
    const rows = Math.ceil(VALUES_PER_INSERT / columns.length);
    this.#binders = columns.map(({ binder }) => binder && BINDERS[binder]);
    this.#many = this.#statementFor(rows);
    this.#values = Array(rows * columns.length).fill(null);
  }

  add({ count, columns: lists }: LoadBatch): void {
    const [binders, values] = [this.#binders, this.#values];
    for (let row = 0; row < count; row++) {
      for (let c = 0; c < binders.length; c++) {
        const list = lists[c] as LoadBatch['columns'][number];
        const value = row < list.length ? (list[row] ?? null) : null;
        const bind = binders[c];
        values[this.#filled++] = bind && typeof value === 'string' ? bind(value) : value;
      }
      if (this.#filled < values.length) continue;
      this.#many.run(...values);
      this.#filled = 0;
    }
  }

  /** Inserts the rows that did not fill a statement. */
  end(): void {
    if (this.#filled > 0)
      this.#statementFor(this.#filled / this.columns.length).run(this.#values.slice(0, this.#filled));
    this.#filled = 0;
  }

  /** A failed load is rolled back as a whole, so use OR FAIL, with which SQLite keeps no journal for each statement. */
  #statementFor(rows: number): Statement {
    const row = `(${this.columns.map(({ binder }) => (binder === 'exact' ? decodeRawText('?') : '?'))})`;
    return this.db.prepare(
      `INSERT OR FAIL INTO ${this.table} (${this.columns.map(({ name }) => name)}) VALUES ${Array(rows).fill(row)}`,
    );
  }
}
