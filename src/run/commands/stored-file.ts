import { existsSync } from 'node:fs';
import { LadingError } from '../../core/errors.js';
import { downloadRun } from '../../history/files/sync.js';
import type { History } from '../../history/history.js';
import type { RunRecord } from '../../history/record.js';

/** The path of the history's copy of the file that a run read. */
export async function storedFileOf(history: History, run: RunRecord): Promise<string> {
  if (run.pipeline !== undefined)
    throw new LadingError(
      'invalid_option',
      `A pipeline's run has no file. Its imports have: "lading show ${run.run}" lists them`,
    );
  const origin = run.retryOf ? await history.find(run.retryOf) : run;
  await downloadRun(history, origin, true);
  const { storedFile } = history.requireFolder(origin);
  if (existsSync(storedFile)) return storedFile;
  throw new LadingError('run_files_missing', `Run ${run.run} ended before its file was stored. Import the file again`);
}
