import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { Step } from '../../src/automation/watches/events.js';
import { clientFor } from '../support/database.js';
import { on, range, said, until } from '../support/trial.js';
import { ELSEWHERE, localInbox, numbers, sharedState, Watched } from './support.js';

const STEPS: Step[] = ['claimed', 'stored', 'starting', 'committing', 'ended', 'noted', 'set aside', 'deleted'];

on(['sqlite', 'postgres'], 'a kill between any two steps loses no file and repeats none', async (t) => {
  const inbox = localInbox(t);
  const state = t.kind === 'postgres' ? await sharedState(t) : undefined;
  const w = await Watched.on(t, inbox, { transfer: 'move' }, { state });
  for (const [i, step] of STEPS.entries()) {
    await inbox.put('a.csv', numbers(2 * i), 20);
    await inbox.put('b.csv', numbers(2 * i + 1), 10);
    await w.killedAt(step);
    await w.takes();
    expect([step, await w.logged(), await inbox.names()]).toEqual([step, range(2 * i + 2, (n) => n), []]);
  }
  // The guard against a second append must not be what saved it.
  expect((await w.runs()).map(({ status }) => status).filter((status) => status !== 'completed')).toEqual([
    'interrupted',
  ]);
  expect(w.spareCopies()).toEqual([]);
});

on('sqlite', 'a stored file is imported though its original is overwritten during the crash', async (t) => {
  const inbox = localInbox(t);
  const w = await Watched.on(t, inbox);
  await inbox.put('a.csv', numbers(1));
  await w.killedAt('stored');
  await inbox.put('a.csv', numbers(2));
  expect(await w.takes()).toEqual(['a.csv', 'a.csv']);
  expect(await w.logged()).toEqual([1, 2]);
});

on('sqlite', 'a file that keeps ending the process is skipped in the end', async (t) => {
  const inbox = localInbox(t);
  const w = await Watched.on(t, inbox);
  await inbox.put('a.csv', numbers(1), 20);
  await inbox.put('b.csv', numbers(2), 10);
  await w.killedAt('committing');
  const state = await clientFor(`sqlite:${join(t.folder, '.lading/state.db')}`);
  await state.run("UPDATE lading_watches SET hand = json_set(hand, '$.deaths', 8)").finally(() => state.close());
  await w.killedAt('committing');
  expect(await w.pass()).toMatchObject({ errors: [said(/ended 10 times .* a.csv/)], runs: [{ file: 'b.csv' }] });
  expect(await w.logged()).toEqual([2]);
});

on(['sqlite', 'postgres'], 'watchers that share a folder take each file once, in order', async (t) => {
  const inbox = localInbox(t);
  const state = t.kind === 'postgres' ? await sharedState(t) : undefined;
  const w = await Watched.on(t, inbox, { transfer: 'move' }, { state });
  for (let n = 0; n < 12; n++) await inbox.put(`${20 - n}.csv`, numbers(n), 100 - n);
  const ends = await Promise.all(range(3, () => t.start(['watch', '--once', '--json']).done));
  expect(ends.map(({ exit }) => exit)).toEqual([0, 0, 0]);
  expect(ends.flatMap(({ stdout }) => JSON.parse(stdout).runs)).toHaveLength(12);
  expect(await w.logged()).toEqual(range(12, (n) => n));
});

on(
  'postgres',
  'a machine that falls silent is waited for, then replaced, and can write nothing if it wakes',
  async (t) => {
    const inbox = localInbox(t);
    const state = await sharedState(t);
    const w = await Watched.on(t, inbox, {}, { state, lockTimeout: '300ms' });
    const admin = await clientFor(state);
    t.later(() => admin.close());
    const age = () => admin.run('UPDATE lading_watches SET renewed = renewed - 60000');

    await inbox.put('a.csv', numbers(1));
    await w.signalledAt('committing', 'SIGKILL', ELSEWHERE).exited;
    expect(await w.pass()).toMatchObject({ errors: [said(/Another watcher/)] });
    await age();
    expect(await w.takes()).toEqual(['a.csv']);

    // With a key, no guard against a second append applies, and only the lock keeps the sleeper from writing.
    await t.sql('ALTER TABLE log ADD k integer');
    t.template({ records: [{ table: 'log', key: ['k'], fields: { n: 'n', k: { value: 1 } } }] });
    await inbox.put('a.csv', numbers(2));
    rmSync(join(t.folder, 'reached'));
    const sleeper = w.signalledAt('starting', 'SIGSTOP', ELSEWHERE);
    await until(() => existsSync(join(t.folder, 'reached')));
    await age();
    await inbox.put('a.csv', numbers(3));
    expect(await w.takes()).toEqual(['a.csv', 'a.csv']);
    sleeper.child.kill('SIGCONT');
    await sleeper.exited;
    expect(await w.logged()).toEqual([1, 3]);
  },
);
