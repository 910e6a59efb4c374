import { fork } from 'node:child_process';
import { createRequire } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { messageOf } from '../../core/errors.js';
import type { Job, Outcome } from './job.js';

export interface Limits {
  seconds: number;
  megabytes: number;
}

/** Runs a job in a child process, which has no environment variables and cannot evaluate strings as code. */
export async function runInSandbox(job: Job, limits: Limits, signal?: AbortSignal): Promise<Outcome> {
  signal?.throwIfAborted();
  const fromSource = import.meta.url.endsWith('.ts');
  const loader = fromSource ? ['--import', pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href] : [];
  const child = fork(fileURLToPath(new URL(fromSource ? 'host.ts' : 'host.js', import.meta.url)), {
    execArgv: [...loader, '--disallow-code-generation-from-strings', `--max-old-space-size=${limits.megabytes}`],
    // Results must not depend on the machine's time zone.
    env: { TZ: 'UTC' },
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    serialization: 'advanced',
    signal,
    killSignal: 'SIGKILL',
  });
  let outOfMemory = false;
  child.stderr?.on('data', (text: Buffer) => {
    outOfMemory ||= /out of memory|invalid (?:size|array length)/i.test(String(text));
  });
  let timer: NodeJS.Timeout | undefined;
  const outcome = await new Promise<Outcome>((resolve) => {
    timer = setTimeout(resolve, limits.seconds * 1000, { kind: 'time' });
    child.on('message', resolve);
    child.on('error', (error) => resolve({ kind: 'crash', message: messageOf(error) }));
    child.on('close', (code, exitSignal) =>
      resolve(
        outOfMemory ? { kind: 'memory' } : { kind: 'crash', message: `its process ended with ${exitSignal ?? code}` },
      ),
    );
    // A send fails only if the process has ended, which the handlers above report.
    child.send(job, () => {});
  });
  clearTimeout(timer);
  child.kill('SIGKILL');
  signal?.throwIfAborted();
  return outcome;
}
