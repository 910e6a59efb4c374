import { expect } from 'vitest';
import { daemon, furnish, type Json, serving, sharedState } from '../support/serving.js';
import { csv, on, range, until } from '../support/trial.js';

const [UPLOADS, AT_ONCE, ROWS] = [200, 20, 50];

on(
  'postgres',
  '200 uploads, 20 at a time, land each row once on three workers, of which one is killed midway',
  async (t) => {
    await furnish(t, { state: (await sharedState(t)).url });
    const { ask } = await serving(t, '--no-work');
    const victim = daemon(t, 'worker');
    const others = [daemon(t, 'worker'), daemon(t, 'worker')];
    const rest = range(UPLOADS, (i) => i).values();
    const runs = new Set<string>();
    const uploading = range(AT_ONCE, async () => {
      for (const i of rest) {
        // With force, nothing but the queue keeps a file from being appended twice.
        const body = csv('n', ...range(ROWS, (row) => String(i * ROWS + row)));
        const { code, run } = await ask(`POST /api/imports?template=log&filename=${i}.csv&async=true&force=true`, {
          body,
        });
        expect(code).toBe(202);
        runs.add(run);
      }
    });
    victim.child.stderr.on('data', () => {
      if (runs.size >= UPLOADS / 2 && /"run started"\}\n$/.test(victim.log())) victim.child.kill('SIGKILL');
    });
    await Promise.all(uploading);
    await until(async () => (await ask('GET /api/queues')).queues.length === 0);

    expect(victim.child.signalCode).toBe('SIGKILL');
    for (const worker of others) expect(worker.log()).toContain('run ended');
    await t.has('SELECT count(*), count(DISTINCT n) FROM log', `${UPLOADS * ROWS}|${UPLOADS * ROWS}`);
    const history: Json[] = (await ask('GET /api/runs?limit=1000')).runs;
    expect(new Map(history.map(({ run, status }) => [run, status]))).toEqual(
      new Map([...runs].map((run) => [run, 'completed'])),
    );
  },
);
