// The sandbox process. Saxon runs in a worker thread, because only a thread can get a deep stack on every system, and
// because the main thread must stay free to notice when Lading exits.
import { Worker } from 'node:worker_threads';
import { messageOf, systemCodeOf } from '../../core/errors.js';
import type { Job, Outcome } from './job.js';

// XSLT 1.0 has no loop but recursion, so a stylesheet may well go one call deeper for each row.
const STACK_MEGABYTES = 64;

function engineUrl(): URL {
  if (!import.meta.url.endsWith('.ts')) return new URL('engine.js', import.meta.url);
  // Run from source: a thread does not inherit the TypeScript loader.
  const [loader, engine] = [import.meta.resolve('tsx/esm/api'), new URL('engine.ts', import.meta.url)];
  const start = `(await import(${JSON.stringify(loader)})).register(); await import(${JSON.stringify(engine)});`;
  return new URL(`data:text/javascript,${encodeURIComponent(start)}`);
}

const answer = (outcome: Outcome) => process.send?.(outcome);

process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
process.on('message', (job: Job) => {
  new Worker(engineUrl(), { workerData: job, execArgv: [], resourceLimits: { stackSizeMb: STACK_MEGABYTES } })
    .on('message', answer)
    .on('error', (error) =>
      answer(
        systemCodeOf(error) === 'ERR_WORKER_OUT_OF_MEMORY'
          ? { kind: 'memory' }
          : { kind: 'crash', message: messageOf(error) },
      ),
    );
});
