// A unit of work can write several files in one transaction.
import { expect } from 'vitest';
import { workflows } from '../../src/automation/workflows/workflows.js';
import { executeBulkTogether } from '../../src/run/executors/bulk.js';
import { openUnitOfWork } from '../../src/run/prepare/connect.js';
import { type PreparedImport, prepareImport } from '../../src/run/prepare/prepare.js';
import { startRun } from '../../src/run/prepare/start.js';
import { RunState } from '../../src/run/state.js';
import type { UnitOfWork } from '../../src/run/unit-of-work.js';
import { TransactionLost } from '../../src/targets/sql/session.js';
import { LONG } from '../support/fast-paths.js';
import { ALL, counts, csv, on, SERVERS, type Trial } from '../support/trial.js';
import { blocked } from '../support/waiting.js';

const TABLES = `CREATE TABLE teams (id $ID, code varchar(9) UNIQUE);
  CREATE TABLE people (id $ID, name varchar(9) UNIQUE, team integer)`;
const PEOPLE = {
  table: 'people',
  key: ['name'],
  fields: { name: 'name', team: { lookup: { table: 'teams', by: { code: 'team' } } } },
};
const JOINED = 'SELECT name, code FROM people JOIN teams ON teams.id = team ORDER BY name';
const COUNT = 'SELECT (SELECT count(*) FROM teams), (SELECT count(*) FROM people)';

/** Writes a long file of teams, and then people who look them up. Returns each file's counts. */
async function importBoth(t: Trial, shouldCommit: boolean) {
  const options = { workspace: t.folder, to: t.url };
  const files = [
    [t.file('teams.csv', LONG.file('code', 'a', 'b')), { table: 'teams', key: ['code'] as string[] }],
    [t.file('people.csv', csv('name,team', 'Al,b', 'Bo,a')), t.template({ records: [PEOPLE] })],
  ] as const;
  const runs: RunState[] = [];
  const jobs: PreparedImport[] = [];
  let work: UnitOfWork | undefined;
  try {
    for (const [path, own] of files) {
      const run = new RunState('import', { ...options, ...own }, { workflows });
      runs.push(run);
      const started = await startRun(run, path);
      work ??= run.own(await openUnitOfWork(run, started));
      jobs.push(await prepareImport(run, started, work));
    }
    await executeBulkTogether(jobs, work as UnitOfWork);
    if (shouldCommit) await work?.target.commit();
    return runs.map(({ result }) => result.finished(undefined).records);
  } finally {
    for (const run of runs) await run.close();
  }
}

on(ALL, 'the second file finds the records of the first, and one commit lands both', async (t) => {
  await t.sql(TABLES);
  expect(await importBoth(t, true)).toEqual([{ teams: counts(2) }, { people: counts(2) }]);
  await t.has(JOINED, 'Al|b', 'Bo|a');
});

on(ALL, 'without a commit, neither file lands', async (t) => {
  await t.sql(TABLES);
  await importBoth(t, false);
  await t.has(COUNT, '0|0');
});

on(SERVERS, 'a lock conflict in the second file has both files written again', async (t) => {
  await t.sql(`${TABLES}; INSERT INTO people (name) VALUES ('Al')`);
  const app = await t.application();
  await app.run('BEGIN; UPDATE people SET team = 0');
  const importing = importBoth(t, true);
  await blocked(t);
  await app.run('COMMIT');
  expect(await importing).toEqual([{ teams: counts(2) }, { people: counts(1, 1) }]);
  await t.has(JOINED, 'Al|b', 'Bo|a');
});

on('sqlite', 'a trigger that ends the transaction in the second file stops both', async (t) => {
  await t.sql(`${TABLES};
    CREATE TRIGGER veto BEFORE INSERT ON people WHEN new.name = 'Bo' BEGIN SELECT RAISE(ROLLBACK, 'no'); END`);
  await expect(importBoth(t, true)).rejects.toThrow(TransactionLost);
  await t.has(COUNT, '0|0');
});
