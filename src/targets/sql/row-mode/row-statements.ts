// The statements that save one staged row of a record. They are made of the same fragments as the bulk merge's.
import type { Operation } from '../../target.js';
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
import type { FieldSlot, StagingLayout } from '../stage/layout.js';
import type { StagedRecords } from '../stage/staged-records.js';
import { all, LINE } from '../work-tables.js';
import { insertStatement } from '../write/insert-statement.js';
import { concatenated, flagOf } from '../write/writer.js';
import type { RecordReader } from './record-reader.js';
import type { PreparedSql, SqlTransactions } from './transactions.js';

type Literal = (position: number) => string;

/** Each routine takes the row's line, then a text with a 0 or 1 for each of `updated`, then a record's identity. */
const [AT_LINE, FLAGS, IDENTITY] = [0, 1, 2];

const flag = (condition: string) => `CASE WHEN ${condition} THEN '1' ELSE '0' END`;

/** True where the row `c` has the key of the stored record `t`. */
export function matching(shape: StagingLayout, untidy: Column[]): string {
  const stored = (column: Column) =>
    (untidy.includes(column) && column.normalize?.(`t.${column.sql}`)) || `t.${column.sql}`;
  return all(shape.matches('c', stored), shape.matchFilter);
}

export class RowStatements {
  /** The fields that an update may set. */
  readonly updated: FieldSlot[];
  readonly rules: Rule[];
  /** Gives, for up to two records: the first rule that is broken, whether there is a record, whether the row gives an id, the flags. */
  readonly match: PreparedSql;
  /** Locks the record, and gives the flags as they are now, and the values that the row replaces. */
  readonly lock: PreparedSql;
  /** The row's own values for the `updated` fields. */
  readonly values: PreparedSql;
  /** Each gives a record's fingerprint, as one that the run inserted or updated, and its values. */
  readonly read: Record<Operation | 'byKey', PreparedSql>;
  readonly #inserts = new Map<boolean, PreparedSql>();
  readonly #updates = new Map<string, PreparedSql>();
  readonly #shape: StagingLayout;
  readonly #row: string;
  readonly #hasKey: string;

  /** `matched` is read of a record before it is written, `written` after, and `returned` by the insert itself. */
  constructor(
    intake: StagedRecords,
    readonly transactions: SqlTransactions,
    allow: readonly Operation[],
    untidy: Column[],
    readonly readings: { matched: RecordReader; written: RecordReader; returned: RecordReader | undefined },
  ) {
    const { layout: shape } = intake;
    const { table, dialect } = shape;
    const { matched, written } = readings;
    this.#shape = shape;
    this.#row = `${intake.table.sql} c`;
    this.#hasKey = shape.key.length > 0 ? matching(shape, untidy) : '1 = 0';
    this.updated = shape.written('update').filter(({ column }) => !column.immutable);

    const exists = shape.key.length > 0 ? `t.${shape.matching[0]?.column.sql} IS NOT NULL` : '1 = 0';
    const needs = { insert: `NOT (${exists})`, update: all(exists, shape.changesAny('c', 't')) };
    const fixed = shape.written('update').filter(({ column }) => column.immutable);
    this.rules = [
      ...rulesOf(shape, (operation) => needs[operation], allow),
      ...fixed.map((slot) => ({
        condition: all(exists, shape.changes(slot, 'c', 't')),
        violation: immutableFieldViolation(slot),
      })),
    ];
    const broken = this.rules.map(({ condition }, i) => `WHEN ${condition} THEN ${i}`);
    const changes = this.updated.map((slot) => shape.changes(slot, 'c', 't'));
    const flags = changes.length > 0 ? concatenated(changes.map(flag)) : "''";
    const id = counterSlot(shape);
    const verdicts = [
      broken.length > 0 ? `CASE ${broken.join(' ')} END` : 'NULL',
      flag(exists),
      id ? flag(`c.${id.name} IS NOT NULL`) : 'NULL',
      flags,
    ];
    const stored = `${table.sql} t`;
    this.match = transactions.prepare(
      (literal) =>
        `SELECT ${matched.select(verdicts)} FROM ${this.#row} LEFT JOIN ${stored} ON ${this.#hasKey} WHERE ${this.#at(literal)} LIMIT 2`,
    );

    const old = this.updated.map(
      ({ column }, i) => `CASE WHEN ${changes[i]} THEN ${dialect.exactText(`t.${column.sql}`, column)} END`,
    );
    this.lock = transactions.prepare(
      (literal) =>
        `SELECT ${[flags, ...old]} FROM ${this.#row}, ${stored} WHERE ${this.#pairs(literal)} ${dialect.lockClause}`,
    );
    const own = this.updated.map(({ name, column }) => dialect.exactText(`c.${name}`, column));
    this.values = transactions.prepare((literal) => `SELECT ${own} FROM ${this.#row} WHERE ${this.#at(literal)}`);

    const inserted = insertedFingerprint(dialect, fingerprintColumns(shape));
    const guards = [...fingerprintKey(shape), ...recordedIdentity(shape)];
    const fields = this.updated.map(({ column }) => column);
    const reader = (fingerprint: (literal: Literal) => string) =>
      transactions.prepare(
        (literal) =>
          `SELECT ${written.select([fingerprint(literal)])} FROM ${stored} WHERE ${this.#identifies(literal)}`,
      );
    const flagsOf = (flags: string) => fields.map((_, i) => flagOf(flags, i));
    this.read = {
      insert: reader(() => inserted),
      update: reader((literal) =>
        updatedFingerprint(dialect, fields, guards, flagsOf(fields.some(({ stamp }) => !stamp) ? literal(FLAGS) : '')),
      ),
      byKey: transactions.prepare(
        (literal) =>
          `SELECT ${written.select([inserted])} FROM ${this.#row} JOIN ${stored} ON ${this.#hasKey} WHERE ${this.#at(literal)}`,
      ),
    };
  }

