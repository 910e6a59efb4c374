import { append } from '../../../core/lists.js';
import { encodeCells } from '../../journal.js';
import { staleRow } from '../../rule-errors.js';
import type { MergeJob } from '../../target.js';
import { LINE, type WorkTable } from '../work-tables.js';
import type { Comparison } from './comparison.js';
import type { StoredRecords } from './diff.js';

/**
 * Stops a retry from overwriting newer data, by skipping each row whose record has newer data. For a parent record the
 * row is still needed for its other records, so this returns the lines that must not update the parent.
 */
export async function skipStaleRows(
  { context, stage, staged }: Comparison,
  stored: StoredRecords,
  findStaleRows: NonNullable<MergeJob['findStaleRows']>,
): Promise<WorkTable | undefined> {
  const { layout, work, repeats } = context;
  const ids = layout.identity.map(({ name, column }) => `t.${column.sql} AS ${name}`);
  const sources = [stage.table, ...(repeats ? [repeats.rows] : [])];
  const matched: WorkTable[] = [];
  for (const rows of sources) {
    matched.push(
      await work.createAs(
        'matched',
        `SELECT s.${LINE}, ${ids} FROM ${rows.sql} s JOIN ${stored.sql} t ON ${stored.match}`,
        layout.identityColumns,
      ),
    );
  }
  const matchesBy = async (names: string[]) => {
    const columns = names.flatMap(
      (name) => [...layout.table.fields, ...(layout.table.identity ?? [])].find((column) => column.name === name) ?? [],
    );
    const values = columns.map((column) => layout.dialect.exactText(`t.${column.sql}`, column));
    const matches = new Map<string, number[]>();
    for (const rows of matched) {
      await work.session.each(
        `SELECT ${[`c.${LINE}`, ...values]} FROM ${rows.sql} c JOIN ${layout.table.sql} t ON ${layout.identifies('c', 't')}`,
        ([line, ...id]) => append(matches, encodeCells(id), Number(line)),
      );
    }
    return matches;
  };
  const reasons = await findStaleRows(layout.table, matchesBy);
  if (!staged.duplicateParents) {
    for (const [line, reason] of reasons) staged.failedRows.add({ line, skipped: true, ...staleRow(reason) });
    return undefined;
  }
  const byRecord = await matchesBy(layout.identity.map(({ column }) => column.name));
  const staleLines = [...byRecord.values()].filter((lines) => lines.some((line) => reasons.has(line))).flat();
  return work.createLineList('stale', staleLines);
}
