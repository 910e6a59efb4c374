import type { ImportOptions, ImportResult } from '../index.js';
import { ProgressBar } from './progress-bar.js';
import { report } from './report.js';
import { painterFor } from './terminal.js';

const EXIT_CODES = { completed: 0, partial: 2, validation_error: 1, validation_failed: 1, error: 1 };
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export function finish(result: ImportResult, json: boolean, template?: string): void {
  const exitCode = EXIT_CODES[result.status];
  const stream = json || exitCode !== 1 ? process.stdout : process.stderr;
  stream.write(json ? `${JSON.stringify(result, null, 2)}\n` : report(result, painterFor(stream), template));
  process.exitCode = exitCode;
}

export async function runCommand(
  name: 'importFile' | 'plan' | 'testTemplate',
  file: string,
  options: ImportOptions,
  json: boolean,
): Promise<void> {
  const controller = new AbortController();
  // A second signal ends the process at once, and the database rolls back by itself.
  const abort = () => controller.abort();
  for (const signal of SIGNALS) process.once(signal, abort);
  if (file === '-' && process.stdin.isTTY) process.stderr.write('Type or paste the rows, and end with Ctrl-D.\n');
  const bar = new ProgressBar(process.stderr);
  const library = await import('../index.js');
  const result = await library[name](file, { ...options, signal: controller.signal, onProgress: bar.update });
  bar.stop();
  finish(result, json, name === 'testTemplate' ? file : options.template);
}
