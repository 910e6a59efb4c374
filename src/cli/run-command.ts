import { createRequire } from 'node:module';
import type { ImportOptions, Refused } from '../index.js';
import { ProgressBar } from './progress-bar.js';
import { toJson } from './remedies.js';
import { importReport } from './reports/import.js';
import { errorLines } from './reports/layout.js';
import { type Paint, painterFor } from './terminal.js';

const EXIT_CODES: Record<string, number> = { completed: 0, queued: 0, undone: 0, partial: 2 };
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export const library = () => import('../index.js');

/** Loading is most of a small import's time. `require` reads a few hundred modules a sixth quicker than `import` does. */
const loadImportFunctions = async (): Promise<typeof import('../automation/imports.js')> =>
  // Under a loader of TypeScript, it would make a second copy of each.
  process.features.require_module && import.meta.url.endsWith('.js')
    ? createRequire(import.meta.url)('../automation/imports.js')
    : import('../automation/imports.js');

const exitCodeOf = (result: object) => EXIT_CODES['status' in result ? String(result.status) : ''] ?? 1;

/** Prints a result as JSON or for people, and sets the exit code. With exit code 1, people get it on standard error. */
export function print<Result extends object>(
  result: Result,
  json: boolean,
  forPeople: (result: Result, paint: Paint) => string[][],
  exitCode = exitCodeOf(result),
): void {
  const stream = json || exitCode !== 1 ? process.stdout : process.stderr;
  const sections = json ? [[toJson(result, 2)]] : forPeople(result, painterFor(stream));
  const texts = sections.filter(({ length }) => length > 0).map((lines) => lines.join('\n'));
  stream.write(`${texts.join('\n\n')}\n`);
  process.exitCode = exitCode;
}

const isRefused = (result: object): result is Refused =>
  'status' in result && result.status === 'error' && !('run' in result);

/** For a command that exits 0 whatever became of the runs, and 1 only if it could not do its own job. */
export function printOrFail<Result extends object>(
  result: Result | Refused,
  json: boolean,
  forPeople: (result: Result, paint: Paint) => string[][],
): void {
  if (isRefused(result)) print(result, json, ({ errors }, paint) => [errorLines(errors, paint)]);
  else print(result, json, forPeople, 0);
}

/** A second signal ends the process at once. A database then rolls back by itself, and a worker's runs are taken up. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of SIGNALS) process.once(name, () => controller.abort());
  return controller.signal;
}

/** Runs something long, with a progress bar, so that a signal stops it cleanly. */
export async function withProgress<Result>(
  work: (options: Pick<ImportOptions, 'signal' | 'onProgress'>) => Promise<Result>,
): Promise<Result> {
  const bar = new ProgressBar(process.stderr);
  return work({ signal: stopSignal(), onProgress: bar.update }).finally(() => bar.stop());
}

export async function runCommand(
  name: 'importFile' | 'plan' | 'testTemplate' | 'retry',
  subject: string | undefined,
  options: ImportOptions,
  json: boolean,
): Promise<void> {
  if (subject === '-' && process.stdin.isTTY) process.stderr.write('Type or paste the rows, and end with Ctrl-D.\n');
  const isImport = name === 'importFile' || name === 'plan';
  const result = await withProgress(async (watch) => {
    const call = isImport ? (await loadImportFunctions())[name] : (await library())[name];
    return call(subject as string, { ...options, ...watch });
  });
  const isDetected = isImport && options.template === undefined;
  print(result, json, (_, paint) => importReport(result, paint, isDetected));
}
