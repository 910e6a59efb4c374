import { randomBytes } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ListObjectVersionsCommand, PutBucketVersioningCommand } from '@aws-sdk/client-s3';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { erase, pull, push } from '../../src/history/storage.js';
import { watchOnce } from '../../src/watches/index.js';
import { Workspace } from '../../src/workspace/workspace.js';
import { MISSING, type S3Server, startS3 } from '../support/file-servers.js';
import { on, type Trial } from '../support/trial.js';
import { bucketInbox, localInbox, numbers, sharedState, Watched } from './support.js';

/** A workspace with the same settings and templates, and nothing else. */
function otherMachine(t: Trial, name = 'other'): string {
  const folder = join(t.folder, name);
  mkdirSync(folder);
  for (const each of ['lading.yaml', 'templates'].filter((each) => existsSync(join(t.folder, each))))
    cpSync(join(t.folder, each), join(folder, each), { recursive: true });
  return folder;
}

describe.skipIf(MISSING.s3)(`storage${MISSING.s3 ? ` [needs ${MISSING.s3}]` : ''}`, () => {
  let server: S3Server;
  beforeAll(async () => {
    server = await startS3();
  });
  afterAll(() => server.stop());

  async function twoMachines(t: Trial) {
    const bucket = await bucketInbox(server);
    t.file('lading.yaml', JSON.stringify({ storage: bucket.from }));
    return { bucket, here: await Workspace.open(t.folder), there: await Workspace.open(otherMachine(t)) };
  }
  const textIn = ({ folder }: Workspace, name: string) => readFileSync(join(folder, '.lading/runs/r1', name), 'utf8');

  on('sqlite', "a folder travels whole, and each machine's changes reach the other", async (t) => {
    const { here, there } = await twoMachines(t);
    const big = randomBytes(3 << 20).toString('hex');
    for (const [name, text] of Object.entries({ file: big, 'details.json': '1', 'lines.tsv.gz': '', 'file.part': 'x' }))
      t.file(`.lading/runs/r1/${name}`, text);
    await push(here, 'r1');
    await pull(there, 'r1', false);
    expect(readdirSync(join(there.folder, '.lading/runs/r1'))).toEqual(['details.json', 'lines.tsv.gz', 'synced.json']);
    t.file('other/.lading/runs/r1/details.json', '22');
    await pull(there, 'r1');
    expect([textIn(there, 'file') === big, textIn(there, 'details.json')]).toEqual([true, '22']);
    await push(there, 'r1');
    // What this machine has not changed is not sent over the other's newer copy.
    await push(here, 'r1');
    await pull(here, 'r1');
    expect(textIn(here, 'details.json')).toBe('22');
  });

  on('sqlite', 'a damaged object is refused, and an index cannot name a path', async (t) => {
    const { bucket, here, there } = await twoMachines(t);
    t.file('.lading/runs/r1/file', numbers(1));
    await push(here, 'r1');
    const [object = ''] = await bucket.names();
    await bucket.put(object, numbers(7));
    await expect(pull(there, 'r1')).rejects.toThrow(/runs\/r1\/file.* is missing or damaged/);
    expect(readdirSync(join(there.folder, '.lading/runs/r1'))).toEqual([]);
    await bucket.put('runs/r1/index.json', JSON.stringify({ '../../x.json': '0' }));
    await pull(there, 'r1');
    expect(readdirSync(join(there.folder, '.lading'))).toEqual(['runs']);
  });

  on('sqlite', "erasing leaves no version of a run's objects, and all of another's", async (t) => {
    const { bucket, here } = await twoMachines(t);
    const Bucket = bucket.bucket;
    await server.client.send(
      new PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status: 'Enabled' } }),
    );
    for (const run of ['r1', 'r12']) {
      t.file(`.lading/runs/${run}/file`, numbers(1));
      await push(here, run);
    }
    await erase(here, 'r1');
    const { Versions = [], DeleteMarkers = [] } = await server.client.send(new ListObjectVersionsCommand({ Bucket }));
    expect([...Versions, ...DeleteMarkers].map(({ Key }) => Key?.split('/')[2])).toEqual(['r12', 'r12']);
  });

  on('postgres', 'another machine imports the file that a dead watcher had stored', async (t) => {
    const bucket = await bucketInbox(server);
    const inbox = localInbox(t);
    const w = await Watched.on(t, { from: inbox.folder }, {}, { state: await sharedState(t), storage: bucket.from });
    await inbox.put('a.csv', numbers(1));
    await w.killedAt('stored');
    rmSync(join(inbox.folder, 'a.csv'));
    expect(await watchOnce(undefined, { workspace: otherMachine(t) })).toMatchObject({
      runs: [{ status: 'completed' }],
    });
    expect(await w.logged()).toEqual([1]);
    expect((await bucket.names()).filter((name) => name.includes('watch-'))).toEqual([]);
  });
});
