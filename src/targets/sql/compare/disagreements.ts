import { at } from '../../../core/lists.js';
import { Disagreements } from '../../disagreements.js';
import type { Session } from '../session.js';
import type { StagingLayout } from '../stage/layout.js';
import { all, GROUP, LINE, type WorkTable } from '../work-tables.js';
import { concatenated } from '../write/writer.js';

/**
 * Compares the rows that share a key. With `isGrouped`, the table has a `GROUP` column for that.
 * `lineOf` gives the line to report for a row, or nothing for a row that did not land.
 */
export async function findDisagreements(
  session: Session,
  shape: StagingLayout,
  { rows, isGrouped }: { rows: WorkTable; isGrouped: boolean },
  lineOf: (line: number) => number | undefined,
): Promise<Disagreements> {
  const found = new Disagreements(shape.spec);
  const slots = found.positions.map((f) => at(shape.slots, f));
  if (slots.length === 0 || shape.key.length === 0) return found;
  const key = shape.urn ? [`r.${shape.urn.name.name}`] : shape.groupOf('r');
  const parent = isGrouped ? `r.${GROUP}` : `DENSE_RANK() OVER (ORDER BY ${key})`;
  const flags = concatenated(slots.map((slot) => `CASE WHEN ${shape.isSet(slot, 'r')} THEN '1' ELSE '0' END`));
  await session.each(
    `SELECT ${parent}, r.${LINE}, ${flags}, ${shape.shown(slots, 'r')} FROM ${rows.sql} r
     WHERE ${all(...shape.key.map(({ name }) => !isGrouped && `r.${name} IS NOT NULL`))} ORDER BY 1, 2`,
    ([group, staged, says, ...values]) => {
      const line = lineOf(Number(staged));
      const said = values.map((value, i) => (says?.[i] === '1' ? value : undefined));
      if (line !== undefined) found.add(group, line, said);
    },
  );
  return found;
}
