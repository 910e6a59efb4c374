import { at } from '../../../core/lists.js';
import { Disagreements } from '../../disagreements.js';
import type { Session } from '../session.js';
import type { StagingLayout } from '../stage/layout.js';
import { all, GROUP, LINE, type WorkTable } from '../work-tables.js';
import { concatenated } from '../write/locked-updates.js';

/**
 * Compares the rows that share a key. With `isGrouped`, the table's `GROUP` column identifies them. `lineOf` returns
 * the line to report for a row, or undefined if the row was not written.
 */
export async function findDisagreements(
  session: Session,
  layout: StagingLayout,
  { rows, isGrouped }: { rows: WorkTable; isGrouped: boolean },
  lineOf: (line: number) => number | undefined,
): Promise<Disagreements> {
  const found = new Disagreements(layout.spec);
  const slots = found.positions.map((f) => at(layout.slots, f));
  if (slots.length === 0 || layout.key.length === 0) return found;
  const key = layout.urn ? [`r.${layout.urn.name.name}`] : layout.groupOf('r');
  const parent = isGrouped ? `r.${GROUP}` : `DENSE_RANK() OVER (ORDER BY ${key})`;
  const flags = concatenated(slots.map((slot) => `CASE WHEN ${layout.isSet(slot, 'r')} THEN '1' ELSE '0' END`));
  await session.each(
    `SELECT ${parent}, r.${LINE}, ${flags}, ${layout.shown(slots, 'r')} FROM ${rows.sql} r
     WHERE ${all(...layout.key.map(({ name }) => !isGrouped && `r.${name} IS NOT NULL`))} ORDER BY 1, 2`,
    ([group, staged, setFlags, ...values]) => {
      const line = lineOf(Number(staged));
      const setValues = values.map((value, i) => (setFlags?.[i] === '1' ? value : undefined));
      if (line !== undefined) found.add(group, line, setValues);
    },
  );
  return found;
}
