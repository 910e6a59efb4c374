import { append } from '../../../core/lists.js';
import type { MergeJob } from '../../target.js';
import type { FailRow, Violation } from '../constraints/failed-rows.js';
import type { MergeContext } from '../constraints/rule-checker.js';
import { type Row, type Session, selectNumbers } from '../session.js';
import { type FieldSlot, namesOf, type StagingLayout, workColumns } from '../stage/layout.js';
import { MAYBE_REPEATED, type Stage } from '../stage/stage.js';
import { all, any, GROUP, integer, LINE, type WorkTable, type WorkTables } from '../work-tables.js';

const bitsOf = (slots: FieldSlot[], mask: string) =>
  slots.reduce((bits, slot) => bits | (slot.mask === mask ? slot.bit : 0), 0);

/** The rows whose key comes more than once. They are kept apart, so that a group can be folded again when one fails. */
export class RepeatedKeys {
  /** Groups that have to be folded, again or for the first time. */
  #stale: Set<number> | 'all' = 'all';
  readonly #session: Session;
  /** A new record is as if its first row had inserted it and the others updated it. These fields tell the two apart. */
  readonly #fromFirstRow: FieldSlot[];
  readonly #fromLaterRows: FieldSlot[];

  private constructor(
    readonly rows: WorkTable,
    /** One row for each group, with its key. */
    readonly keys: WorkTable,
    readonly layout: StagingLayout,
    readonly work: WorkTables,
    { allow, isRowMode: isByRow }: MergeJob,
  ) {
    this.#session = work.session;
    // In rows mode the first row inserts, and a matched record keeps its key as it is spelled.
    this.#fromFirstRow = layout.slots.filter((slot) => slot.on === 'insert' || (isByRow && layout.key.includes(slot)));
    this.#fromLaterRows = allow.includes('update') ? layout.written('update').filter(({ on }) => on === 'update') : [];
    for (const { seen } of this.#fromLaterRows) seen.blank = true;
    layout.insertsUpdateFields = this.#fromLaterRows.length > 0;
  }

  /** Moves the rows with repeated keys out of the stage, if there are any. */
  static async takeFrom(
    stage: Stage,
    { layout: shape, work }: MergeContext,
    job: MergeJob,
  ): Promise<RepeatedKeys | undefined> {
    shape.insertsUpdateFields = false;
    if (stage.repeats === 'none') return undefined;
    const { grouping } = shape;
    const key = shape.groupOf('s');
    const flagged = stage.repeats === 'flagged';
    const keys = await work.createAs(
      'keys',
      `SELECT MIN(s.${LINE}) AS ${GROUP}, ${grouping.map(({ name }, i) => `${key[i]} AS ${name}`).join(', ')}
       FROM ${stage.table.sql} s WHERE ${all(...grouping.map(({ name }) => `s.${name} IS NOT NULL`), flagged && `s.${MAYBE_REPEATED} = 1`)}
       GROUP BY ${key.join(', ')} ${flagged ? '' : 'HAVING COUNT(*) > 1'}`,
      workColumns(grouping),
    );
    const [groups] = await selectNumbers(work.session, `SELECT COUNT(*) FROM ${keys.sql}`);
    if (groups === 0) return undefined;

    const byGroup = [integer(GROUP), integer(LINE)];
    const rows = await work.create('repeats', [integer(LINE), integer(GROUP), ...shape.valueColumns], byGroup);
    stage.singles -= await work.session.run(
      `INSERT INTO ${rows.sql} SELECT s.${LINE}, k.${GROUP}, ${namesOf(shape.valueColumns, 's')}
       FROM ${stage.table.sql} s JOIN ${keys.sql} k ON ${all(...shape.grouping.map(({ name }, i) => `${key[i]} = k.${name}`))}`,
    );
    await work.index(rows, [GROUP, LINE]);
    await work.analyze(rows, [GROUP, LINE, ...shape.grouping.map(({ name }) => name)]);
    await work.session.run(shape.dialect.deleteListed(stage.table.sql, LINE, rows.sql, LINE));
    return new RepeatedKeys(rows, keys, shape, work, job);
  }

  async count(): Promise<{ rows: number; groups: number }> {
    const [rows = 0, groups = 0] = await selectNumbers(
      this.#session,
      `SELECT COUNT(*), COUNT(DISTINCT ${GROUP}) FROM ${this.rows.sql}`,
    );
    return { rows, groups };
  }

  /** Takes failed rows out, and the records that were folded from them out of `changes`. */
  async removeFailed(failed: WorkTable, changes: WorkTable | undefined): Promise<void> {
    const { deleteListed } = this.layout.dialect;
    const touched = new Set<number>();
    await this.#session.each(
      `SELECT DISTINCT r.${GROUP} FROM ${this.rows.sql} r JOIN ${failed.sql} f ON f.${LINE} = r.${LINE}`,
      ([group]) => touched.add(Number(group)),
    );
    if (touched.size === 0) return;
    await this.#session.run(deleteListed(this.rows.sql, LINE, failed.sql, LINE));
    if (this.#stale === 'all') return;
    for (const group of touched) this.#stale.add(group);
    const groups = await this.#listed(touched);
    if (changes) await this.#session.run(deleteListed(changes.sql, GROUP, groups.sql, LINE));
    await this.work.drop(groups);
  }

  /**
   * Folds each stale group into one row, which has the group's first line and, per field, the last word on it.
   * An `on: insert` field has what the first row says, even if that is nothing. Gives nothing if no group is stale.
   */
  async fold(): Promise<WorkTable | undefined> {
    if (this.#stale !== 'all' && this.#stale.size === 0) return undefined;
    const { layout: shape, work } = this;
    const only = this.#stale === 'all' ? undefined : await this.#listed(this.#stale);
    this.#stale = new Set();

    const lastWins = shape.slots.filter((slot) => !this.#fromFirstRow.includes(slot));
    // A bit is read only where the value is null, so it is enough that any row of the group set it.
    const masks = shape.masks.map((mask) => {
      const cleared = lastWins.filter((slot) => slot.mask === mask && slot.seen.clear);
      return `, ${['0', ...cleared.map(({ bit }) => `MAX(r.${mask} & ${bit})`)].join(' + ')} AS ${mask}`;
    });
    const groups = await work.createAs(
      'groups',
      `SELECT r.${GROUP}, MIN(r.${LINE}) AS lading_first, MAX(r.${LINE}) AS lading_last ${masks.join('')}
       FROM ${this.rows.sql} r ${only ? `JOIN ${only.sql} o ON o.${LINE} = r.${GROUP}` : ''} GROUP BY r.${GROUP}`,
      [],
    );
    const folded = await work.create('folded', [integer(LINE), integer(GROUP), ...shape.valueColumns]);
    const values = [
      ...[...shape.slots, ...shape.helperSlots].map(({ name }) => `r.${name}`),
      ...shape.masks.map((mask) => `g.${mask}`),
    ];
    await this.#session.run(
      `INSERT INTO ${folded.sql} SELECT g.lading_first, g.${GROUP}, ${values.join(', ')}
       FROM ${groups.sql} g JOIN ${this.rows.sql} r ON r.${GROUP} = g.${GROUP} AND r.${LINE} = g.lading_last`,
    );
    // One statement for each field, because MySQL 8 cannot name a temporary table twice in one.
    for (const slot of lastWins.filter(({ seen }) => seen.blank && seen.value)) {
      await this.#session.run(
        `UPDATE ${folded.sql} SET ${slot.name} = (
           SELECT r.${slot.name} FROM ${this.rows.sql} r WHERE r.${GROUP} = ${folded.name}.${GROUP} AND ${shape.isSet(slot, 'r')}
           ORDER BY r.${LINE} DESC LIMIT 1)
         WHERE ${slot.name} IS NULL`,
      );
    }
    await this.#takeFirstRow(folded);
    await work.analyze(folded, [LINE, ...shape.grouping.map(({ name }) => name)]);
    await work.drop(groups, only);
    return folded;
  }

  /**
   * Blanks the `on: insert` and `on: update` fields that a new record does not take from a row.
   * The candidates are rows whose key comes once, the rows that are kept here, or what those were folded into.
   */
  async blankUnwritten(candidates: WorkTable, kind: 'single' | 'repeated' | 'folded'): Promise<void> {
    const { layout: shape, work } = this;
    const c = candidates.name;
    const blank = async (slots: FieldSlot[], condition?: string) => {
      if (slots.length === 0) return;
      const masks = shape.masks.map((mask) => `${mask} = ${mask} - (${mask} & ${bitsOf(slots, mask)})`);
      const set = [...slots.map(({ name }) => `${name} = NULL`), ...masks];
      await this.#session.run(`UPDATE ${candidates.sql} SET ${set} WHERE ${all(shape.is('insert', c), condition)}`);
    };
    if (kind === 'single') return blank(this.#fromLaterRows);
    if (kind === 'folded') {
      const later = `${this.rows.sql} r WHERE r.${GROUP} = ${c}.${GROUP} AND r.${LINE} > ${c}.${LINE}`;
      for (const slot of this.#fromLaterRows)
        await blank([slot], `NOT EXISTS (SELECT 1 FROM ${later} AND ${shape.isSet(slot, 'r')})`);
      return;
    }
    const insertOnly = this.#insertOnly(shape.slots);
    if (insertOnly.length + this.#fromLaterRows.length === 0) return;
    const firsts = await work.createAs(
      'firsts',
      `SELECT MIN(${LINE}) AS ${LINE} FROM ${this.rows.sql} GROUP BY ${GROUP}`,
      [integer(LINE)],
    );
    const isFirst = `EXISTS (SELECT 1 FROM ${firsts.sql} f WHERE f.${LINE} = ${c}.${LINE})`;
    await blank(this.#fromLaterRows, isFirst);
    await blank(insertOnly, `NOT ${isFirst}`);
    await work.drop(firsts);
  }

  /**
   * Fails the rows that are to blame for charges against folded records, which `candidates` holds by their first lines:
   * the last row that speaks of the charge's fields, and any that say the very same. The rest get another chance.
   * For an `on: insert` field it is the first row, and those right after it that say the same.
   */
  async failResponsibleRows(
    candidates: WorkTable,
    slots: Violation['slots'],
    charges: Map<number, Violation>,
    fail: FailRow,
  ): Promise<void> {
    const { layout: shape } = this;
    const concerned = slots.length > 0 ? slots : shape.slots;
    const insertOnly = this.#insertOnly(concerned);
    const others = concerned.filter((slot) => !insertOnly.includes(slot));
    const flag = (condition: string) => `CASE WHEN ${condition} THEN 1 ELSE 0 END`;
    const charged = await this.#listed(charges.keys());
    const groups = new Map<
      number,
      { line: number; speaks: boolean; agrees: boolean; isAsFirst: boolean; values: Row }[]
    >();
    const columns = [
      flag(any(others.map((slot) => shape.isSet(slot, 'r')))),
      flag(shape.haveSameValues(others, 'r', 'c')),
      // A blank gives the default, so it is not the same as a null.
      flag(
        all(
          shape.haveSameValues(insertOnly, 'r', 'c'),
          ...insertOnly.map((slot) => `${flag(shape.isSet(slot, 'r'))} = ${flag(shape.isSet(slot, 'c'))}`),
        ),
      ),
      ...shape.shown(slots, 'r'),
    ];
    await this.#session.each(
      `SELECT c.${LINE}, r.${LINE}, ${columns.join(', ')} FROM ${charged.sql} x
       JOIN ${candidates.sql} c ON c.${LINE} = x.${LINE} JOIN ${this.rows.sql} r ON r.${GROUP} = c.${GROUP} ORDER BY r.${LINE}`,
      ([first, line, speaks, agrees, isAsFirst, ...values]) =>
        append(groups, Number(first), {
          line: Number(line),
          speaks: speaks === '1',
          agrees: agrees === '1',
          isAsFirst: isAsFirst === '1',
          values,
        }),
    );
    await this.work.drop(charged);
    for (const [first, charge] of charges) {
      const rows = groups.get(first) ?? [];
      const last = charge.wholeGroup ? undefined : rows.findLast((row) => row.speaks);
      for (const row of rows) {
        if (!last && !row.isAsFirst && row !== rows[0]) break;
        if (!last || row === last || row.agrees) fail(row.line, charge, row.values);
      }
    }
  }

  #insertOnly(slots: FieldSlot[]): FieldSlot[] {
    return slots.filter((slot) => slot.on === 'insert' && !this.layout.key.includes(slot));
  }

  async #takeFirstRow(folded: WorkTable): Promise<void> {
    const { dialect, masks, table } = this.layout;
    const slots = this.#fromFirstRow;
    if (slots.length === 0) return;
    const set = [
      ...slots.map(({ name }): [string, string] => [name, `r.${name}`]),
      ...masks.map((mask): [string, string] => [mask, `t.${mask} + (COALESCE(r.${mask}, 0) & ${bitsOf(slots, mask)})`]),
    ];
    const where = `r.${GROUP} = t.${GROUP} AND r.${LINE} = t.${LINE}`;
    await this.#session.run(
      dialect.update({ table: { ...table, sql: folded.sql }, source: `${this.rows.sql} r`, set, where }),
    );
  }

  #listed(numbers: Iterable<number>): Promise<WorkTable> {
    return this.work.createFromLists('list', { [LINE]: Float64Array.from(numbers).sort() });
  }
}
