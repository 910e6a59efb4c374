// A watch waits for a file whose sender has paused.
import { appendFileSync, closeSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { clientFor } from '../support/database.js';
import { on, said, until } from '../support/trial.js';
import { isStep, localInbox, numbers, Watched } from './support.js';

const LEFT = said(/Left for a later pass/);

describe.runIf(process.platform === 'linux')('a file that is open for writing', () => {
  on('sqlite', 'waits with the newer ones, and one that is open for reading does not', async (t) => {
    const inbox = localInbox(t);
    const w = await Watched.on(t, inbox, { transfer: 'move' });
    await inbox.put('a.csv', 'n\n100\n25', 20);
    await inbox.put('b.csv', numbers(7), 10);
    const [writer, reader] = [openSync(join(inbox.folder, 'a.csv'), 'a'), openSync(join(inbox.folder, 'b.csv'), 'r')];
    const why = said(new RegExp(`a.csv is taken once process ${process.pid}`));
    expect(await w.pass()).toMatchObject({ status: 'completed', runs: [], warnings: [LEFT, why] });
    writeSync(writer, '000\n300\n');
    closeSync(writer);
    expect(await w.takes()).toEqual(['b.csv', 'a.csv']);
    closeSync(reader);
    expect([await w.logged(), await inbox.names()]).toEqual([[7, 100, 25_000, 300], []]);
  });

  on('sqlite', 'is named once by a continuous watcher, and holds back newer ones only for a time', async (t) => {
    const inbox = localInbox(t);
    const w = await Watched.on(t, inbox);
    await inbox.put('a.csv', numbers(1), 20);
    await inbox.put('b.csv', numbers(2), 10);
    const writer = openSync(join(inbox.folder, 'a.csv'), 'a');
    t.later(() => closeSync(writer));
    const events = w.keep();
    await until(() => events.some(({ type }) => type === 'pass'));
    expect(await w.logged()).toEqual([]);
    const state = await clientFor(`sqlite:${join(t.folder, '.lading/state.db')}`);
    await state.run('UPDATE lading_watch_files SET since = since - 600000').finally(() => state.close());
    await until(() => events.some(({ type }) => type === 'run'));
    expect(await w.logged()).toEqual([2]);
    expect(events.filter(({ type }) => type === 'warning')).toHaveLength(1);
  });

  on('sqlite', 'is not deleted if it was opened after it was taken', async (t) => {
    const inbox = localInbox(t);
    const w = await Watched.on(t, inbox, { transfer: 'move' });
    await inbox.put('a.csv', numbers(1));
    let writer = -1;
    await w.pass((event) => {
      if (isStep(event, 'noted')) writer = openSync(join(inbox.folder, 'a.csv'), 'a');
    });
    writeSync(writer, '2\n');
    closeSync(writer);
    await w.takes();
    expect([await w.logged(), await inbox.names()]).toEqual([[1, 2], []]);
  });
});

on('sqlite', 'a file that ends in the middle of a line waits much longer, and holds back newer ones', async (t) => {
  const inbox = localInbox(t);
  const w = await Watched.on(t, inbox, { settle: '2s', transfer: 'move' });
  await inbox.put('a.csv', 'n\n100\n25', 10);
  await inbox.put('b.csv', numbers(7), 5);
  const waiting = { status: 'completed', runs: [], warnings: [LEFT, said(/a.csv has no line end.* 48s/)] };
  expect(await w.pass()).toMatchObject(waiting);
  expect(await w.pass()).toMatchObject(waiting);
  appendFileSync(join(inbox.folder, 'a.csv'), '000\n');
  await until(async () => (await w.takes()).includes('a.csv'));
  expect(await w.logged()).toEqual([7, 100, 25_000]);
});

on('sqlite', 'one pass takes an old file with no last line end, and says so', async (t) => {
  const inbox = localInbox(t);
  const w = await Watched.on(t, inbox, { settle: '200ms', pattern: ['*.csv', '*.json'] });
  await inbox.put('a.csv', 'n\n1\n2', 60);
  await inbox.put('b.json', '[\n{"n": 3}\n]', 1);
  expect(await w.pass()).toMatchObject({ warnings: [said(/a.csv is taken although its last line has no line end/)] });
  expect(await w.logged()).toEqual([1, 2, 3]);
});

on('sqlite', 'a marker ends the wait, is no data, and is deleted with its file', async (t) => {
  const inbox = localInbox(t);
  const w = await Watched.on(t, inbox, { settle: '1h', transfer: 'move' });
  await inbox.put('early.csv.done', '');
  await inbox.put('a.csv', 'n\n1');
  expect(await w.takes()).toEqual([]);
  await inbox.put('a.csv.DONE', 'a checksum');
  expect(await w.pass()).toMatchObject({ runs: [{ file: 'a.csv', status: 'completed' }], warnings: [] });
  expect(await inbox.names()).toEqual(['early.csv.done']);
});

on('sqlite', 'with requireMarker, a file waits for a marker that is not older than it', async (t) => {
  const inbox = localInbox(t);
  const w = await Watched.on(t, inbox, { pattern: '*.csv', requireMarker: true });
  await inbox.put('a.csv', numbers(1));
  expect(await w.pass()).toMatchObject({ runs: [], warnings: [LEFT, said(/waits for its marker file, a.csv.done/)] });
  await inbox.put('a.csv.done', '');
  expect(await w.takes()).toEqual(['a.csv']);
  await inbox.put('a.csv', numbers(2));
  expect(await w.pass()).toMatchObject({ runs: [], warnings: [LEFT, said(/a newer marker/)] });
  await inbox.put('a.csv.done', '');
  await w.takes();
  expect(await w.logged()).toEqual([1, 2]);
});

on('sqlite', 'data that its sender renames to NAME.done is still imported', async (t) => {
  const inbox = localInbox(t);
  const w = await Watched.on(t, inbox);
  await inbox.put('a.csv.done', numbers(1));
  expect(await w.takes()).toEqual(['a.csv.done']);
});
