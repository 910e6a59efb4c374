// SFTP servers that hide a file once it has been downloaded, and senders that pause there.
import { appendFileSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, vi } from 'vitest';
import { runPipeline } from '../../src/index.js';
import { SftpFolder } from '../../src/remote/sftp.js';
import { MISSING, type SftpServer, startSftp } from '../support/file-servers.js';
import { on, said, until } from '../support/trial.js';
import { numbers, sftpInbox, Watched } from './support.js';

const { read } = SftpFolder.prototype;

/** Makes OpenSSH a mailbox server: each file is removed when its download ends. `before` runs as the download starts. */
function hideAfterRead(folder: string, before: (path: string) => void = () => {}): void {
  vi.spyOn(SftpFolder.prototype, 'read').mockImplementation(function (this: SftpFolder, entry) {
    const path = join(folder, entry.name);
    before(path);
    return read.call(this, entry).finally(() => rmSync(path, { force: true }));
  });
}

describe.skipIf(MISSING.sftp)(`SFTP${MISSING.sftp ? ` [needs ${MISSING.sftp}]` : ''}`, () => {
  let server: SftpServer;
  beforeAll(async () => {
    server = await startSftp();
  });
  afterAll(() => server.stop());
  afterEach(() => vi.restoreAllMocks());

  for (const transfer of ['copy', 'move'])
    on('sqlite', `a ${transfer} imports a file that the server hides after its download`, async (t) => {
      const inbox = sftpInbox(server);
      const w = await Watched.on(t, inbox, { transfer, settle: '200ms' });
      hideAfterRead(inbox.folder);
      await inbox.put('a.csv', numbers(1), 20);
      await inbox.put('b.csv', 'n\n2', 2);
      expect(await w.pass()).toMatchObject({ status: 'completed', warnings: [] });
      expect(await w.logged()).toEqual([1, 2]);
      expect(await w.takes()).toEqual([]);
    });

  on('sqlite', 'the one download reads to the end, and one that fails is reported', async (t) => {
    const inbox = sftpInbox(server);
    const w = await Watched.on(t, inbox);
    hideAfterRead(inbox.folder, (path) => (path.endsWith('a.csv') ? rmSync(path) : appendFileSync(path, '000\n')));
    await inbox.put('a.csv', numbers(1), 20);
    await inbox.put('b.csv', 'n\n25', 10);
    expect(await w.pass()).toMatchObject({ status: 'partial', errors: [said(/a.csv failed.* no longer has it/)] });
    expect(await w.logged()).toEqual([25_000]);
  });

  on('sqlite', "a pipeline's fetch and import keep such a download", async (t) => {
    const inbox = sftpInbox(server);
    const w = await Watched.on(t, inbox);
    hideAfterRead(inbox.folder);
    for (const n of [1, 2]) await inbox.put(`${n}.csv`, numbers(n));
    const url = (name: string) => inbox.from.replace('?', `/${name}?`);
    const steps = [
      { fetch: { as: 'first', from: url('1.csv') } },
      { import: { from: 'first', template: 'feed' } },
      { import: { from: url('2.csv'), template: 'feed' } },
    ];
    t.file('pipelines/p.yaml', JSON.stringify({ steps }));
    expect(await runPipeline('p', { workspace: t.folder })).toMatchObject({ status: 'completed' });
    expect(await w.logged()).toEqual([1, 2]);
  });

  on('sqlite', 'a file that ends in the middle of a line is downloaded once while it waits', async (t) => {
    const inbox = sftpInbox(server);
    const w = await Watched.on(t, inbox, { settle: '2s', transfer: 'move' });
    const downloads = vi.spyOn(SftpFolder.prototype, 'read');
    await inbox.put('a.csv', 'n\n25', 10);
    expect([await w.takes(), await w.takes(), downloads.mock.calls.length]).toEqual([[], [], 1]);
    appendFileSync(join(inbox.folder, 'a.csv'), '000');
    await inbox.put('a.csv.done', '');
    await w.takes();
    expect([await w.logged(), await inbox.names(), w.spareCopies()]).toEqual([[25_000], [], []]);
  });

  on('sqlite', 'if it leaves the server while it waits, its download is kept with an error', async (t) => {
    const inbox = sftpInbox(server);
    const w = await Watched.on(t, inbox, { settle: '2s' });
    await inbox.put('a.csv', 'n\n25', 10);
    await until(async () => (await w.pass()).warnings.some(({ message }) => /no line end/.test(message)));
    rmSync(join(inbox.folder, 'a.csv'));
    const { runs } = await w.pass();
    expect(runs).toMatchObject([{ status: 'error', errors: [said(/left the server/)] }]);
    await t.show(runs[0] ?? { run: '' }, { file: join(t.folder, 'out') });
    expect(readFileSync(join(t.folder, 'out'), 'utf8')).toBe('n\n25');
    expect([await w.takes(), await w.logged(), w.spareCopies()]).toEqual([[], [], []]);
  });
});
