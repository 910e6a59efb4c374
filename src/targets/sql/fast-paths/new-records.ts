// Two ways to find the records that a direct load has inserted, in the order of their rows.

import { copyOf } from '../../../core/substrings.js';
import type { Value } from '../../../values/types.js';
import type { RecordRows } from '../../merge.js';
import { isFoundByKey } from '../resolve/links.js';
import type { Column } from '../schema.js';
import { type LoadBatch, type Session, select, selectRange } from '../session.js';
import { type StagingLayout, workColumns } from '../stage/layout.js';
import { integer, LINE, type WorkTables } from '../work-tables.js';

export const isSetByTrigger = ({ setByTrigger, rewritten }: Column) => setByTrigger || rewritten;

export const valuesIn = ({ slots }: StagingLayout, columns: Column[], { fields }: RecordRows): Value[][] =>
  columns.map((column) => fields[slots.findIndex((slot) => slot.column === column)] ?? []);

export interface NewRecords {
  /** Called before each load. */
  begin(): Promise<void>;
  add?(rows: RecordRows): void;
  /** Streams a select list of the records `t`, and returns their number. */
  dump(values: string, onChunk: (chunk: Buffer) => void): Promise<number>;
}

/** A table that numbers its records does so in the order of the load. */
export class NewRecordsById implements NewRecords {
  #from = '';

  private constructor(
    readonly layout: StagingLayout,
    readonly session: Session,
    readonly id: Column,
  ) {}

  static open(layout: StagingLayout, session: Session): NewRecordsById | undefined {
    const { risingId } = layout.table;
    return risingId && !isSetByTrigger(risingId) ? new NewRecordsById(layout, session, risingId) : undefined;
  }

  async begin(): Promise<void> {
    const [from, id] = [`FROM ${this.layout.table.sql} t`, `t.${this.id.sql}`];
    const [[last] = []] = await select(this.session, `SELECT MAX(${id}) ${from}`);
    this.#from = last ? `${from} WHERE ${id} > ${last}` : from;
  }

  /** The first new id, if there are this many with no gap. */
  async firstOfConsecutive(count: number): Promise<number | undefined> {
    const [first = 0, last = 0] = await selectRange(this.session, `t.${this.id.sql}`, this.#from);
    return first > 0 && last < 2 ** 31 && last - first + 1 === count ? first : undefined;
  }

  dump(values: string, onChunk: (chunk: Buffer) => void): Promise<number> {
    return this.session.dump(`SELECT ${values} ${this.#from} ORDER BY t.${this.id.sql}`, onChunk);
  }
}

/** The rows' keys are loaded into a work table afterwards, and joined to their records. */
export class NewRecordsByKey implements NewRecords {
  #keys: LoadBatch[] = [];

  private constructor(
    readonly layout: StagingLayout,
    readonly work: WorkTables,
  ) {}

  static open(layout: StagingLayout, work: WorkTables): NewRecordsByKey | undefined {
    return isFoundByKey(layout) ? new NewRecordsByKey(layout, work) : undefined;
  }

  async begin(): Promise<void> {
    this.#keys = [];
  }

  add(rows: RecordRows): void {
    const { layout } = this;
    const columns = layout.key.map(({ column }) => column);
    const keys = valuesIn(layout, columns, rows).map((values) => values.map(copyOf));
    this.#keys.push({ count: rows.lines.length, columns: [rows.lines, ...keys] });
  }

  async dump(values: string, onChunk: (chunk: Buffer) => void): Promise<number> {
    const { layout, work } = this;
    const columns = [integer(LINE), ...workColumns(layout.key)];
    const keys = await work.create('loaded', columns);
    await work.session.load(keys.sql, columns, this.#keys.splice(0));
    await work.analyze(keys, []);
    const count = await work.session.dump(
      `SELECT ${values} FROM ${keys.sql} s JOIN ${layout.table.sql} t ON ${layout.matches('s', ({ sql }) => `t.${sql}`)} ORDER BY s.${LINE}`,
      onChunk,
    );
    await work.drop(keys);
    return count;
  }
}
