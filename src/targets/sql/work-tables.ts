import { LadingError } from '../../core/errors.js';
import type { LoadBatch, Session, WorkColumn } from './session.js';

// Work table columns appear beside a target's columns in the same statements, so their names start with `lading_`.
export const LINE = 'lading_line';
/** Set on rows whose key repeats, and on the record folded from them. */
export const GROUP = 'lading_group';

export interface WorkTable {
  name: string;
  sql: string;
}

export const integer = (name: string): WorkColumn => ({ name, like: 'integer' });

/** SQL for 1 where a condition is true, and 0 otherwise. */
export const flag = (condition: string) => `CASE WHEN ${condition} THEN 1 ELSE 0 END`;

/** Joins conditions with AND, omitting the absent ones. */
export function all(...conditions: (string | false | undefined)[]): string {
  const present = conditions.filter(Boolean);
  return present.length === 0 ? '1 = 1' : present.map((condition) => `(${condition})`).join(' AND ');
}

/** Joins conditions with OR as a balanced tree, because databases limit an expression's depth. */
export function any(conditions: string[]): string {
  if (conditions.length <= 1) return `(${conditions[0] ?? '1 = 0'})`;
  const half = conditions.length >> 1;
  return `(${any(conditions.slice(0, half))} OR ${any(conditions.slice(half))})`;
}

/** Creates and drops work tables: temporary tables that last at most as long as the session. */
export class WorkTables {
  #made = 0;
  #live: WorkTable[] = [];

  constructor(readonly session: Session) {}

  create(purpose: string, columns: WorkColumn[], ...indexes: WorkColumn[][]): Promise<WorkTable> {
    return this.createKeyed(purpose, columns, columns.find(({ name }) => name === LINE)?.name, indexes);
  }

  async createKeyed(
    purpose: string,
    columns: WorkColumn[],
    line: string | undefined,
    indexes: WorkColumn[][] = [],
  ): Promise<WorkTable> {
    this.#checkWidth(columns);
    const table = this.#name(purpose);
    await this.session.run(this.session.dialect.createWorkTable(table.name, columns, line, indexes));
    return table;
  }

  #checkWidth(columns: WorkColumn[]): void {
    const { maxColumns } = this.session.dialect.capabilities;
    if (columns.length <= maxColumns) return;
    throw new LadingError(
      'limit_exceeded',
      `Too many fields are mapped: a work table would need ${columns.length} columns, and in this database it can have ${maxColumns}. Leave out ${columns.length - maxColumns} or more, and import those in a second run with the same key`,
    );
  }

  /** Creates a table from a query's result, to be joined by the `index` columns. */
  async createAs(purpose: string, select: string, index: WorkColumn[]): Promise<WorkTable> {
    const table = this.#name(purpose);
    await this.session.createTempTableAs(table.name, select, index);
    await this.analyze(table, []);
    return table;
  }

  /** Creates a table of integers from lists of equal length, with an index on `index` if that is given. */
  async createFromLists(purpose: string, lists: Record<string, ArrayLike<number>>, index?: string): Promise<WorkTable> {
    const columns = Object.keys(lists).map(integer);
    const table = await this.create(purpose, columns, index ? [integer(index)] : []);
    await this.session.load(table.sql, columns, inBatches(Object.values(lists)));
    if (index) await this.index(table, [index]);
    await this.analyze(table, []);
    return table;
  }

  /** Creates a table whose only column, `LINE`, has these numbers. */
  createLineList(purpose: string, lines: Iterable<number>): Promise<WorkTable> {
    return this.createFromLists(purpose, { [LINE]: Float64Array.from(lines).sort() });
  }

  index(table: WorkTable, columns: string[], isLine = columns.join() === LINE): Promise<void> {
    return this.#runAll(this.session.dialect.indexWorkTable(table.name, columns, isLine));
  }

  /** Updates the planner's statistics. With no columns, it analyzes all of them. */
  analyze(table: WorkTable, columns: string[]): Promise<void> {
    return this.#runAll(this.session.dialect.analyze(table.sql, columns));
  }

  /** Runs `work` under a savepoint. If it throws, its tables are dropped too, because MySQL's rollback keeps them. */
  async attempt<T>(work: () => Promise<T>): Promise<T> {
    const before = new Set(this.#live);
    try {
      return await this.session.withSavepoint(work);
    } catch (error) {
      // If the connection is lost, the tables are gone too, and the first error is the one to report.
      await this.drop(...this.#live.filter((table) => !before.has(table))).catch(() => {});
      throw error;
    }
  }

  /** Runs `work`, and then drops the tables that it created. */
  async withCleanup(work: () => Promise<void>): Promise<void> {
    const before = new Set(this.#live);
    await work();
    await this.drop(...this.#live.filter((table) => !before.has(table)));
  }

  drop(...tables: (WorkTable | undefined)[]): Promise<void> {
    this.#live = this.#live.filter((table) => !tables.includes(table));
    return this.#runAll(tables.flatMap((table) => (table ? this.session.dialect.dropWorkTable(table.sql) : [])));
  }

  #name(purpose: string): WorkTable {
    const name = `lading_${purpose}_${++this.#made}`;
    const table = { name, sql: this.session.dialect.workTable(name) };
    this.#live.push(table);
    return table;
  }

  async #runAll(statements: string[]): Promise<void> {
    for (const statement of statements) await this.session.run(statement);
  }
}

function* inBatches(lists: ArrayLike<number>[]): Generator<LoadBatch> {
  const total = lists[0]?.length ?? 0;
  for (let start = 0; start < total; start += 10_000) {
    const count = Math.min(10_000, total - start);
    yield { count, columns: lists.map((list) => Array.prototype.slice.call(list, start, start + count)) };
  }
}
