// The history keeps each issue's code and remedy, and gives a code to those that Lading 0.1.0 stored.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect } from 'vitest';
import { RunFolder } from '../../src/history/files/run-folder.js';
import { encodeFailure } from '../../src/history/files/stored-issues.js';
import { failuresOf } from '../../src/history/outcomes.js';
import { calling, plugin } from '../rows/support.js';
import { csv, on, ROOT, type Trial } from '../support/trial.js';

const FIXTURE = join(ROOT, 'test/fixtures/release-1/failed-rows');
/** Both read `FILE`. The first failed line 3. The second was killed while it called a method for line 3. */
const [BULK, KILLED] = [{ run: 'cefb946a2e2a' }, { run: 'f91920d46196' }];
const FILE = csv('k,n', 'a,1', 'b,x', 'c,3', 'd,4');

function restoreReleaseHistory(t: Trial): void {
  cpSync(join(FIXTURE, 'runs'), join(t.folder, '.lading/runs'), { recursive: true });
  const state = new Sqlite(join(t.folder, '.lading/state.db'));
  state.exec(readFileSync(join(FIXTURE, 'state.sql'), 'utf8').replaceAll('/workspace', t.folder));
  // Otherwise retention would erase the runs once the fixture is old enough.
  const now = new Date().toISOString();
  state.prepare("UPDATE lading_runs SET started = ?, details = json_set(details, '$.started', ?)").run(now, now);
  state.close();
}

on('sqlite', 'a failure is read back with its code and its remedy', async (t) => {
  const folder = new RunFolder(t.folder);
  const error = {
    code: 'value_too_precise',
    column: 'n',
    value: '1.5',
    message: 'Too precise',
    remedy: { setting: 'round', value: 'true', purpose: 'To\tround "it"' },
  } as const;
  const list = folder.open('failures');
  list.write(encodeFailure({ line: 2, ...error }, false));
  list.end();
  expect([...(await failuresOf(folder)).values()]).toEqual([{ line: 2, outcome: 'failed', error }]);
});

on('sqlite', 'a stored refusal keeps its code and its remedy', async (t) => {
  await t.sql('CREATE TABLE t (k text)');
  await t.import(csv('k', 'a'), { append: true });
  const refused = await t.import(csv('k', 'a'), { append: true });
  expect((await t.show(refused)).errors).toMatchObject([
    { code: 'already_imported', remedy: { setting: 'override', value: 'duplicates' } },
  ]);
});

on('sqlite', "the release's issues open whole, as unclassified", async (t) => {
  restoreReleaseHistory(t);
  const error = { code: 'unclassified', column: 'n', value: 'x', message: '"x" is not a whole number' };
  expect((await t.show(BULK)).errors).toEqual([{ line: 3, ...error }]);
  expect((await t.outcomes(BULK))[1]).toEqual({ line: 3, outcome: 'failed', error });
});

on(
  'sqlite',
  "the release's unfinished rows are told apart, and a retry runs only those that were not run",
  async (t) => {
    restoreReleaseHistory(t);
    const called: unknown[] = [];
    plugin(t, (lading) => lading.method('Note/Send', ({ k }) => called.push(k)));
    const options = t.template(calling('Note/Send'));
    expect((await t.outcomes(KILLED)).map(({ error, attempts }) => [error?.code, attempts])).toEqual([
      [undefined, 1],
      ['outcome_unknown', 1],
      ['row_not_run', 0],
      ['row_not_run', 0],
    ]);
    expect((await t.import(FILE, options)).errors).toMatchObject([{ code: 'already_imported' }]);
    expect((await t.retry(KILLED)).errors).toMatchObject([{ line: 3, code: 'outcome_unknown' }]);
    expect(called).toEqual(['c', 'd']);
  },
);
