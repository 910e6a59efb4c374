import { at } from '../lists.js';
import { BadFile, type Problem } from '../problems.js';
import type { RowBatch } from '../sources/source.js';
import type { RecordBatch, RowFailure } from '../targets/target.js';
import type { Template } from '../template/schema.js';
import { Numerals } from '../values/numerals.js';
import { readerFor } from '../values/readers.js';
import type { Notation, Value } from '../values/types.js';
import { quoted } from '../wording.js';
import type { BoundRecord } from './bind.js';
import { cellReader } from './cells.js';
import type { Feed } from './feeds.js';

/** Gives one field's values for a batch, and notes each row's first failure by its position. */
type FieldMapper = (batch: RowBatch, failures: Map<number, RowFailure>) => Value[];

export const notationOf = ({ source, round }: Template): Notation => ({ ...source, round });

/** Turns rows of text into records of checked values. It is compiled once, and makes no object for a row. */
export class Mapper {
  readonly #records: FieldMapper[][];
  readonly #numerals: [column: string | undefined, numerals: Numerals][] = [];
  readonly #unnamed: Set<number>;
  /** Found while mapping. */
  readonly warnings: Problem[] = [];

  constructor(
    records: BoundRecord[],
    readonly headings: (string | null)[],
    readonly template: Template,
  ) {
    this.#records = records.map(({ fields, key }) => fields.map((feed, i) => this.#compile(feed, key.includes(i))));
    this.#unnamed = new Set(headings.flatMap((heading, cell) => (heading === '' ? cell : [])));
  }

  map(batch: RowBatch, onFailure: (failure: RowFailure) => void): RecordBatch {
    const failures = new Map<number, RowFailure>();
    const records = this.#records.map((fields) => fields.map((field) => field(batch, failures)));
    this.#watchUnnamed(batch);
    if (failures.size === 0) return { lines: batch.lines, records };
    for (const failure of failures.values()) onFailure(failure);
    const good = batch.lines.map((_, row) => !failures.has(row));
    const kept = <T>(values: T[]) => values.filter((_, row) => good[row]);
    return { lines: kept(batch.lines), records: records.map((fields) => fields.map(kept)) };
  }

  /** Refuses the file if it left the reading of a column open. Call it after the last row. */
  finish(): void {
    const problems = this.#numerals.flatMap(([column, { doubt }]) => {
      if (doubt === undefined) return [];
      const message =
        `The point in ${quoted(doubt)} could be a decimal point or group thousands, and the column does not settle which. ` +
        'Name the decimal mark with --decimal . or --decimal , (source.decimal)';
      return [{ column, value: doubt, message }];
    });
    if (problems.length > 0) throw new BadFile(problems);
  }

  #compile({ field, cell, column, constant, required }: Feed, isKey: boolean): FieldMapper {
    if (cell === undefined) return ({ lines }) => Array<Value>(lines.length).fill(constant);
    const { source = {}, blanks } = this.template;
    const width = this.headings.length;
    const numerals = new Numerals(source.decimal);
    this.#numerals.push([column, numerals]);
    const says = cellReader(source, field.type.kind === 'text');
    const read = readerFor(field.type, notationOf(this.template), numerals);

    const needed = required || (isKey && !field.generatedId);
    const missing = isKey
      ? 'The key is blank, so the row can match no record. Fill it in'
      : 'A value is required. Fill it in';
    // An id that is not given is drawn, so it is never cleared.
    const clears = field.generatedId ? undefined : null;
    const blank = blanks === 'clear' ? clears : undefined;

    return ({ lines, cells }, failures) => {
      const values: Value[] = [];
      for (let row = 0; row < lines.length; row++) {
        const written = at(cells, row * width + cell);
        const text = says(written);
        let message: string | undefined;
        if (typeof text === 'string') {
          const value = read(text);
          if (typeof value === 'string') values.push(value);
          else message = `${quoted(text)} ${value.reason}`;
        } else if (needed) message = missing;
        else values.push(text === null ? clears : blank);
        if (message === undefined) continue;
        values.push(undefined);
        if (!failures.has(row)) failures.set(row, { line: at(lines, row), column, value: text ?? written, message });
      }
      return values;
    };
  }

  /** A column with no heading is mostly a spreadsheet's empty margin, and is worth a warning only if it holds something. */
  #watchUnnamed({ lines, cells }: RowBatch): void {
    for (const cell of this.#unnamed) {
      if (lines.every((_, row) => at(cells, row * this.headings.length + cell).trim() === '')) continue;
      this.#unnamed.delete(cell);
      this.warnings.push({ message: `Column ${cell + 1} has no heading, and is not imported` });
    }
  }
}
