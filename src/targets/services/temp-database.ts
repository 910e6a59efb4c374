import Sqlite from 'better-sqlite3';
import type { Value } from '../../values/types.js';

const PAGE = 2000;

/** Replaces undefined, which JSON lacks, with 0. No real value is a number. */
export const packed = (values: Value[]) => values.map((value) => (value === undefined ? 0 : value));

export function unpacked(values: (Value | 0)[]): Value[] {
  for (let i = 0; i < values.length; i++) if (values[i] === 0) values[i] = undefined;
  return values as Value[];
}

/** A temporary SQLite database for a run's working data. Its file has no name, so a crash leaves nothing behind. */
export class TempDatabase {
  readonly #database = new Sqlite('');
  readonly #statements = new Map<string, Sqlite.Statement>();
  #tables = 0;

  constructor() {
    // Nothing is ever committed: one open transaction makes each insert cheap.
    this.#database.exec('PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -16000; BEGIN');
  }

  /** Creates a table, and returns its name. */
  table(columns: string, ...indexes: string[]): string {
    const name = `t${this.#tables++}`;
    this.#database.exec(`CREATE TABLE ${name} (${columns})`);
    for (const index of indexes) this.index(name, index);
    return name;
  }

  index(table: string, column: string): void {
    this.#database.exec(`CREATE INDEX IF NOT EXISTS ${table}_${column} ON ${table} (${column})`);
  }

  /** Returns the number of rows that changed. */
  run(sql: string, ...values: unknown[]): number {
    return this.#prepared(sql).run(values).changes;
  }

  all<Row extends unknown[]>(sql: string, ...values: unknown[]): Row[] {
    return this.#prepared(sql).all(values) as Row[];
  }

  one<Row extends unknown[]>(sql: string, ...values: unknown[]): Row | undefined {
    return this.#prepared(sql).get(values) as Row | undefined;
  }

  /**
   * Pages through a query whose first column is an increasing number, and whose first parameter is the last number
   * seen. No statement stays open between pages, so the caller can write meanwhile.
   */
  *pages<Row extends [number, ...unknown[]]>(sql: string, size = PAGE, ...values: unknown[]): Generator<Row[]> {
    for (let last = -1; ; ) {
      const page = this.all<Row>(`${sql} ORDER BY 1 LIMIT ${size}`, last, ...values);
      if (page.length > 0) yield page;
      if (page.length < size) return;
      last = page.at(-1)?.[0] ?? last;
    }
  }

  *rows<Row extends [number, ...unknown[]]>(sql: string, ...values: unknown[]): Generator<Row> {
    for (const page of this.pages<Row>(sql, PAGE, ...values)) yield* page;
  }

  close(): void {
    this.#database.close();
  }

  #prepared(sql: string): Sqlite.Statement {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#database.prepare(sql);
      if (statement.reader) statement.raw();
      this.#statements.set(sql, statement);
    }
    return statement;
  }
}
