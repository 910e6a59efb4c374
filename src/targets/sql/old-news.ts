import { append } from '../../lists.js';
import { lineOf } from '../journal.js';
import type { MergeJob } from '../target.js';
import type { Comparison } from './comparison.js';
import type { Stored } from './diff.js';
import { recordedIdentity } from './recorder.js';
import { LINE, type WorkTable } from './work.js';

/**
 * Keeps a retry from overwriting newer data. A row whose record has some is skipped. A parent is on many rows, so there
 * the row goes on for the sake of its other records, and the lines that must leave the parent alone are given back.
 */
export async function skipOldNews(
  { context, stage, intake }: Comparison,
  stored: Stored,
  outdated: NonNullable<MergeJob['outdated']>,
): Promise<WorkTable | undefined> {
  const { shape, work, repeats } = context;
  const identity = recordedIdentity(shape);
  const values = identity.map((column) => shape.dialect.exact(`t.${column.sql}`, column));
  const matches = new Map<string, number[]>();
  for (const rows of [stage.table, ...(repeats ? [repeats.rows] : [])]) {
    await work.session.each(
      `SELECT s.${LINE}, ${values} FROM ${rows.sql} s JOIN ${stored.sql} t ON ${stored.match}`,
      ([line, ...id]) => append(matches, lineOf(id), Number(line)),
    );
  }
  const reasons = await outdated(
    shape.table,
    identity.map(({ name }) => name),
    matches,
  );
  if (!intake.twins) {
    for (const [line, reason] of reasons)
      intake.verdicts.add({
        line,
        skipped: true,
        message: `Skipped, because ${reason}. Add --force to import it all the same`,
      });
    return undefined;
  }
  const spared = [...matches.values()].filter((lines) => lines.some((line) => reasons.has(line))).flat();
  return work.fill('spared', { [LINE]: Float64Array.from(spared).sort() });
}
