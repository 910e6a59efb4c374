import { cpSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { listRuns } from '../../src/index.js';
import { onEach, partsFile } from '../services/support.js';
import { MISSING, type S3Server, startS3 } from '../support/file-servers.js';
import { noting } from '../support/noting.js';
import { daemon, furnish, lading, onMachine, sharedState } from '../support/serving.js';
import { csv, on, range, said, type Trial, until } from '../support/trial.js';
import { bucketInbox } from '../watches/support.js';
import { expireLocks } from './support.js';

/** Drains the queues from a folder that has only lading.yaml, under another host name. */
function drainElsewhere(t: Trial) {
  cpSync(join(t.folder, 'lading.yaml'), join(t.folder, 'bare/lading.yaml'));
  return lading(t, 'worker --drain --workspace bare', onMachine('bare'));
}

describe.skipIf(MISSING.s3)(`with storage${MISSING.s3 ? ` [needs ${MISSING.s3}]` : ''}`, () => {
  let server: S3Server;
  beforeAll(async () => {
    server = await startS3();
  });
  afterAll(() => server.stop());

  on(
    'postgres',
    'a worker with only lading.yaml does a run, which the first machine then retries and undoes',
    async (t) => {
      await furnish(t, { state: (await sharedState(t)).url, storage: (await bucketInbox(server)).from });
      await t.sql('ALTER TABLE stock ADD CONSTRAINT few CHECK (qty < 9)');
      t.file('templates/rules.csv', csv('sku,=qty', 'a,7', 'b,9'));
      t.template({ matrix: 'rules.csv', records: [{ table: 'stock' }] });
      const queued = await t.import(csv('sku', 'a', 'b'), { template: 'feed', async: true });
      expect(await drainElsewhere(t)).toMatchObject({ runs: [{ run: queued.run, status: 'partial' }] });
      expect((await t.show(queued)).errors).toMatchObject([{ line: 3 }]);
      await t.sql('ALTER TABLE stock DROP CONSTRAINT few');
      expect(await t.retry(queued)).toMatchObject({ status: 'completed' });
      expect(await t.undo(queued)).toMatchObject({ status: 'undone' });
      await t.has('SELECT * FROM stock', 'b|9');
    },
  );

  on(
    'postgres',
    'a run in rows mode goes on elsewhere if it was handed back, and not if only its machine has its log',
    async (t) => {
      const state = await sharedState(t);
      const { numbers } = noting(t, {}, { state: state.url, storage: (await bucketInbox(server)).from });
      async function stoppedAt(n: number, signal: NodeJS.Signals): Promise<string> {
        const { run } = await t.import(csv('n,after', `${n - 1},`, `${n},never`, `${n + 1},`), { template: 'feed' });
        const worker = daemon(t, 'worker --grace 0s');
        await until(() => numbers().includes(n));
        worker.child.kill(signal);
        await worker.done;
        await expireLocks(state.client, hostname());
        return run;
      }
      const handedBack = await stoppedAt(2, 'SIGTERM');
      expect(await drainElsewhere(t)).toMatchObject({ runs: [{ run: handedBack, status: 'partial' }] });
      const killed = await stoppedAt(5, 'SIGKILL');
      expect(await drainElsewhere(t)).toMatchObject({ runs: [{ run: killed, status: 'interrupted' }] });
      expect(numbers()).toEqual([1, 2, 3, 4, 5]);
      await lading(t, `retry ${killed}`);
      expect(numbers()).toEqual([1, 2, 3, 4, 5, 6]);
    },
  );
});

on('postgres', 'without storage, a worker elsewhere says what is missing', async (t) => {
  await furnish(t, { state: (await sharedState(t)).url });
  const { run } = await t.import(csv('n', '1'), { template: 'log', async: true });
  expect(await drainElsewhere(t)).toMatchObject({ runs: [{ status: 'error' }] });
  expect((await lading(t, `show ${run} --workspace bare`)).errors).toEqual([said(/Set "storage"/)]);
});

onEach(
  'quickbase',
  'a run that was killed in the middle of a service sends only the rest',
  async ({ t, fake, parts, feed }) => {
    const queued = await t.import(partsFile(6), { ...feed({ key: [], batch: 2 }), async: true });
    const { child, done } = daemon(t, 'worker');
    fake.onCall = async ({ body }) => {
      if (body.includes('k2') && child.kill('SIGKILL')) await done;
      return undefined;
    };
    await done;
    fake.onCall = () => undefined;
    await lading(t, 'worker --drain');
    expect(parts.rows('SKU')).toEqual(range(6, (i) => `k${i}`));
    expect(await listRuns({ workspace: t.folder })).toMatchObject({
      runs: [
        { retryOf: queued.run, rows: { imported: 2 } },
        { status: 'interrupted', rows: { imported: 2 } },
      ],
    });
  },
);
