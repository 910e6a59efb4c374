// A file that grows after a watch took it lands each row once, and whole.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { purge } from '../../src/index.js';
import { clientFor } from '../support/database.js';
import { on, ROOT, said, type Trial } from '../support/trial.js';
import { localInbox, numbers, Watched } from './support.js';

/** `send` writes a.csv anew, and makes a pass. */
async function watching(t: Trial, settings: object = {}) {
  const inbox = localInbox(t);
  const w = await Watched.on(t, inbox, settings);
  const send = async (content: string, name = 'a.csv') => {
    await inbox.put(name, content);
    return w.pass();
  };
  return { inbox, w, send };
}

on(['sqlite', 'postgres', 'mysql'], 'new rows are appended once, and a cut row is replaced', async (t) => {
  const { w, send } = await watching(t);
  await send('n\n1\n');
  expect(await send('n\n1\n100\n25')).toMatchObject({ runs: [{ rows: { read: 2 } }], warnings: [said(/from line 3/)] });
  expect(await send('n\n1\n100\n25000\n300')).toMatchObject({
    status: 'completed',
    warnings: [said(/imported line 4 cut short. That run is undone/)],
  });
  await send('n\n1\n100\n25000\n300\n300\n');
  expect(await w.logged()).toEqual([1, 100, 25_000, 300, 300]);
  expect((await w.runs()).map(({ status }) => status)).toEqual(['completed', 'undone', 'completed', 'completed']);
});

on('sqlite', 'a file that is sent again in full after a move, in rows mode too', async (t) => {
  const { w, send, inbox } = await watching(t, { transfer: 'move' });
  t.template({ mode: 'rows', records: [{ table: 'log', key: [], fields: { n: 'n' } }] });
  await send('n\n100\n25');
  await send(numbers(100, 25_000));
  await send(numbers(100, 25_000, 3));
  expect([await w.logged(), await inbox.names()]).toEqual([[100, 25_000, 3], []]);
});

on('sqlite', 'a row that was cut inside its quotes, and failed, lands without an undo', async (t) => {
  const { w, send } = await watching(t);
  await send('n,note\n1,a\nx,b\n2,"one\n\ntwo\n');
  const { runs } = await send('n,note\n1,a\nx,b\n2,"one\n\ntwo\nthree"\n3,c\n');
  expect(runs).toMatchObject([{ status: 'completed', rows: { read: 2 } }]);
  expect(await w.logged()).toEqual([1, 2, 3]);
});

on('sqlite', 'a version that was refused, and a purge, do not make it start over', async (t) => {
  const { w, send } = await watching(t);
  const first = await send('{"n": 1}\n', 'a.jsonl');
  await purge(first.runs[0]?.run ?? '', { workspace: t.folder });
  expect((await send('{"n": 1}\n{"n": 2', 'a.jsonl')).runs).toMatchObject([{ status: 'validation_error' }]);
  await send('{"n": 1}\n{"n": 25, "note": "x"}\n', 'a.jsonl');
  expect(await w.logged()).toEqual([1, 25]);
});

on('sqlite', 'a cut row that cannot be undone is an error in the history, and is not doubled', async (t) => {
  const { w, send } = await watching(t);
  await send('n\n100\n25');
  await t.sql('UPDATE log SET n = 101 WHERE n = 100');
  const { status, runs } = await send(numbers(100, 25_000, 300));
  const error = { line: 3, ...said(/line 3 cut short, which could not be undone/) };
  expect([status, runs]).toMatchObject(['partial', [{ status: 'error', errors: [error] }, { status: 'completed' }]]);
  expect((await t.show(runs[0] ?? { run: '' })).errors).toMatchObject([error]);
  expect(await w.logged()).toEqual([101, 25, 300]);
});

on('sqlite', 'a failed row that a retry has landed is not appended again', async (t) => {
  const { w, send } = await watching(t);
  await t.sql("CREATE TRIGGER no BEFORE INSERT ON log WHEN NEW.n = 1 BEGIN SELECT RAISE(ABORT, 'no'); END");
  const first = await send('n\n1\n100\n25');
  await t.sql('DROP TRIGGER no');
  await t.retry(first.runs[0] ?? { run: '' });
  expect((await send(numbers(1, 100, 25_000, 300))).runs).toMatchObject([{ status: 'error' }, { status: 'completed' }]);
  expect(await w.logged()).toEqual([100, 25, 1, 300]);
});

on('sqlite', 'with a key, a cut value is updated in place, and a cut key leaves no extra record', async (t) => {
  const { send } = await watching(t);
  await t.sql("CREATE TABLE pay (ref text PRIMARY KEY, amount integer); INSERT INTO pay VALUES ('C', 5)");
  t.template({ records: [{ table: 'pay' }] });
  await send('ref,amount\nA,100\nB,25');
  expect(await send('ref,amount\nA,100\nB,25000\n')).toMatchObject({
    runs: [{ records: { pay: { updated: 1, unchanged: 1 } } }],
    warnings: [said(/line 3 cut short. The whole file/)],
  });
  await send('amount,ref\n7,C', 'b.csv');
  await send('amount,ref\n7,CD\n', 'b.csv');
  await t.has("SELECT ref || ' ' || amount FROM pay ORDER BY ref", 'A 100', 'B 25000', 'C 5', 'CD 7');
});

on('sqlite', 'a template that replaces the rows of its table gets the whole file', async (t) => {
  const { w, send } = await watching(t);
  t.template({ records: [{ table: 'log', key: [] }], statements: { import: 'DELETE FROM log; {Merge.log}' } });
  await send('n\n1\n2');
  expect((await send(numbers(1, 25))).status).toBe('completed');
  await send(numbers(1, 25, 3));
  expect(await w.logged()).toEqual([1, 25, 3]);
});

on('sqlite', 'a statement that inserts the rows itself does not get them twice', async (t) => {
  const { w, send } = await watching(t);
  const statements = { import: 'INSERT INTO log (n) SELECT n FROM {Staging}' };
  t.template({ statements });
  await send(numbers(1));
  expect((await send(numbers(1, 2))).runs).toMatchObject([{ status: 'error', errors: [said(/allowPartialFile/)] }]);
  t.template({ statements: { ...statements, allowPartialFile: true } });
  await send(numbers(1, 2, 3));
  expect(await w.logged()).toEqual([1, 2, 3]);
});

on('sqlite', 'a queued file that grows waits for the run of its first part', async (t) => {
  const { w, send } = await watching(t, { queue: 'night' });
  const drain = () => t.start(['worker', '--drain']).done;
  await send(numbers(1));
  expect(await send(numbers(1, 2))).toMatchObject({ runs: [], errors: [said(/has not ended/), said(/tried again/)] });
  await drain();
  await w.takes();
  await drain();
  expect(await w.logged()).toEqual([1, 2]);
});

on('sqlite', 'a file that version 0.1 took is known when it grows', async (t) => {
  const { w, send } = await watching(t);
  const dump = readFileSync(join(ROOT, 'test/fixtures/release-1/watch-state.sql'), 'utf8');
  const state = await clientFor(`sqlite:${t.file('.lading/state.db', '')}`);
  await state.run(dump.replaceAll('WORKSPACE', t.folder)).finally(() => state.close());
  await t.sql('INSERT INTO log (n) VALUES (1), (2)');
  await send(numbers(1, 2, 3));
  expect(await w.logged()).toEqual([1, 2, 3]);
});
