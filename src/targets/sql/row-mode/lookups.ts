import { at } from '../../../core/lists.js';
import { readerFor } from '../../../values/readers.js';
import { ParseError } from '../../../values/types.js';
import { RowRefusedError } from '../../row-writer.js';
import type { Lookup } from '../../target.js';
import { canCopyExactly, misfitAnswer, nullAnswer } from '../resolve/derived-fields.js';
import { lookupCondition, lookupViolation } from '../resolve/lookups.js';
import type { Column, SqlTable } from '../schema.js';
import type { SqlRequest } from '../session.js';
import type { FieldSlot } from '../stage/layout.js';
import { requestColumnOf, type StagedRecords } from '../stage/staged-records.js';
import { LINE } from '../work-tables.js';
import { refusalFor } from './diagnose.js';
import { RecordReader, type StoredRecord } from './record-reader.js';
import type { PreparedSql, SqlTransactions } from './transactions.js';

/** Gives the record that a line made or matched for the job's record at a position. */
export type Parents = (position: number, line: number) => StoredRecord | undefined;

/** True where the outer join of a lookup found a record `t`. With no inputs, that record may be null in every column. */
function isFound(lookup: Lookup, [input]: FieldSlot[]): string {
  if (input) return `t.${input.column.sql} IS NOT NULL`;
  return `EXISTS (SELECT 1 FROM ${(lookup.table as SqlTable).sql} t WHERE ${lookupCondition(lookup, [], 'c')})`;
}

/** Finds the values that one row takes from other records and tables, as those are when its turn comes. */
export class RowLookups {
  /** For each slot, a query whose rows start with what the row asks. A lookup's has up to two of its matches. */
  readonly #questions: {
    slot: FieldSlot;
    inputs: FieldSlot[];
    column: Column;
    reading: RecordReader;
    ask: PreparedSql;
  }[];

  constructor(
    readonly intake: StagedRecords,
    readonly transactions: SqlTransactions,
  ) {
    const { layout: shape, table } = intake;
    this.#questions = [...intake.derived].map(([slot, inputs]) => {
      const { ref, lookup } = shape.fieldOf(slot);
      const column = (ref ?? lookup)?.returns as Column;
      const reading = new RecordReader(shape.dialect, [column], [column]);
      const asked = `c.${requestColumnOf(slot)}`;
      const from = lookup
        ? `${reading.select([asked, `CASE WHEN ${isFound(lookup, inputs)} THEN 1 END`])} FROM ${table.sql} c
           LEFT JOIN ${(lookup.table as SqlTable).sql} t ON ${lookupCondition(lookup, inputs, 'c')}`
        : `${asked} FROM ${table.sql} c`;
      const ask = transactions.prepare((literal) => `SELECT ${from} WHERE c.${LINE} = ${literal(0)} LIMIT 2`);
      return { slot, inputs, column, reading, ask };
    });
  }

  /** Gives the statement that puts them into the staged row, if there are any. */
  async find(line: number, parents: Parents): Promise<SqlRequest[]> {
    if (this.#questions.length === 0) return [];
    const { layout: shape, table } = this.intake;
    const requests: SqlRequest[] = [];
    for (const { ask } of this.#questions) requests.push([await ask(String(line)), true]);
    const replies = await this.transactions.send(requests);

    const set: string[] = [];
    for (const [i, { slot, inputs, column, reading }] of this.#questions.entries()) {
      const [row = [], another] = at(replies, i).rows;
      const [asked = null, isMatched] = row;
      if (asked === null) continue;
      const { ref, lookup } = shape.fieldOf(slot);
      if (lookup && (another || (!isMatched && lookup.default === undefined))) {
        const charge = lookupViolation(lookup, inputs, another ? 'several' : 'none');
        throw await refusalFor(this.intake, line, charge);
      }
      const found = ref ? parents(ref.record, Number(asked)) : isMatched ? reading.of(row) : undefined;
      const fallback =
        typeof lookup?.default === 'string' ? shape.dialect.literal(lookup.default, slot.column) : 'NULL';
      const value = found ? this.#literal(slot, column, found) : fallback;
      const reason = value === 'NULL' && nullAnswer(shape, slot, column);
      if (reason) throw new RowRefusedError({ message: reason });
      set.push(`${slot.name} = ${value}`);
    }
    return set.length > 0 ? [[`UPDATE ${table.sql} SET ${set} WHERE ${LINE} = ${line}`]] : [];
  }

  #literal(slot: FieldSlot, column: Column, found: StoredRecord): string {
    const { dialect, spec } = this.intake.layout;
    const text = found.shown(column);
    if (text === null || canCopyExactly(column, slot.column)) return at(found.literals([column]), 0);
    const value = readerFor(slot.column.type, { decimal: '.', round: spec.round })(text);
    if (value instanceof ParseError) throw new RowRefusedError({ message: misfitAnswer(slot, text, value) });
    return dialect.literal(value, slot.column);
  }
}
