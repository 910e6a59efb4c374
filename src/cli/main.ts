#!/usr/bin/env node
import { Console } from 'node:console';
import { CommanderError } from 'commander';
import { redact } from '../core/secrets.js';
import { stoppedResult } from '../run/result.js';
import { buildProgram } from './program.js';
import { importReport } from './reports/import.js';
import { print } from './run-command.js';

// A reader that has seen enough, such as `head`, closes the pipe. That is no fault of the run.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

// What a plugin logs must not get into the JSON.
if (process.argv.includes('--json')) Object.assign(console, new Console(process.stderr));

try {
  await buildProgram().parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) throw error;
  process.exitCode = error.exitCode;
  if (error.exitCode !== 0 && (error.code !== 'commander.help' || process.argv.includes('--json'))) {
    const cause = redact(error.code === 'commander.help' ? 'Name a command' : error.message)
      .replace(/^error: (.)/, (_, first: string) => first.toUpperCase())
      .replace(/\.?\n\((.*)\)/, '. $1');
    const message = `${cause}${/[.?]$/.test(cause) ? '' : '.'} See lading --help`;
    print(stoppedResult('error', [{ message }]), process.argv.includes('--json'), importReport);
  }
}
