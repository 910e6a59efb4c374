import { randomBytes } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ListObjectVersionsCommand, PutBucketVersioningCommand } from '@aws-sdk/client-s3';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { watchOnce } from '../../src/automation/watches/index.js';
import { Workspace } from '../../src/config/workspace.js';
import { downloadFolder, eraseFromBucket, uploadFolder } from '../../src/history/files/bucket.js';
import { listRuns, purge, retry, runPipeline, showRun, undo } from '../../src/index.js';
import { MISSING, type S3Server, startS3 } from '../support/file-servers.js';
import { freePort } from '../support/servers.js';
import { csv, on, said, type Trial } from '../support/trial.js';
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
    for (const [name, text] of Object.entries({
      file: big,
      'details.json': '1',
      'lines.tsv.gz': '',
      'file.part': 'x',
      'documents/é 1.html': 'y',
    }))
      t.file(`.lading/runs/r1/${name}`, text);
    await uploadFolder(here, 'r1');
    await downloadFolder(there, 'r1', { withFile: false });
    expect(readdirSync(join(there.folder, '.lading/runs/r1'))).toEqual([
      'details.json',
      'documents',
      'lines.tsv.gz',
      'synced.json',
    ]);
    expect(textIn(there, 'documents/é 1.html')).toBe('y');
    t.file('other/.lading/runs/r1/details.json', '22');
    await downloadFolder(there, 'r1');
    expect([textIn(there, 'file') === big, textIn(there, 'details.json')]).toEqual([true, '22']);
    await uploadFolder(there, 'r1');
    // What this machine has not changed is not sent over the other's newer copy.
    await uploadFolder(here, 'r1');
    await downloadFolder(here, 'r1');
    expect(textIn(here, 'details.json')).toBe('22');
    t.file('.lading/runs/r1/details.json', 'of a dead attempt');
    await downloadFolder(here, 'r1', { discardLocalChanges: true });
    expect(textIn(here, 'details.json')).toBe('22');
  });

  on('sqlite', 'a damaged object is refused, and an index cannot name a path', async (t) => {
    const { bucket, here, there } = await twoMachines(t);
    t.file('.lading/runs/r1/file', numbers(1));
    await uploadFolder(here, 'r1');
    const [object = ''] = await bucket.names();
    await bucket.put(object, numbers(7));
    await expect(downloadFolder(there, 'r1')).rejects.toThrow(/runs\/r1\/file.* is missing or damaged/);
    expect(readdirSync(join(there.folder, '.lading/runs/r1'))).toEqual([]);
    await bucket.put('runs/r1/index.json', JSON.stringify({ '../../x.json': '0' }));
    await downloadFolder(there, 'r1');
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
      await uploadFolder(here, run);
    }
    await eraseFromBucket(here, 'r1');
    const { Versions = [], DeleteMarkers = [] } = await server.client.send(new ListObjectVersionsCommand({ Bucket }));
    expect([...Versions, ...DeleteMarkers].map(({ Key }) => Key?.split('/')[2])).toEqual(['r12', 'r12']);
  });

  async function sharing(t: Trial) {
    const bucket = await bucketInbox(server);
    const settings = { connections: { main: t.url }, state: await sharedState(t), storage: bucket.from };
    const configure = (more = {}) => t.file('lading.yaml', JSON.stringify({ ...settings, ...more }));
    configure();
    await t.sql('CREATE TABLE t (id $ID, k text UNIQUE, n integer CONSTRAINT small CHECK (n < 10))');
    return { bucket, configure };
  }

  on('postgres', 'any machine can show, retry, undo and purge a run', async (t) => {
    const { bucket } = await sharing(t);
    const content = csv('k,n', 'a,1', 'b,20', 'c,30');
    const first = await t.import(content);
    const later = await t.import(csv('k,n', 'c,3'));
    await t.sql('ALTER TABLE t DROP CONSTRAINT small');
    const [second, third] = [{ workspace: otherMachine(t) }, { workspace: otherMachine(t, 'third') }];
    const file = join(t.folder, 'out.csv');
    expect(await showRun(first.run, { ...third, file })).toMatchObject({ errors: [{ line: 3 }, { line: 4 }] });
    expect(readFileSync(file, 'utf8')).toBe(content);
    expect(await retry(first.run, second)).toMatchObject({ rows: { imported: 1, skipped: 1 } });
    expect(await retry(first.run, third)).toMatchObject({ rows: { imported: 0 } });
    expect(await undo(first.run, third)).toMatchObject({ status: 'undone', records: { t: { deleted: 1 } } });
    await t.has('SELECT k, n FROM t ORDER BY k', 'b|20', 'c|3');

    await purge(first.run, second);
    expect(new Set((await bucket.names()).map((name) => name.split('/')[1]))).toEqual(new Set([later.run]));
    await listRuns({ workspace: t.folder });
    expect(readdirSync(join(t.folder, '.lading/runs'))).toEqual([later.run]);
  });

  on('postgres', "a pipeline's run is undone elsewhere, and retention empties the bucket", async (t) => {
    const { bucket, configure } = await sharing(t);
    t.file('pipelines/p.yaml', 'steps: [{upsert: {table: t, key: [k], fields: {k: {value: a}}}}]');
    const { run } = await runPipeline('p', { workspace: t.folder });
    const workspace = otherMachine(t);
    expect(await showRun(run, { workspace })).toMatchObject({ steps: [{ runs: 1 }] });
    expect(await undo(run, { workspace })).toMatchObject({ status: 'undone', records: { t: { deleted: 1 } } });
    configure({ retention: '0s' });
    await listRuns({ workspace: t.folder });
    expect(await bucket.names()).toEqual([]);
  });

  on('postgres', 'nothing lands while the bucket is out of reach', async (t) => {
    const { bucket, configure } = await sharing(t);
    configure({ storage: bucket.from.replace(server.endpoint, `http://127.0.0.1:${await freePort()}`) });
    const result = await t.import(csv('k,n', 'a,1'));
    expect(result).toMatchObject({ status: 'error', errors: [said(/Cannot read s3:.*ECONNREFUSED/)] });
    await t.has('SELECT k FROM t');
    configure();
    await t.show(result);
    expect(await showRun(result.run, { workspace: otherMachine(t) })).toMatchObject({ errors: result.errors });
  });

  on('postgres', 'a move deletes an original only once the bucket has it', async (t) => {
    const bucket = await bucketInbox(server);
    const inbox = localInbox(t);
    const settings = { state: await sharedState(t), storage: bucket.from };
    const w = await Watched.on(t, inbox, {}, settings);
    await inbox.put('a.csv', numbers(1));
    const [{ run = '' } = {}] = (await w.pass()).runs;
    await bucket.put((await bucket.names()).find((name) => name.includes('/file.')) ?? '', 'damaged');
    w.configure({ inbound: { from: 'inbox', transfer: 'move' } }, settings);
    await w.takes();
    const file = join(t.folder, 'out.csv');
    await showRun(run, { workspace: otherMachine(t), file });
    expect([readFileSync(file, 'utf8'), await inbox.names()]).toEqual([numbers(1), []]);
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
