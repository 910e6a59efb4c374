import type { InternalTable } from '../../row-writer.js';
import type { ResultRow } from '../../statements.js';
import type { Column, SqlTable } from '../schema.js';
import { select } from '../session.js';
import { all } from '../work-tables.js';
import type { SqlTransactions } from './transactions.js';

export class SqlInternalTable implements InternalTable {
  constructor(
    readonly table: SqlTable,
    readonly transactions: SqlTransactions,
  ) {}

  get fields(): Column[] {
    return this.table.fields;
  }

  async find(where: ResultRow, lock = false): Promise<ResultRow[]> {
    const { fields, table, transactions } = this;
    const { dialect } = transactions.session;
    const order = table.primaryKey?.map((name) => `t.${dialect.quote(name)}`);
    // Only a locking read needs a transaction, which on SQLite would keep every writer waiting.
    if (lock) await transactions.send([]);
    const rows = await select(
      transactions.session,
      `SELECT ${fields.map((column) => dialect.displayText(`t.${column.sql}`, column))} FROM ${table.sql} t
       WHERE ${all(...this.#equalities(where))} ORDER BY ${order} ${lock ? dialect.lockClause : ''}`,
    );
    return rows.map((row) => Object.fromEntries(fields.map(({ name }, i) => [name, row[i] ?? null])));
  }

  async highest(field: string, where: ResultRow): Promise<number> {
    const { session } = this.transactions;
    const sql = `SELECT MAX(${session.dialect.quote(field)}) FROM ${this.table.sql} WHERE ${all(...this.#equalities(where))}`;
    return Number((await select(session, sql))[0]?.[0] ?? 0);
  }

  async insert(values: ResultRow): Promise<void> {
    const pairs = this.#pairs(values);
    const sql = `INSERT INTO ${this.table.sql} (${pairs.map(([name]) => name)}) VALUES (${pairs.map(([, value]) => value)})`;
    await this.transactions.send([[sql]], true);
  }

  async update(where: ResultRow, values: ResultRow): Promise<boolean> {
    const sql = `UPDATE ${this.table.sql} SET ${this.#equalities(values)} WHERE ${all(...this.#equalities(where))}`;
    const [reply] = await this.transactions.send([[sql]], true);
    return reply?.count !== 0;
  }

  #pairs(values: ResultRow): [column: string, literal: string][] {
    const { dialect } = this.transactions.session;
    return this.fields.flatMap((column): [string, string][] => {
      const value = values[column.name];
      return value === undefined ? [] : [[column.sql, value === null ? 'NULL' : dialect.literal(value, column)]];
    });
  }

  #equalities(values: ResultRow): string[] {
    return this.#pairs(values).map(([column, literal]) => `${column} = ${literal}`);
  }
}
