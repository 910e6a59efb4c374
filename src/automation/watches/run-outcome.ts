// Tells a run that has dealt with its file from one that must be made again.

import { type Issue, isExternalFault, isRetryable, LadingError } from '../../core/errors.js';
import type { History } from '../../history/history.js';
import { isAliveOnThisHost, type Owner } from '../../history/owner.js';
import type { RunRecord } from '../../history/record.js';
import { detect } from '../../run/prepare/detect.js';
import { findSetupErrors } from '../../run/prepare/setup-errors.js';
import type { ImportResult } from '../../run/result.js';
import type { Input } from '../../sources/input/input.js';
import type { CurrentFile } from './state.js';
import type { Watch } from './watch.js';

/** The file in hand must wait, and the later ones behind it. The history has a run that shows why. */
export class FileBlockedError extends LadingError {}

export function fileBlocked({ name }: Pick<CurrentFile, 'name'>, causes: Issue[]): FileBlockedError {
  return new FileBlockedError([
    ...causes,
    { message: `${name} is tried again at the next pass, and later files wait for it` },
  ]);
}

/**
 * What stopped a run through no fault of its file. Of the rows' own errors, only those count that may pass, such as
 * for a row that an outage left unsent. In rows mode, a method that fails for one row has not stopped the run.
 */
export function findExternalError({ errors, mode }: Pick<ImportResult, 'errors' | 'mode'>): Issue | undefined {
  return errors.find((error) => (error.line && !error.file ? !mode && isRetryable([error]) : isExternalFault([error])));
}

export function fitsNoTemplate({ status, errors }: Pick<ImportResult, 'status' | 'errors'>): boolean {
  const cause = errors[0]?.message ?? '';
  return (
    status === 'validation_error' || /^(?:No template fits|Several templates fit|Say where the rows go)/.test(cause)
  );
}

/** With no template named, any that might fit the file counts. */
export async function setupErrorsFor({ workspace, importOptions }: Watch, input: Input): Promise<Issue[]> {
  const { template } = importOptions;
  return template
    ? findSetupErrors(workspace, template, importOptions)
    : (await detect(workspace, input, importOptions)).errors;
}

const isAtWork = (owner: Owner) => owner.pid !== process.pid && isAliveOnThisHost(owner);

/** The record of a run that an earlier turn began, once it is certain. Call it only with the turn in hand. */
export async function recoverPreviousRun(history: History, id: string): Promise<RunRecord | undefined> {
  const [found] = await history.store.find({ id });
  if (!found || (found.status !== 'running' && !found.pending)) return found;
  if (isAtWork(found.owner))
    throw new FileBlockedError(
      `Run ${id} is still at work, in process ${found.owner.pid}. Wait for it, or end that process`,
    );
  // Its watcher has lost the turn, and so can no longer commit, even if it is alive on another machine.
  await history.store.change(id, ({ owner, pending }) => ({
    owner: { ...owner, gone: true },
    pending: pending && { ...pending, owner: undefined },
  }));
  await history.recoverAndExpire();
  const run = await history.find(id);
  // A commit of an undo says nothing about the import.
  if (run.pending && run.status === 'interrupted')
    throw new FileBlockedError(`Whether run ${id} landed is not known yet. Make its database reachable`);
  return run;
}
