import { expect } from 'vitest';
import type { Step } from '../../src/watches/events.js';
import { on, range, said } from '../support/trial.js';
import { localInbox, numbers, sharedState, Watched } from './support.js';

const STEPS: Step[] = ['starting', 'ended', 'noted'];

on(['sqlite', 'postgres'], 'queued files are queued once through kills, and land in order', async (t) => {
  const inbox = localInbox(t);
  const state = t.kind === 'postgres' ? await sharedState(t) : undefined;
  const w = await Watched.on(t, inbox, { queue: 'night', transfer: 'move' }, { state });
  for (const [n, step] of STEPS.entries()) {
    await inbox.put('a.csv', numbers(n));
    await w.killedAt(step);
    await w.takes();
  }
  expect((await w.runs()).map(({ status }) => status)).toEqual(STEPS.map(() => 'queued'));
  expect([await w.logged(), await inbox.names()]).toEqual([[], []]);
  await Promise.all(range(2, () => t.start(['worker', '--queue', 'night', '--drain']).done));
  expect(await w.logged()).toEqual([0, 1, 2]);
});

on('sqlite', 'a file that fits no template is in the history, and the next is queued', async (t) => {
  const inbox = localInbox(t);
  const w = await Watched.on(t, inbox, { queue: 'night', template: undefined, transfer: 'move' });
  await inbox.put('a.csv', 'other\n1\n', 20);
  await inbox.put('b.csv', numbers(1), 10);
  const { runs, errors } = await w.pass();
  expect([errors, runs]).toMatchObject([[], [{ errors: [said(/No template fits/)] }, { status: 'queued' }]]);
  expect((await w.runs()).map(({ file, status }) => `${file} ${status}`)).toEqual(['a.csv error', 'b.csv queued']);
});