  get insertGivesRows(): boolean {
    return (this.readings.returned ?? this.#shape.partialIndex) !== undefined;
  }

  /** Where the key has a partial index, what it returns starts with a flag for whether the new record is in that. */
  insert(givesId: boolean): PreparedSql {
    const shape = this.#shape;
    const { returned } = this.readings;
    return this.#kept(this.#inserts, givesId, (literal) => {
      const slots = shape.written('insert').filter((slot) => givesId || slot !== counterSlot(shape));
      const insert =
        insertStatement(shape, slots, `${this.#row} WHERE ${this.#at(literal)}`) ??
        `INSERT INTO ${shape.table.sql} ${shape.dialect.defaultsClause}`;
      const own = shape.partialIndex ? [flag(shape.partialIndex.sql)] : [];
      return this.insertGivesRows ? `${insert} RETURNING ${returned?.select(own, '') ?? own}` : insert;
    });
  }

  /** Sets only the fields that change, so that what the application writes to others is never overwritten. */
  update(flags: string): PreparedSql {
    const { table, dialect } = this.#shape;
    return this.#kept(this.#updates, flags, (literal) => {
      const slots = this.updated.filter((_, i) => flags[i] === '1');
      const set = this.#shape.assignments(slots, 'c', 't');
      return dialect.update({ table, source: this.#row, set, where: this.#pairs(literal) });
    });
  }

  #kept<Key>(routines: Map<Key, PreparedSql>, key: Key, sqlFor: (literal: Literal) => string): PreparedSql {
    const routine = routines.get(key) ?? this.transactions.prepare(sqlFor);
    routines.set(key, routine);
    return routine;
  }

  #at(literal: Literal): string {
    return `c.${LINE} = ${literal(AT_LINE)}`;
  }

  #identifies(literal: Literal): string {
    const { identity, table, matchFilter: narrowing } = this.#shape;
    const equal = identity.map(({ column }, i) => `t.${column.sql} = ${literal(IDENTITY + i)}`);
    return all(...equal, !table.identity && narrowing);
  }

  /** The row, and the record that it matched, if that still has its key. */
  #pairs(literal: Literal): string {
    return all(this.#at(literal), this.#identifies(literal), this.#hasKey);
  }
}
