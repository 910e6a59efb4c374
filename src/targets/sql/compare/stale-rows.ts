import { append } from '../../../core/lists.js';
import { encodeCells } from '../../journal.js';
import type { MergeJob } from '../../target.js';
import { LINE, type WorkTable } from '../work-tables.js';
import type { Comparison } from './comparison.js';
import type { StoredRecords } from './diff.js';

/**
 * Keeps a retry from overwriting newer data. A row whose record has some is skipped. A parent is on many rows, so there
 * the row goes on for the sake of its other records, and the lines that must leave the parent alone are given back.
 */
export async function skipStaleRows(
  { context, stage, staged: intake }: Comparison,
  stored: StoredRecords,
  outdated: NonNullable<MergeJob['findStaleRows']>,
): Promise<WorkTable | undefined> {
  const { layout: shape, work, repeats } = context;
  const ids = shape.identity.map(({ name, column }) => `t.${column.sql} AS ${name}`);
  const sources = [stage.table, ...(repeats ? [repeats.rows] : [])];
  const matched: WorkTable[] = [];
  for (const rows of sources) {
    matched.push(
      await work.createAs(
        'matched',
        `SELECT s.${LINE}, ${ids} FROM ${rows.sql} s JOIN ${stored.sql} t ON ${stored.match}`,
        shape.identityColumns,
      ),
    );
  }
  const matchesBy = async (names: string[]) => {
    const columns = names.flatMap(
      (name) => [...shape.table.fields, ...(shape.table.identity ?? [])].find((column) => column.name === name) ?? [],
    );
    const values = columns.map((column) => shape.dialect.exactText(`t.${column.sql}`, column));
    const matches = new Map<string, number[]>();
    for (const rows of matched) {
      await work.session.each(
        `SELECT ${[`c.${LINE}`, ...values]} FROM ${rows.sql} c JOIN ${shape.table.sql} t ON ${shape.identifies('c', 't')}`,
        ([line, ...id]) => append(matches, encodeCells(id), Number(line)),
      );
    }
    return matches;
  };
  const reasons = await outdated(shape.table, matchesBy);
  if (!intake.duplicateParents) {
    for (const [line, reason] of reasons)
      intake.failedRows.add({
        line,
        skipped: true,
        message: `Skipped, because ${reason}. Add --force to import it all the same`,
      });
    return undefined;
  }
  const byRecord = await matchesBy(shape.identity.map(({ column }) => column.name));
  const spared = [...byRecord.values()].filter((lines) => lines.some((line) => reasons.has(line))).flat();
  return work.createFromLists('spared', { [LINE]: Float64Array.from(spared).sort() });
}
