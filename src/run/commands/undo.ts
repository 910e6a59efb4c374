import { setTimeout as sleep } from 'node:timers/promises';
import { milliseconds } from '../../config/duration.js';
import type { Connection } from '../../config/workspace.js';
import { type Issue, LadingError } from '../../core/errors.js';
import { findConnection } from '../../history/address.js';
import { byRecord } from '../../history/counts.js';
import type { History } from '../../history/history.js';
import { thisUser } from '../../history/owner.js';
import { isParentRun } from '../../history/parent-runs.js';
import { hasLanded, type RunRecord } from '../../history/record.js';
import { connect } from '../../targets/connect.js';
import type { Manifest } from '../../targets/journal.js';
import type { Table, Target, UndoChange, UndoCounts } from '../../targets/target.js';
import { checkOptions, type ImportOptions } from '../options.js';
import { toLadingError } from '../prepare/catalog.js';
import { MAX_LISTED } from '../result.js';
import { RowCounter } from '../row-counter.js';
import { inLockOrder, lockTable } from '../table-locks.js';
import { undoParentRun } from './parent-runs.js';
import { whyNotUndoable } from './undo-refusal.js';
import { toRefused, withRun } from './with-history.js';

export interface UndoOptions
  extends Pick<ImportOptions, 'workspace' | 'to' | 'force' | 'lockTimeout' | 'signal' | 'onProgress'> {
  /** Rehearses the undo and takes it back, to show what it would do. */
  plan?: boolean;
}

export interface UndoResult {
  run: string;
  /** `partial` if some records were left as they are, each with an error. */
  status: 'undone' | 'partial' | 'error';
  records: Record<string, UndoCounts>;
  errors: Issue[];
  warnings: Issue[];
  /** Under a plan: the first 100 by line. */
  changes?: UndoChange[];
}

function undoable(run: RunRecord): Manifest {
  const { manifest, status, undone } = run;
  const refusal = (reason: string) => new LadingError(`Run ${run.run} cannot be undone, because ${reason}`);
  if (undone) throw refusal(`it was undone already, on ${undone.at.slice(0, 10)}`);
  if (run.pending) throw refusal('a commit of it is under way, or its outcome is not known yet');
  if (status === 'queued') throw refusal(`it is still queued. Take it out with: lading cancel ${run.run}`);
  if (!hasLanded(run) || !manifest)
    throw refusal(status === 'running' ? 'it is still running' : `it ended as ${status}, and wrote nothing`);
  const obstacle = whyNotUndoable(run);
  if (obstacle) throw refusal(obstacle);
  return manifest;
}

async function undoOn(
  target: Target,
  history: History,
  found: RunRecord,
  connection: Connection,
  options: UndoOptions,
  timeout: string,
) {
  const report = (phase: 'waiting' | 'writing') => {
    options.onProgress?.({ phase, rows: 0, failed: 0, fraction: 1 });
    options.signal?.throwIfAborted();
  };
  const tables = undoable(found).records.map(({ table: { schema, name } }) => (schema ? `${schema}.${name}` : name));
  const described: Table[] = [];
  for (const name of tables) {
    const table = await target.describe(name);
    if (!('others' in table)) described.push(table);
  }
  for (const table of inLockOrder(described)) await lockTable(target, table, timeout, () => report('waiting'));
  // Another undo may have had its turn first.
  await history.resolvePendingCommits(connection, described);
  const run = await history.find(found.run);
  const manifest = undoable(run);
  report('writing');
  if (!options.plan) await target.prepareMark();
  const left = new RowCounter();
  const journal = history.requireFolder(run);
  const inFile = await journal.fileLines();
  const { records, changes, stop } = await target.undo({
    manifest,
    plan: options.plan,
    journal,
    limit: options.plan ? MAX_LISTED : 0,
    onNotUndone: (problem) => left.fail({ ...problem, line: problem.line && inFile(problem.line) }),
  });
  await sleep(0);
  // What an undo did to a service stands, so a signal now is too late.
  if (target.capabilities.transactions) options.signal?.throwIfAborted();
  return {
    records: byRecord(Object.entries(records)),
    changes: changes.map((change) => ({ ...change, line: inFile(change.line) })),
    stop,
    errors: left.firstFailures,
  };
}

/** Puts back what a run changed, in one transaction if the target has them, and leaves alone whatever that would cost anyone. It does not reject. */
export async function undo(id: string, { plan, ...settings }: UndoOptions = {}): Promise<UndoResult> {
  const options = { ...settings, plan };
  try {
    checkOptions(settings);
    return await withRun(id, options, async (history, run): Promise<UndoResult> => {
      if (isParentRun(run))
        return undoParentRun(history, run, { plan, refuse: undoable }, (part) => undo(part.run, options));
      undoable(run);
      const folder = history.requireFolder(run);
      const connection = await findConnection(run, history.workspace, options.to, options.force);
      const timeout = options.lockTimeout ?? history.workspace.settings.value.lockTimeout ?? '10m';
      const target = await connect(connection.url, {
        folder: connection.folder,
        intent: 'import',
        create: false,
        lockTimeout: milliseconds(timeout),
      });
      const interrupt = () => target.interrupt().catch(() => {});
      options.signal?.addEventListener('abort', interrupt);
      try {
        const { records, changes, errors, stop } = await undoOn(target, history, run, connection, options, timeout);
        if (stop) return { run: run.run, status: 'error', records, errors: [...stop.issues, ...errors], warnings: [] };
        const result: UndoResult = {
          run: run.run,
          status: errors.length > 0 ? 'partial' : 'undone',
          records,
          errors,
          warnings: [],
        };
        if (plan) return { ...result, changes };
        await folder.save('undo', errors);
        const undone = { at: new Date().toISOString(), user: thisUser(), records };
        const isRecorded = await history.commit(run.run, target, connection, { status: 'undone', undone }, () =>
          options.onProgress?.({ phase: 'committing', rows: 0, failed: 0, fraction: 1 }),
        );
        if (isRecorded) await target.clearMark?.();
        return result;
      } catch (error) {
        throw options.signal?.aborted && !(error instanceof LadingError)
          ? new LadingError('The undo was interrupted')
          : toLadingError(error, target);
      } finally {
        options.signal?.removeEventListener('abort', interrupt);
        await target.close();
      }
    });
  } catch (error) {
    return { run: id, ...toRefused(error), records: {}, warnings: [] };
  }
}
