// The statements that save one staged row of a record. They are made of the same fragments as the bulk merge's.
import type { Operation } from '../../merge.js';
import { immutableFieldViolation, type Rule, rulesOf } from '../constraints/row-checks.js';
import { counterSlot } from '../constraints/write-order.js';
import {
  fingerprintColumns,
  fingerprintKey,
  insertedFingerprint,
  recordedIdentity,
  updatedFingerprint,
} from '../journal/recorder.js';
import type { Column } from '../schema.js';
import { scopeRules } from '../scope/foreign-keys.js';
import type { FieldSlot, StagingLayout } from '../stage/layout.js';
import type { StagedRecords } from '../stage/staged-records.js';
import { all, LINE } from '../work-tables.js';
import { insertStatement } from '../write/insert-statement.js';
import { concatenated, flagOf } from '../write/locked-updates.js';
import type { RecordReader } from './record-reader.js';
import type { PreparedSql, SqlTransactions } from './transactions.js';

type Literal = (position: number) => string;

/** Each statement takes the row's line, then a text with a 0 or 1 for each of `updated`, then a record's identity. */
const [AT_LINE, FLAGS, IDENTITY] = [0, 1, 2];

const flag = (condition: string) => `CASE WHEN ${condition} THEN '1' ELSE '0' END`;

/** True where the row `c` has the key of the stored record `t`. */
export function matchesByKey(layout: StagingLayout, unnormalized: Column[]): string {
  const stored = (column: Column) =>
    (unnormalized.includes(column) && column.normalize?.(`t.${column.sql}`)) || `t.${column.sql}`;
  return all(layout.matches('c', stored), layout.matchFilter);
}

export class RowStatements {
  /** The fields that an update may set. */
  readonly updated: FieldSlot[];
  readonly rules: Rule[];
  /** Returns, for up to two records: the first rule that is broken, whether there is a record, whether the row gives an id, the flags. */
  readonly match: PreparedSql;
  /** Locks the record, and returns the flags as they are now, and the values that the row replaces. */
  readonly lock: PreparedSql;
  /** The row's own values for the `updated` fields. */
  readonly values: PreparedSql;
  /** Each returns a record's fingerprint, as one that the run inserted or updated, and its values. */
  readonly read: Record<Operation | 'byKey', PreparedSql>;
  readonly #inserts = new Map<boolean, PreparedSql>();
  readonly #updates = new Map<string, PreparedSql>();
  readonly #layout: StagingLayout;
  readonly #row: string;
  readonly #hasKey: string;

