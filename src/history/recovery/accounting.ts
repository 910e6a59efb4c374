// Counts the rows of a run that died after some writes, to a service or in rows mode.

import type { Issue } from '../../core/errors.js';
import { LineSet } from '../../core/line-set.js';
import { noRows } from '../counts.js';
import { repairList } from '../files/append-only.js';
import type { RunFolder } from '../files/run-folder.js';
import { decodeFailure, encodeFailure } from '../files/stored-issues.js';

import type { RowCounts, RunDetails } from '../record.js';

const MAX_LISTED_ERRORS = 100;

/** Why a row was not imported. */
export type RowFailure = Omit<Issue, 'line'> & { skipped?: boolean };

/** Also adds to the `failures` list the rows that the run had not listed yet. */
export async function accountForRows(
  folder: RunFolder,
  failureOf: (line: number) => RowFailure | undefined,
): Promise<RowCounts> {
  const rows = noRows();
  const listed = new LineSet();
  let errors: Issue[] = [];
  const firstErrors = () => errors.sort((a, b) => (a.line ?? 0) - (b.line ?? 0)).slice(0, MAX_LISTED_ERRORS);
  const countFailure = (issue: Issue) => {
    rows.failed++;
    if (errors.push(issue) > 2 * MAX_LISTED_ERRORS) errors = firstErrors();
    return issue;
  };
  async function* unlistedFailures() {
    for await (const ranges of folder.read('lines')) {
      for (const [start, end] of ranges) {
        for (let line = Number(start); line <= Number(end); line++) {
          rows.read++;
          if (listed.has(line)) continue;
          const failure = failureOf(line);
          if (!failure) rows.imported++;
          else {
            const { skipped = false, ...issue } = { line, ...failure };
            if (skipped) rows.skipped++;
            yield encodeFailure(skipped ? issue : countFailure(issue), skipped);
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
      listed.add(line);
      if (skipped) rows.skipped++;
      else countFailure({ line, ...issue });
    },
    unlistedFailures(),
  );
  await folder.save('details', { errors: firstErrors(), warnings: [] } satisfies RunDetails);
  return rows;
}
