import { appendFileSync, closeSync, openSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { listWatches, type WatchEvent, watchOnce } from '../../src/automation/watches/index.js';
import { purge, runPipeline } from '../../src/index.js';
import { on, said, until } from '../support/trial.js';
import { isStep, localInbox, numbers, Watched } from './support.js';

const passes = (events: WatchEvent[]) => events.filter(({ type }) => type === 'pass').length;

on('sqlite', 'files go in oldest first, and only a new content goes in again', async (t) => {
  const inbox = localInbox(t);
  const w = await Watched.on(t, inbox);
  await inbox.put('z.csv', numbers(1), 300);
  await inbox.put('a.csv', numbers(2), 200);
  expect(await w.takes()).toEqual(['z.csv', 'a.csv']);
  await inbox.put('z.csv', numbers(1));
  expect(await w.takes()).toEqual([]);
  rmSync(join(inbox.folder, 'z.csv'));
  expect(await w.takes()).toEqual([]);
  await inbox.put('z.csv', numbers(1));
  await inbox.put('a.csv', numbers(3), 200);
  expect(await w.takes()).toEqual(['a.csv']);
  expect(await w.logged()).toEqual([1, 2, 3]);
  expect(await inbox.names()).toEqual(['a.csv', 'z.csv']);
  expect(w.spareCopies()).toEqual([]);
});

on('sqlite', 'patterns ignore case, and ignore temporary names, links and folders', async (t) => {
  const inbox = localInbox(t);
  const w = await Watched.on(t, inbox, { pattern: ['*.csv*', '!draft*'] });
  const passedBy = ['.a.csv', '~$a.csv', 'a.csv.part', 'a.csv.TMP', 'a.csv~', 'a.txt', 'Draft.csv', 'sub.csv/b.csv'];
  for (const name of passedBy) await inbox.put(name, numbers(9));
  symlinkSync(t.file('private.csv', numbers(8)), join(inbox.folder, 'link.csv'));
  await inbox.put('Été (1).CSV', numbers(1));
  expect(await w.takes()).toEqual(['Été (1).CSV']);
  w.configure({ inbound: { from: 'inbox', pattern: '*/*.csv' } });
  expect(await w.takes()).toEqual(['sub.csv/b.csv']);
});

on('sqlite', 'a pass leaves a young file, and sees for itself that one with an old time has settled', async (t) => {
  const inbox = localInbox(t);
  const w = await Watched.on(t, inbox, { settle: '1h' });
  await inbox.put('a.csv', numbers(1), 7200);
  expect(await w.pass()).toMatchObject({ status: 'completed', runs: [], warnings: [said(/to settle: 1 file/)] });
  w.configure({ inbound: { from: 'inbox', settle: '200ms' } });
  await inbox.put('b.csv', numbers(2), 60);
  expect(await w.takes()).toEqual(['a.csv', 'b.csv']);
});

on('sqlite', 'a file that grows between two passes is taken whole', async (t) => {
  const inbox = localInbox(t);
  const w = await Watched.on(t, inbox, { settle: '1h' });
  await inbox.put('a.csv', 'n\n1\n2');
  await w.takes();
  appendFileSync(join(inbox.folder, 'a.csv'), '50\n');
  w.configure({ inbound: { from: 'inbox', settle: '300ms', transfer: 'move' } });
  w.keep();
  await until(async () => (await inbox.names()).length === 0);
  expect(await w.logged()).toEqual([1, 250]);
});

on('sqlite', 'a file that changes under its copy is left for the next pass', async (t) => {
  const inbox = localInbox(t);
  const w = await Watched.on(t, inbox, { transfer: 'move' });
  await inbox.put('a.csv', 'n\n2');
  const result = await w.pass((event) => isStep(event, 'claimed') && appendFileSync(join(inbox.folder, 'a.csv'), '50'));
  expect(result).toMatchObject({ status: 'completed', runs: [] });
  expect(await w.takes()).toEqual(['a.csv']);
  expect(await w.logged()).toEqual([250]);
});

on('sqlite', 'a move never deletes what the sender wrote meanwhile', async (t) => {
  const inbox = localInbox(t);
  const w = await Watched.on(t, inbox, { transfer: 'move' });
  await inbox.put('a.csv', numbers(1));
  await w.pass((event) => isStep(event, 'noted') && inbox.put('a.csv', numbers(2)));
  await w.pass((event) => isStep(event, 'set aside') && inbox.put('a.csv', numbers(3)));
  // A write that opened the file just before it was renamed lands in the renamed one.
  let file = -1;
  await w.pass((event) => {
    if (isStep(event, 'noted')) file = openSync(join(inbox.folder, 'a.csv'), 'r+');
    if (isStep(event, 'set aside')) writeFileSync(file, numbers(4));
  });
  closeSync(file);
  expect(await w.takes()).toEqual(['a.csv']);
  expect(await w.logged()).toEqual([1, 2, 3, 4]);
  expect(await inbox.names()).toEqual([]);
});

on('sqlite', 'a move repairs a damaged copy first, and keeps an original whose copy was purged', async (t) => {
  const inbox = localInbox(t);
  const w = await Watched.on(t, inbox);
  await inbox.put('a.csv', numbers(1), 20);
  await inbox.put('b.csv', numbers(2), 10);
  const [a = '', b = ''] = (await w.pass()).runs.map(({ run }) => run);
  const stored = t.file(`.lading/runs/${a}/file`, 'damaged');
  await purge(b, { workspace: t.folder });
  w.configure({ inbound: { from: 'inbox', transfer: 'move' } });
  expect(await w.pass()).toMatchObject({ runs: [], warnings: [said(/b.csv is not deleted/)] });
  expect(readFileSync(stored, 'utf8')).toBe(numbers(1));
  expect(await inbox.names()).toEqual(['b.csv']);
});

on('sqlite', 'a bad file stops no other, is tried once, and can be fetched from the history', async (t) => {
  const inbox = localInbox(t);
  const w = await Watched.on(t, inbox, { transfer: 'move' });
  const contents = ['other\n1\n', '', numbers('x'), numbers(1, 'y'), numbers(1, 'y'), numbers(2)];
  for (const [i, content] of contents.entries()) await inbox.put(`${i}.csv`, content, 100 - i);
  const { status, runs } = await w.pass();
  expect([status, ...runs.map((run) => run.status)].join(' ')).toBe(
    'partial validation_error validation_error error partial error completed',
  );
  expect(await w.takes()).toEqual([]);
  expect(await inbox.names()).toEqual([]);
  for (const [i, run] of runs.entries()) {
    await t.show(run, { file: join(t.folder, 'out') });
    expect(readFileSync(join(t.folder, 'out'), 'utf8')).toBe(contents[i]);
  }
});

on('sqlite', 'an error outside the file blocks later files, and loses no file', async (t) => {
  const inbox = localInbox(t);
  const w = await Watched.on(t, inbox, { transfer: 'move' });
  await t.sql('ALTER TABLE log RENAME TO away');
  await inbox.put('a.csv', numbers(1), 20);
  await inbox.put('b.csv', numbers(2), 10);
  expect(await w.pass()).toMatchObject({ status: 'partial', runs: [{ status: 'error', file: 'a.csv' }] });
  expect(await w.pass()).toMatchObject({ runs: [], errors: [said(/no table "log"/), said(/a.csv is tried again/)] });
  expect(await listWatches({ workspace: t.folder })).toMatchObject({ watches: [{ state: 'failing', file: 'a.csv' }] });
  await inbox.put('a.csv', numbers(3));
  await t.sql('ALTER TABLE away RENAME TO log');
  expect(await w.takes()).toEqual(['a.csv', 'b.csv', 'a.csv']);
  expect(await w.logged()).toEqual([1, 2, 3]);
  expect(await listWatches({ workspace: t.folder })).toMatchObject({ watches: [{ state: 'idle', errors: [] }] });
  expect(await listWatches({ workspace: t.folder, name: 'typo' })).toMatchObject({ errors: [said(/"typo"/)] });
});

on(['sqlite', 'postgres'], 'a file that meets a locked table, or a signal, is imported by the next pass', async (t) => {
  const inbox = localInbox(t);
  const w = await Watched.on(t, inbox, { transfer: 'move' }, { lockTimeout: '100ms' });
  await inbox.put('a.csv', numbers(1));
  const application = await t.application();
  await application.run(t.kind === 'sqlite' ? 'BEGIN IMMEDIATE' : 'BEGIN; LOCK TABLE log IN SHARE MODE');
  expect(await w.pass()).toMatchObject({ status: 'partial', runs: [{ status: 'error' }] });
  await application.run('ROLLBACK');
  const controller = new AbortController();
  await w.pass((event) => isStep(event, 'committing') && controller.abort(), controller.signal);
  expect([await w.logged(), await inbox.names()]).toEqual([[], ['a.csv']]);
  expect(await w.takes()).toEqual(['a.csv']);
  expect(await w.logged()).toEqual([1]);
});

on('sqlite', 'a missing folder stops no other watch, and is in the history once for each outage', async (t) => {
  const inbox = localInbox(t);
  const w = await Watched.on(t, inbox);
  w.configure({ lost: { from: 'share' }, inbound: { from: 'inbox', template: undefined } });
  await inbox.put('a.csv', numbers(1));
  const fault = { ...said(/Cannot list .*share: there is no such folder/), watch: 'lost' };
  const first = await w.pass();
  expect(first).toMatchObject({
    status: 'partial',
    errors: [fault],
    runs: [{ status: 'error' }, { template: 'feed' }],
  });
  expect(await w.pass()).toMatchObject({ status: 'partial', errors: [fault], runs: [] });
  t.file('share/.keep', '');
  await w.takes();
  rmSync(join(t.folder, 'share'), { recursive: true });
  await w.pass();
  const runs = await w.runs();
  expect(runs.map(({ status }) => status)).toEqual(['error', 'completed', 'error']);
  expect((await t.show(runs[0] ?? { run: '' })).errors).toMatchObject([said(/Cannot list/)]);
});

on('sqlite', 'a name that is not UTF-8 is reported, and holds nothing back', async (t) => {
  const inbox = localInbox(t);
  const w = await Watched.on(t, inbox);
  writeFileSync(Buffer.from(join(inbox.folder, 'caf\xe9.csv'), 'latin1'), numbers(9));
  await inbox.put('b.csv', numbers(1));
  expect(await w.pass()).toMatchObject({ errors: [said(/not UTF-8/)] });
  expect(await w.logged()).toEqual([1]);
});

on('sqlite', 'a schedule decides when a continuous watcher scans', async (t) => {
  const inbox = localInbox(t);
  const w = await Watched.on(t, inbox);
  const yearly = { from: 'inbox', schedule: '0 9 29 2 *', timezone: 'Asia/Tokyo' };
  w.configure({ yearly, often: { from: 'inbox', schedule: '* * * * * *' } });
  const events = w.keep();
  await until(() => passes(events) > 0);
  await inbox.put('a.csv', numbers(1));
  await until(() => events.some(({ type }) => type === 'run'));
  expect(events.filter(({ watch }) => watch === 'yearly')).toMatchObject([{ type: 'watching' }]);
  expect(await listWatches({ workspace: t.folder })).toMatchObject({
    watches: [
      { lastPass: undefined, nextPass: expect.stringMatching(/-02-29T00:00:00/) },
      { lastPass: expect.any(String) },
    ],
  });
});

on('sqlite', 'mistakes in the settings are named, with their lines', async (t) => {
  const w = await Watched.on(t, { from: 'ftp://user:hunter2@host/in' });
  const { errors } = await w.pass();
  expect(errors).toMatchObject([{ file: 'lading.yaml', line: 9, ...said(/must be a folder, an sftp/) }]);
  expect(JSON.stringify([errors, await w.runs()])).not.toContain('hunter2');
  expect(await watchOnce('inbond', { workspace: t.folder })).toMatchObject({
    status: 'error',
    errors: [said(/inbound/)],
  });
  w.configure({ inbound: { from: '.', pattern: '**/*.csv', transfer: 'move' } });
  expect(await w.pass()).toMatchObject({ errors: [said(/the workspace's own files/)] });
  t.file('.env', 'DROP=\n');
  w.configure({ inbound: { from: `\${DROP}`, transfer: 'move' } });
  expect(await w.pass()).toMatchObject({ errors: [said(/DROP} is empty/)] });
  w.configure({ inbound: { from: 'inbox', schedule: 'daily', timezone: 'Mars/Base' } });
  expect(await w.pass()).toMatchObject({ status: 'error', errors: [said(/cron pattern/), said(/name of a zone/)] });
});

on('sqlite', 'a pipeline makes a pass, and its later steps see the rows', async (t) => {
  const inbox = localInbox(t);
  const w = await Watched.on(t, inbox);
  await inbox.put('a.csv', numbers(1, 'x'));
  const run = (watch: unknown, plan = false) => {
    const copy = { each: { of: 'all', as: 'r', steps: [{ upsert: { table: 'seen', fields: { n: 'r.n' } } }] } };
    t.file('pipelines/p.yaml', JSON.stringify({ steps: [{ watch }, { search: { as: 'all', table: 'log' } }, copy] }));
    return runPipeline('p', { workspace: t.folder, plan });
  };
  await t.sql('CREATE TABLE seen (n integer PRIMARY KEY)');
  expect(await run('inbond')).toMatchObject({ errors: [{ file: 'pipelines/p.yaml', ...said(/no watch.*inbound/) }] });
  expect(await run('inbound', true)).toMatchObject({ warnings: [said(/A plan takes no files/)] });
  expect(await w.logged()).toEqual([]);
  expect(await run('inbound')).toMatchObject({
    status: 'partial',
    records: { log: { inserted: 1 }, seen: { inserted: 1 } },
    errors: [{ step: 'watch inbound', line: 3, record: expect.stringMatching(/^a.csv/) }],
  });
  await inbox.put('b.csv', numbers(2, 'x'));
  await run({ name: 'inbound', onError: 'stop' });
  await t.has('SELECT n FROM seen', '1');
});

on('sqlite', 'the command exits 2 for a failed row, and 0 on a signal', async (t) => {
  const inbox = localInbox(t);
  const w = await Watched.on(t, inbox, { transfer: 'move' });
  await inbox.put('a.csv', numbers(1, 'x'));
  const single = await t.start(['watch', 'inbound', '--once', '--json']).done;
  expect([single.exit, JSON.parse(single.stdout)]).toMatchObject([2, { runs: [{ status: 'partial' }] }]);
  const { child, done } = t.start(['watch']);
  await inbox.put('b.csv', numbers(2));
  await until(async () => (await inbox.names()).length === 0);
  child.kill('SIGTERM');
  expect(await done).toMatchObject({ exit: 0, stdout: expect.stringMatching(/inbound: b.csv\n.*Imported 1 row/s) });
  expect(await w.logged()).toEqual([1, 2]);
});
