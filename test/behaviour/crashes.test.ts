// Each point of docs/crashes.md, with its fault injected.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect } from 'vitest';
import { listRuns, type RunSummary } from '../../src/index.js';
import { ALL, COMMAND, csv, on, ROOT, range, SERVERS, said, type Trial, until } from '../support/trial.js';
import { blocked } from '../support/waiting.js';

const TABLE = 'CREATE TABLE t (id $ID, v varchar(200))';
const FILE = csv('v', 'a', 'b');

const count = async (t: Trial) => Number(await t.rows('SELECT count(*) FROM t'));
const runsOf = async (t: Trial, to = t.url) =>
  ((await listRuns({ workspace: t.folder, to })) as { runs: RunSummary[] }).runs;
const statuses = async (t: Trial) => (await runsOf(t)).map(({ status }) => status);

function atCommit(t: Trial, fault: 'die' | 'stall', command: 'import' | 'undo', subject: string) {
  const loader = pathToFileURL(join(ROOT, 'node_modules/tsx/dist/loader.mjs')).href;
  const child = spawn(
    process.execPath,
    ['--import', loader, join(ROOT, 'test/support/at-commit.ts'), fault, command, subject, t.url],
    { cwd: t.folder, stdio: 'ignore' },
  );
  t.later(() => child.kill('SIGKILL'));
  return { child, ended: once(child, 'exit') };
}

/** Kills the process once the target has committed, while the history is still waiting to hear of it. */
async function killAfterCommit(t: Trial, command: 'import' | 'undo', subject: string, rowsThen: number): Promise<void> {
  const { child, ended } = atCommit(t, 'stall', command, subject);
  await until(async () => (await count(t)) === rowsThen);
  child.kill('SIGKILL');
  await ended;
}

on(SERVERS, 'killed while writing, a run is running until it dies and interrupted after', async (t) => {
  await t.sql(TABLE);
  const app = await t.application();
  await app.run('BEGIN; INSERT INTO t (id) VALUES (2)');
  t.file('in.csv', csv('id', '1', '2'));
  const { child, done } = t.start(['import', 'in.csv', '--to', t.url, '--table', 't']);
  await blocked(t);
  expect(await statuses(t)).toEqual(['running']);
  child.kill('SIGKILL');
  await done;
  await app.run('ROLLBACK');
  expect([await statuses(t), await count(t)]).toEqual([['interrupted'], 0]);
});

on(ALL, "killed just before the target's commit, nothing landed and nothing is in the way", async (t) => {
  await t.sql(TABLE);
  await atCommit(t, 'die', 'import', t.file('in.csv', FILE)).ended;
  expect([await statuses(t), await count(t)]).toEqual([['interrupted'], 0]);
  expect((await t.import(FILE, { append: true, lockTimeout: '5s' })).status).toBe('completed');
});

on(
  ALL,
  "killed between the target's commit and the history's, the run is completed, guarded and undoable",
  async (t) => {
    await t.sql(TABLE);
    await killAfterCommit(t, 'import', t.file('in.csv', FILE), 2);
    expect((await t.import(FILE, { append: true })).errors).toMatchObject([said(/already appended/)]);
    const [, run = { run: '' }] = await runsOf(t);
    expect(run).toMatchObject({ status: 'completed', rows: { imported: 2 } });
    expect([(await t.undo(run)).status, await count(t)]).toEqual(['undone', 0]);
  },
);

on('postgres', 'where the target cannot be asked, the history says that it does not know yet', async (t) => {
  await t.sql(TABLE);
  await killAfterCommit(t, 'import', t.file('in.csv', FILE), 2);
  const { runs: [run = { run: '' }] = [] } = (await listRuns({ workspace: t.folder })) as { runs?: RunSummary[] };
  expect(await t.show(run)).toMatchObject({ status: 'interrupted', errors: [said(/not known yet/)] });
  expect(await statuses(t)).toEqual(['completed']);
});

on(ALL, 'an undo that is killed at its commit is done or not, and the history says which', async (t) => {
  await t.sql(TABLE);
  const { run } = await t.import(FILE, { append: true });
  await atCommit(t, 'die', 'undo', run).ended;
  expect([await statuses(t), await count(t)]).toEqual([['completed'], 2]);
  await killAfterCommit(t, 'undo', run, 0);
  expect(await statuses(t)).toEqual(['undone']);
});

for (const [when, status, rows] of [
  ['before', 'error', 0],
  ['after', 'completed', 2],
] as const) {
  on(SERVERS, `a connection that is lost just ${when} the commit arrives`, async (t) => {
    await t.sql(TABLE);
    const url = new URL(t.url);
    const serverPort = Number(url.port);
    const proxy = createServer((client) => {
      const server = connect(serverPort, '127.0.0.1');
      for (const socket of [client, server])
        socket.on('error', () => {}).on('close', () => (socket === client ? server.end() : client.destroy()));
      server.pipe(client);
      client.on('data', (bytes) => {
        const isCommit = bytes.length < 16 && bytes.includes('COMMIT');
        if (!isCommit || when === 'after') server.write(bytes);
        if (isCommit) client.destroy();
      });
    }).listen(0, '127.0.0.1');
    t.later(() => proxy.close());
    await once(proxy, 'listening');
    url.port = String((proxy.address() as AddressInfo).port);
    expect((await t.import(FILE, { append: true, to: url.href })).status).toBe(status);
    expect([await statuses(t), await count(t)]).toEqual([[status], rows]);
  });
}

/** Imports with a limit on the size of any file that the process writes, which is how a full disk looks to it. */
function importWithRoom(t: Trial, kilobytes: number) {
  const command = [process.execPath, COMMAND, 'import', 'in.csv', '--to', t.url, '--table', 't', '--append', '--json'];
  return JSON.parse(
    spawnSync('bash', ['-c', `ulimit -f ${kilobytes}; exec "$@"`, 'bash', ...command], {
      cwd: t.folder,
      encoding: 'utf8',
    }).stdout,
  );
}

on(ALL, 'with no room to store the file, nothing is written', async (t) => {
  await t.sql(TABLE);
  t.file('in.csv', csv('v,unused', `a,${'x'.repeat(2_000_000)}`));
  expect(importWithRoom(t, 1000)).toMatchObject({
    status: 'error',
    errors: [said(/Cannot write the history.*Free some space/)],
  });
  expect([await statuses(t), await count(t)]).toEqual([['error'], 0]);
});

on(SERVERS, 'with no room for the undo data, nothing is written', async (t) => {
  await t.sql(TABLE);
  t.file('in.csv', csv('v', ...range(100_000, () => 'a')));
  expect(importWithRoom(t, 500)).toMatchObject({ status: 'error', errors: [said(/Cannot write the history/)] });
  expect([await statuses(t), await count(t)]).toEqual([['error'], 0]);
});

on('sqlite', 'with no room in the target, nothing is written', async (t) => {
  await t.sql(`CREATE TABLE t (id $ID, v text, wide text DEFAULT '${'x'.repeat(1000)}')`);
  t.file('in.csv', csv('v', ...range(5000, String)));
  expect(importWithRoom(t, 1000)).toMatchObject({ status: 'error', errors: [said(/disk/)] });
  expect([await statuses(t), await count(t)]).toEqual([['error'], 0]);
});
