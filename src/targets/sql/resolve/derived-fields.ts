// Fills in the fields whose values come from other records and tables.

import { quoted } from '../../../core/wording.js';
import { readerFor } from '../../../values/readers.js';
import { ParseError } from '../../../values/types.js';
import type { RuleError } from '../../rule-errors.js';
import { type MergeContext, RuleChecker } from '../constraints/rule-checker.js';
import type { Column } from '../schema.js';
import type { WorkColumn } from '../session.js';
import type { FieldSlot, StagingLayout } from '../stage/layout.js';
import { restage, type Stage } from '../stage/stage.js';
import { requestColumnOf } from '../stage/staged-records.js';
import { integer, LINE, type WorkTable } from '../work-tables.js';
import type { ResolvedValues } from './lookups.js';

/** Whether the database can copy any value of one column to another without altering it. */
export function canCopyExactly(from: Column, to: Column): boolean {
  if (from.type.kind !== to.type.kind) return false;
  if (from.workType === to.workType || to.type.kind === 'integer') return true;
  if (from.type.kind !== 'text' || to.type.kind !== 'text' || from.parse || to.parse) return false;
  const [source, target] = [from.type, to.type];
  return (['maxChars', 'maxBytes'] as const).every(
    (limit) => (target[limit] ?? Infinity) >= (source[limit] ?? Infinity),
  );
}

export const misfitAnswer = (slot: FieldSlot, text: string, { reason }: ParseError) =>
  `The value found for ${slot.column.name}, ${quoted(text)}, ${reason}`;

/** Why a row fails whose answer, taken from `column`, is null. Gives nothing if it does not. */
export function nullAnswer(shape: StagingLayout, slot: FieldSlot, column: Column): string | undefined {
  const { required, lookup } = shape.fieldOf(slot);
  const canBeNull = !column.notNull || lookup?.default === null;
  if (!canBeNull || !(required || shape.key.includes(slot))) return undefined;
  return `${slot.column.name} needs a value, and ${lookup?.default === null ? 'no record was found with one' : `the record that it comes from has no ${column.name}`}`;
}

/** The error for a row whose lookup or ref returns null from `column`, or undefined if the field accepts null. */
export function nullValueError(layout: StagingLayout, slot: FieldSlot, column: Column): RuleError | undefined {
  const message = nullAnswer(layout, slot, column);
  return message === undefined ? undefined : { code: 'value_required', message };
}

/** Reads the answers as the field's own type, as if the file had them, and fails the rows whose answer does not fit. */
async function convert(
  context: MergeContext,
  rows: WorkTable,
  slot: FieldSlot,
  answers: ResolvedValues,
): Promise<WorkTable> {
  const { layout: shape, work, fail } = context;
  const read = readerFor(slot.column.type, { decimal: '.', round: shape.spec.round });
  const [lines, values]: [number[], string[]] = [[], []];
  const misfits = new Map<unknown, string>();
  await work.session.each(
    `SELECT a.${LINE}, ${shape.dialect.displayText(`a.${answers.value}`, answers.column)} FROM ${answers.table.sql} a WHERE a.${answers.value} IS NOT NULL`,
    ([line, text]) => {
      const value = read(text ?? '');
      if (value instanceof ParseError) misfits.set(line, misfitAnswer(slot, text ?? '', value));
      else {
        lines.push(Number(line));
        values.push(value);
      }
    },
  );
  if (misfits.size > 0) {
    await work.session.each(
      `SELECT s.${LINE}, a.${LINE} FROM ${rows.sql} s JOIN ${answers.table.sql} a ON ${answers.join('s', 'a')}`,
      ([line, answer]) => {
        const message = misfits.get(answer);
        if (message) fail(Number(line), { slots: [], message: () => message }, []);
      },
    );
  }
  const columns: WorkColumn[] = [integer(LINE), { name: 'lading_value', like: slot.column }];
  const converted = await work.create('converted', columns);
  await work.session.load(converted.sql, columns, [{ count: lines.length, columns: [lines, values] }]);
  await work.analyze(converted, []);
  return converted;
}

/** Makes a stage in which each of these slots has its answer. */
export async function fillDerivedFields(
  context: MergeContext,
  rows: Stage,
  answered: Map<FieldSlot, ResolvedValues>,
): Promise<Stage> {
  const { layout: shape, work } = context;
  const values = new Map<string, string>();
  const joins: string[] = [];
  for (const [slot, answers] of answered) {
    const [a, v] = [`${slot.name}_a`, `${slot.name}_v`];
    joins.push(`LEFT JOIN ${answers.table.sql} ${a} ON ${answers.join('s', a)}`);
    let value = `${a}.${answers.value}`;
    if (!canCopyExactly(answers.column, slot.column)) {
      joins.push(
        `LEFT JOIN ${(await convert(context, rows.table, slot, answers)).sql} ${v} ON ${v}.${LINE} = ${a}.${LINE}`,
      );
      value = `${v}.lading_value`;
    }
    const fallback = shape.fieldOf(slot).lookup?.default;
    if (typeof fallback === 'string') {
      const literal = shape.dialect.literal(fallback, slot.column);
      value = `CASE WHEN ${a}.${LINE} IS NULL AND s.${requestColumnOf(slot)} IS NOT NULL THEN ${literal} ELSE ${value} END`;
    }
    values.set(slot.name, value);
  }
  const stage = await restage(rows, shape, work, values, joins.join(' '));

  for (const [slot, { column }] of answered) {
    const reason = nullAnswer(shape, slot, column);
    if (reason)
      await new RuleChecker(context, stage.table).failWhere(`c.${slot.name} IS NULL`, {
        slots: [],
        message: () => reason,
      });
  }
  return stage;
}
