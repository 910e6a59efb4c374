import { lookupMessage } from '../lookup-message.js';
import type { Lookup } from '../target.js';
import { type Context, Court } from './court.js';
import { askOf } from './intake.js';
import type { Column, SqlTable } from './schema.js';
import { selectNumbers } from './session.js';
import { type Slot, workColumns } from './shape.js';
import type { Charge } from './verdicts.js';
import { all, integer, LINE, type WorkTable } from './work.js';

/** A value for each row that asks, in a table whose rows have a `LINE` of their own. */
export interface Answers {
  table: WorkTable;
  /** The table's column with the value, and the target's column that it came from. */
  value: string;
  column: Column;
  /** True where `a` is the answer for the row `s`. */
  join(s: string, a: string): string;
}

/** True where the record `t` has a row's inputs, and null where the lookup asks for it. */
export const isLookedUp = ({ whereNull }: Lookup, inputs: Slot[], row: string) =>
  all(
    ...inputs.map(({ name, column }) => `${column.tidy?.(`t.${column.sql}`) ?? `t.${column.sql}`} = ${row}.${name}`),
    ...whereNull.map((field) => `t.${(field as Column).sql} IS NULL`),
  );

export function lookupCharge(lookup: Lookup, inputs: Slot[], found: 'none' | 'several'): Charge {
  return { slots: inputs, message: (values) => lookupMessage(lookup, values, found) };
}

/** Looks each distinct input up once, and fails the rows that find several records, or none where there is no default. */
export async function lookUp(
  context: Context,
  rows: WorkTable,
  slot: Slot,
  inputs: Slot[],
  lookup: Lookup,
  table: SqlTable,
): Promise<Answers> {
  const { work } = context;
  const column = lookup.returns as Column;
  const collated = (alias: string) => inputs.map(({ name, column }) => `${alias}.${name} ${column.collate ?? ''}`);
  const join = (s: string, a: string) => all(...collated(s).map((value, i) => `${value} = ${a}.${inputs[i]?.name}`));

  const wanted = await work.keep(
    'wanted',
    `SELECT ${[`MIN(s.${LINE}) AS ${LINE}`, ...collated('s').map((value, i) => `${value} AS ${inputs[i]?.name}`)]}
     FROM ${rows.sql} s WHERE s.${askOf(slot)} IS NOT NULL
     GROUP BY ${inputs.length > 0 ? collated('s') : `s.${askOf(slot)}`}`,
    workColumns(inputs),
  );
  const found = await work.keep(
    'answers',
    `SELECT w.*, t.${column.sql} AS lading_value FROM ${wanted.sql} w
     JOIN ${table.sql} t ON ${isLookedUp(lookup, inputs, 'w')}`,
    workColumns(inputs),
  );
  const tally = await work.keep(
    'tally',
    `SELECT ${LINE}, COUNT(*) AS lading_matches FROM ${found.sql} GROUP BY ${LINE}`,
    [integer(LINE)],
  );
  const from = `FROM ${wanted.sql} w LEFT JOIN ${tally.sql} n ON n.${LINE} = w.${LINE}`;
  const [none, several] = await selectNumbers(
    work.session,
    `SELECT COUNT(*) - COUNT(n.${LINE}), COUNT(CASE WHEN n.lading_matches > 1 THEN 1 END) ${from}`,
  );

  const charge = async (condition: string, found: 'none' | 'several') => {
    const charged = await work.keep(
      'charged',
      `SELECT s.${LINE} FROM ${rows.sql} s LEFT JOIN ${wanted.sql} w ON ${join('s', 'w')}
       LEFT JOIN ${tally.sql} n ON n.${LINE} = w.${LINE} WHERE s.${askOf(slot)} IS NOT NULL AND ${condition}`,
      [],
    );
    await new Court(context, rows).among(`SELECT ${LINE} FROM ${charged.sql}`, lookupCharge(lookup, inputs, found));
    await work.drop(charged);
  };
  if (none !== 0 && lookup.default === undefined) await charge(`n.${LINE} IS NULL`, 'none');
  if (several !== 0) {
    await charge('n.lading_matches > 1', 'several');
    await work.session.run(
      `DELETE FROM ${found.sql} WHERE ${LINE} IN (SELECT ${LINE} FROM ${tally.sql} WHERE lading_matches > 1)`,
    );
  }
  await work.drop(wanted, tally);
  return { table: found, value: 'lading_value', column, join };
}
