import type { MergeContext } from '../constraints/rule-checker.js';
import { selectNumbers } from '../session.js';
import type { FieldSlot, StagingLayout } from '../stage/layout.js';
import { all, GROUP, integer, LINE, type WorkTable } from '../work-tables.js';
import { lockRecords, skippingLocked } from './locks.js';

/**
 * InnoDB fits about 200 text columns in a row. With more fields, old values are read from the table instead of copied.
 */
const MAX_COPIED_FIELDS = 100;
export const CHANGED = 'lading_changed';

export const flagOf = (flags: string, field: number) => `SUBSTR(${flags}, ${field + 1}, 1)`;

/** PostgreSQL's functions take at most a hundred arguments. */
export function concatenated(texts: string[]): string {
  if (texts.length <= 90) return `CONCAT(${texts})`;
  return concatenated([concatenated(texts.slice(0, 90)), ...texts.slice(90)]);
}

/** The stored records that some changes update: their locks, their changed fields and their old values. */
export class LockedUpdates {
  /** The fields that any of the updates sets. */
  updated: FieldSlot[] = [];
  readonly #layout: StagingLayout;
  #table: WorkTable | undefined;

  constructor(
    readonly context: MergeContext,
    readonly changes: WorkTable,
  ) {
    this.#layout = context.layout;
  }

  /** It has each update's line, group and changed fields. */
  get table(): WorkTable {
    return this.#table as WorkTable;
  }

  /**
   * Locks the `count` records, and fills `table`. Returns false if the application has deleted or changed one since the
   * comparison, which must then be repeated. `run` sends a statement that joins the changes to their records.
   */
  async lock(count: number, run: (sql: string) => Promise<number>): Promise<boolean> {
    const layout = this.#layout;
    const { work, repeats } = this.context;
    const { session } = work;
    const slots = count > 0 ? layout.written('update') : [];
    const copied = this.#copiesOldValues ? slots : [];
    const texts = [CHANGED, ...copied.map(({ name }) => name)].map((name) => ({ name, like: 'text' }) as const);
    this.#table = await work.create(
      'locked',
      [integer(LINE), integer(GROUP), ...texts],
      repeats ? [integer(GROUP)] : [],
    );
    if (slots.length === 0) return true;

    const hasKey = layout.matches('c', ({ sql, normalize }) => (!layout.urn && normalize?.(`t.${sql}`)) || `t.${sql}`);
    const flags = slots.map((slot) => `CASE WHEN ${layout.changes(slot, 'c', 't')} THEN '1' ELSE '0' END`);
    const old = copied.map(
      (slot) =>
        `CASE WHEN ${layout.changes(slot, 'c', 't')} THEN ${layout.dialect.exactText(`t.${slot.column.sql}`, slot.column)} END`,
    );
    const { table } = layout;
    const { lockClause } = layout.dialect;
    const from = `FROM ${this.changes.sql} c JOIN ${table.sql} t ON ${layout.identifies('c', 't')}`;
    const where = all(hasKey, layout.joinFilter, layout.changesAny('c', 't'));
    const lockSql = skippingLocked(
      session,
      lockClause,
      (clause) =>
        `INSERT INTO ${this.table.sql} SELECT c.${LINE}, c.${GROUP}, ${[concatenated(flags), ...old]} ${from} WHERE ${where} ${clause}`,
    );
    let locked = await run(lockSql);
    if (session.locks?.skipping && locked < count) {
      // The missing records have changed, or the application has locked them.
      const identity = layout.identity.map(({ column }) => column);
      await lockRecords(session, { table, identity, from, where, line: `c.${LINE}`, lockClause });
      await session.run(`DELETE FROM ${this.table.sql}`);
      locked = await run(lockSql);
    }
    const changing = await selectNumbers(
      session,
      `SELECT ${slots.map((_, i) => `MAX(${flagOf(CHANGED, i)})`)} FROM ${this.table.sql}`,
    );
    this.updated = slots.filter((_, i) => changing[i] === 1);
    return locked === count;
  }

  get #copiesOldValues(): boolean {
    return this.#layout.written('update').length <= MAX_COPIED_FIELDS;
  }

  /**
   * SQL for the old values of the fields that the row `c` of `table` changes, and its join. It is valid until the
   * write.
   */
  oldValues(fields: FieldSlot[]): { values: string[]; join: string } {
    const layout = this.#layout;
    if (this.#copiesOldValues) return { values: fields.map(({ name }) => `c.${name}`), join: '' };
    const flags = this.flags('c', fields);
    return {
      values: fields.map(
        ({ column }, i) =>
          `CASE WHEN ${flags[i]} = '1' THEN ${layout.dialect.exactText(`t.${column.sql}`, column)} END`,
      ),
      join: `JOIN ${this.changes.sql} u ON u.${LINE} = c.${LINE} JOIN ${layout.table.sql} t ON ${layout.identifies('u', 't')}`,
    };
  }

  /** SQL for each field: 1 if a row of `table` changes it, and 0 if not. */
  flags(alias: string, fields: FieldSlot[]): string[] {
    const slots = this.#layout.written('update');
    return fields.map((slot) => flagOf(`${alias}.${CHANGED}`, slots.indexOf(slot)));
  }

  /** SQL for those flags as one text. */
  joinedFlags(alias: string, fields: FieldSlot[]): string {
    const hasAll = fields.length === this.#layout.written('update').length;
    return hasAll ? `${alias}.${CHANGED}` : concatenated(this.flags(alias, fields));
  }
}
