import { randomInt } from 'node:crypto';
import type { Value } from '../../../values/types.js';
import type { RecordRows } from '../../target.js';
import { selectAndUnlock } from '../compare/diff.js';
import { RowHasher } from '../journal/row-hash.js';
import { TsvHasher } from '../journal/tsv-hasher.js';
import type { Session } from '../session.js';
import { HashSet } from '../stage/hash-set.js';
import type { StagingLayout } from '../stage/layout.js';
import { all, any } from '../work-tables.js';

const SAMPLED_ROWS = 64;

const lowsOf = (halves: Int32Array) => halves.filter((_, place) => place % 2 === 0);

/** The imprints of the records that rows can match. */
export class StoredRowHashes {
  readonly #imprinter: RowHasher;
  #imprints = new HashSet();
  #isClosed = false;

  constructor(
    readonly shape: StagingLayout,
    readonly session: Session,
  ) {
    const columns = shape.slots.map(({ column }) => column);
    // With a new seed each time, a clash by chance does not come back the next day.
    this.#imprinter = new RowHasher(columns, shape.dialect, randomInt(2 ** 31));
  }

  /** Two halves for each row, which are good until the next call. */
  imprintsOf({ lines, fields }: RecordRows): Int32Array {
    return this.#imprinter.hashColumns(fields, lines.length);
  }

  /** Asks the table about a sample of the rows, by their keys. */
  async hasMostOf(batches: RecordRows[]): Promise<boolean> {
    const sample = batches.flatMap(({ lines, fields }) => {
      const step = Math.ceil((lines.length * batches.length) / SAMPLED_ROWS);
      return lines.flatMap((_, row) => (row % step === 0 ? [fields.map((values) => values[row])] : []));
    });
    const records = await selectAndUnlock(this.session, this.#query(any(sample.map((row) => this.#hasKeyOf(row)))));
    const found = new Set(lowsOf(this.#imprinter.hashPrintedRows(records)));
    return lowsOf(this.#imprinter.hashPrintedRows(sample)).filter((low) => found.has(low)).length * 2 > sample.length;
  }

  async isLargerThan(records: number): Promise<boolean> {
    return (
      (await selectAndUnlock(this.session, `SELECT 1 FROM ${this.shape.table.sql} LIMIT 1 OFFSET ${records}`)).length >
      0
    );
  }

  /** Reads the whole table. `onMore` is called as its records come. */
  async scan(expected: number, onMore: () => void): Promise<void> {
    this.#imprints = new HashSet(expected);
    const hasher = new TsvHasher(this.#imprinter.seed);
    await this.session.dump(this.#query(), (chunk) => {
      if (this.#isClosed) return;
      const halves = hasher.push(chunk);
      this.#imprints.prefetch(halves);
      for (let i = 0; i < halves.length; i += 2) this.#imprints.add(halves[i] as number, halves[i + 1] as number);
      onMore();
    });
  }

  /** Gives the positions of the imprints that no record has. Each record answers for one at most. */
  lacking(halves: Int32Array): number[] {
    const positions: number[] = [];
    this.#imprints.prefetch(halves);
    for (let i = 0; i < halves.length; i += 2)
      if (!this.#imprints.delete(halves[i] as number, halves[i + 1] as number)) positions.push(i / 2);
    return positions;
  }

  close(): void {
    [this.#isClosed, this.#imprints] = [true, new HashSet()];
  }

  #hasKeyOf(row: Value[]): string {
    const { key, slots, dialect } = this.shape;
    const equal = key.map((slot) => {
      const value = row[slots.indexOf(slot)];
      // A statement cannot hold a NUL.
      return value && !value.includes('\0') ? `t.${slot.column.sql} = ${dialect.literal(value, slot.column)}` : '1 = 0';
    });
    return all(...equal);
  }

  #query(condition?: string): string {
    const { table, key, matchFilter: narrowing } = this.shape;
    const keyed = key.map(({ column }) => !column.notNull && `t.${column.sql} IS NOT NULL`);
    return `SELECT ${this.#imprinter.printed} FROM ${table.sql} t WHERE ${all(narrowing, condition, ...keyed)}`;
  }
}
