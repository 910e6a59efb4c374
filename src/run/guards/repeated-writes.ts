import type { Connection } from '../../config/workspace.js';
import { LadingError } from '../../core/errors.js';
import { addressOf } from '../../history/address.js';
import { refuseConcurrent, refuseRetryAfterUndo } from '../../history/guards/concurrent-runs.js';
import { refuseRetryAfterRejects, refuseSecondAppend } from '../../history/guards/duplicate-appends.js';
import type { History } from '../../history/history.js';
import type { TableWrite } from '../../history/record.js';
import { RowAttempts } from '../../history/row-mode/attempts.js';
import { stillFailed } from '../../history/still-failed.js';
import type { BoundTemplate } from '../../mapping/bind/bound-template.js';
import type { Table } from '../../targets/target.js';
import type { Retry } from '../context.js';
import type { RejectsImport } from '../rejects/rejects-import.js';

interface Intent {
  fitting: BoundTemplate;
  connection: Connection;
  retry: Retry | undefined;
  rejects: RejectsImport | undefined;
  force: boolean | undefined;
  /** A table that the run makes, to which nothing can have been appended. */
  drafted: Table | undefined;
  sha256(): Promise<string>;
}

export const writesOf = ({ records, merged }: BoundTemplate): TableWrite[] =>
  records
    .filter((_, i) => merged.includes(i))
    .map(({ table: { id, partOf, name }, key, urn }) => ({
      table: { id, partOf, name },
      appends: key.length === 0 && !urn,
    }));

/** Brings the history up to date on the runs that had the tables last, and refuses to write beside one that is not done. Call it with the tables locked. */
export async function syncWithOtherRuns(
  history: History,
  { fitting, connection, retry, rejects, force, sha256 }: Intent,
): Promise<void> {
  await history.resolvePendingCommits(
    connection,
    fitting.records.map(({ table }) => table),
  );
  await history.recoverAndExpire(connection);
  if (force) return;
  if (retry) await refuseRetryAfterUndo(history, retry.origin);
  const hasOldRows = retry !== undefined || rejects !== undefined;
  await refuseConcurrent(history, { target: addressOf(connection), writes: writesOf(fitting), hasOldRows, sha256 });
}

/** Refuses what would land rows twice. Call it with the tables locked, so that no other import can get in between the look and the write. */
export async function refuseRepeatedWrites(
  history: History,
  { fitting, connection, retry, rejects, force, drafted, sha256 }: Intent,
): Promise<void> {
  if (retry) {
    const failed = await stillFailed(history, retry.retried, force);
    if ([...retry.lines].some((line) => !failed.has(line)))
      throw new LadingError('Another run has just landed some of these rows. Run this one again');
    const held =
      retry.origin.mode && !fitting.rowActions && !force ? (await RowAttempts.of(history, retry.retried)).unsure : [];
    if ([...held].some((line) => retry.lines.has(line)))
      throw new LadingError(
        'The effect of some of these rows is unknown, and only rows mode can hold them back. Retry in that, or add --force',
      );
  }
  const appended = fitting.records
    .filter(({ key, urn, table }, i) => fitting.merged.includes(i) && key.length === 0 && !urn && table !== drafted)
    .map(({ table }) => table);
  await rejects?.refuseRace(appended);
  if (appended.length === 0 || force) return;
  if (retry) return refuseRetryAfterRejects(history, retry.retried, appended);
  await refuseSecondAppend(history, addressOf(connection), await sha256(), appended, rejects?.context.restart?.run);
}
