// Accounts for the rows of a run that died with a part written, into a service or in rows mode.

import type { Issue } from '../../core/errors.js';
import { LineSet } from '../../core/line-set.js';
import { repairList } from '../files/append-only.js';
import type { RunFolder } from '../files/run-folder.js';
import { decodeFailure, encodeFailure } from '../files/stored-issues.js';

import type { RowCounts, RunDetails } from '../record.js';

const MOST_LISTED = 100;

/** Why a row did not land. */
export type RowFailure = Omit<Issue, 'line'> & { skipped?: boolean };

/** Counts the rows of a run that died, and adds to its failures the rows that it had not got to list there. */
export async function accountForRows(
  folder: RunFolder,
  missOf: (line: number) => RowFailure | undefined,
): Promise<RowCounts> {
  const rows = { read: 0, imported: 0, skipped: 0, failed: 0 };
  const told = new LineSet();
  let errors: Issue[] = [];
  const first = () => errors.sort((a, b) => (a.line ?? 0) - (b.line ?? 0)).slice(0, MOST_LISTED);
  const fail = (problem: Issue) => {
    rows.failed++;
    if (errors.push(problem) > 2 * MOST_LISTED) errors = first();
    return problem;
  };
  async function* untold() {
    for await (const stretches of folder.read('lines')) {
      for (const [start, end] of stretches) {
        for (let line = Number(start); line <= Number(end); line++) {
          rows.read++;
          if (told.has(line)) continue;
          const miss = missOf(line);
          if (!miss) rows.imported++;
          else {
            const { skipped = false, ...problem } = { line, ...miss };
            if (skipped) rows.skipped++;
            yield encodeFailure(skipped ? problem : fail(problem), skipped);
          }
        }
      }
    }
  }
  await repairList(
    folder,
    'failures',
    (row) => {
      const { line, skipped, issue } = decodeFailure(row);
      told.add(line);
      if (skipped) rows.skipped++;
      else fail({ line, ...issue });
    },
    untold(),
  );
  await folder.save('details', { errors: first(), warnings: [] } satisfies RunDetails);
  return rows;
}