  /** `matched` reads a record before it is written, `written` after, and `returned` by the insert itself. */
  constructor(
    staged: StagedRecords,
    readonly transactions: SqlTransactions,
    allow: readonly Operation[],
    unnormalized: Column[],
    readonly readers: { matched: RecordReader; written: RecordReader; returned: RecordReader | undefined },
  ) {
    const { layout } = staged;
    const { table, dialect } = layout;
    const { matched, written } = readers;
    this.#layout = layout;
    this.#row = `${staged.table.sql} c`;
    this.#hasKey = layout.key.length > 0 ? matchesByKey(layout, unnormalized) : '1 = 0';
    this.updated = layout.written('update').filter(({ column }) => !column.immutable);

    const exists = layout.key.length > 0 ? `t.${layout.matching[0]?.column.sql} IS NOT NULL` : '1 = 0';
    const needs = { insert: `NOT (${exists})`, update: all(exists, layout.changesAny('c', 't')) };
    const immutable = layout.written('update').filter(({ column }) => column.immutable);
    this.rules = [
      ...rulesOf(layout, (operation) => needs[operation], allow),
      ...scopeRules(layout, exists),
      ...immutable.map((slot) => ({
        condition: all(exists, layout.changes(slot, 'c', 't')),
        violation: immutableFieldViolation(slot),
      })),
    ];
    const broken = this.rules.map(({ condition }, i) => `WHEN ${condition} THEN ${i}`);
    const changes = this.updated.map((slot) => layout.changes(slot, 'c', 't'));
    const flags = changes.length > 0 ? concatenated(changes.map(flag)) : "''";
    const id = counterSlot(layout);
    const checks = [
      broken.length > 0 ? `CASE ${broken.join(' ')} END` : 'NULL',
      flag(exists),
      id ? flag(id.generate === 'next' ? '1 = 1' : `c.${id.name} IS NOT NULL`) : 'NULL',
      flags,
    ];
    const stored = `${table.sql} t`;
    this.match = transactions.prepare(
      (literal) =>
        `SELECT ${matched.select(checks)} FROM ${this.#row} LEFT JOIN ${stored} ON ${this.#hasKey} WHERE ${this.#isLine(literal)} LIMIT 2`,
    );

    const old = this.updated.map(
      ({ column }, i) => `CASE WHEN ${changes[i]} THEN ${dialect.exactText(`t.${column.sql}`, column)} END`,
    );
    this.lock = transactions.prepare(
      (literal) =>
        `SELECT ${[flags, ...old]} FROM ${this.#row}, ${stored} WHERE ${this.#joinsMatch(literal)} ${dialect.lockClause}`,
    );
    const own = this.updated.map(({ name, column }) => dialect.exactText(`c.${name}`, column));
    this.values = transactions.prepare((literal) => `SELECT ${own} FROM ${this.#row} WHERE ${this.#isLine(literal)}`);

    const inserted = insertedFingerprint(dialect, fingerprintColumns(layout));
    const keyColumns = [...fingerprintKey(layout), ...recordedIdentity(layout)];
    const fields = this.updated.map(({ column }) => column);
    const readBack = (fingerprint: (literal: Literal) => string) =>
      transactions.prepare(
        (literal) =>
          `SELECT ${written.select([fingerprint(literal)])} FROM ${stored} WHERE ${this.#identifies(literal)}`,
      );
    const flagsOf = (flags: string) => fields.map((_, i) => flagOf(flags, i));
    this.read = {
      insert: readBack(() => inserted),
      update: readBack((literal) =>
        updatedFingerprint(
          dialect,
          fields,
          keyColumns,
          flagsOf(fields.some(({ stamp }) => !stamp) ? literal(FLAGS) : ''),
        ),
      ),
      byKey: transactions.prepare(
        (literal) =>
          `SELECT ${written.select([inserted])} FROM ${this.#row} JOIN ${stored} ON ${this.#hasKey} WHERE ${this.#isLine(literal)}`,
      ),
    };
  }

  get insertReturnsRows(): boolean {
    return (this.readers.returned ?? this.#layout.partialIndex) !== undefined;
  }

  /** Where the key has a partial index, what it returns starts with a flag for whether the new record is in that. */
  insert(givesId: boolean): PreparedSql {
    const layout = this.#layout;
    const { returned } = this.readers;
    return this.#cached(this.#inserts, givesId, (literal) => {
      const slots = layout.written('insert').filter((slot) => givesId || slot !== counterSlot(layout));
      const insert =
        insertStatement(layout, slots, `${this.#row} WHERE ${this.#isLine(literal)}`) ??
        `INSERT INTO ${layout.table.sql} ${layout.dialect.defaultsClause}`;
      const own = layout.partialIndex ? [flag(layout.partialIndex.sql)] : [];
      return this.insertReturnsRows ? `${insert} RETURNING ${returned?.select(own, '') ?? own}` : insert;
    });
  }

  /** Sets only the fields that change, so that what the application writes to others is never overwritten. */
  update(flags: string): PreparedSql {
    const { table, dialect } = this.#layout;
    return this.#cached(this.#updates, flags, (literal) => {
      const slots = this.updated.filter((_, i) => flags[i] === '1');
      const set = this.#layout.assignments(slots, 'c', 't');
      return dialect.update({ table, source: this.#row, set, where: this.#joinsMatch(literal) });
    });
  }

  #cached<Key>(cache: Map<Key, PreparedSql>, key: Key, sqlFor: (literal: Literal) => string): PreparedSql {
    const statement = cache.get(key) ?? this.transactions.prepare(sqlFor);
    cache.set(key, statement);
    return statement;
  }

  #isLine(literal: Literal): string {
    return `c.${LINE} = ${literal(AT_LINE)}`;
  }

  #identifies(literal: Literal): string {
    const { identity, table, matchFilter } = this.#layout;
    const equal = identity.map(({ column }, i) => `t.${column.sql} = ${literal(IDENTITY + i)}`);
    return all(...equal, !table.identity && matchFilter);
  }

  /** Joins the row to the record that it matched, if that still has its key. */
  #joinsMatch(literal: Literal): string {
    return all(this.#isLine(literal), this.#identifies(literal), this.#hasKey);
  }
}
