// The mark by which the history learns whether a commit succeeded.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect } from 'vitest';
import { Workspace } from '../../src/config/workspace.js';
import { History } from '../../src/history/history.js';
import { type Progress, undo } from '../../src/index.js';
import { setUpTarget } from '../../src/run/commands/setup.js';
import { connect } from '../../src/targets/connect.js';
import { plugin } from '../rows/support.js';
import { clientFor } from '../support/database.js';
import { startPostgres } from '../support/servers.js';
import { ALL, csv, on, ROOT, said, type Trial } from '../support/trial.js';
import { blocked } from '../support/waiting.js';

const TABLE = 'CREATE TABLE t (v varchar(9) PRIMARY KEY)';
const FILE = csv('v', 'a', 'b');
const ROWS_MODE = { mode: 'rows', records: [{ table: 't' }] };

/** A server of the test's own, and a way to crash it so that it gives the running transaction's id out again. */
async function fragileServer(t: Trial) {
  const server = await startPostgres({ flags: ['--autovacuum=off', '--bgwriter_lru_maxpages=0'] });
  t.later(() => server?.stop());
  const url = `${server?.url}/postgres`;
  const rows = async (sql: string) => {
    const client = await clientFor(url);
    return (await client.rows(sql).finally(() => client.close()))?.flat();
  };
  await rows(TABLE);
  /** Stops the WAL writer, so that nothing of an open transaction reaches the disk. */
  async function armCrash(): Promise<() => void> {
    const [pid] = await rows("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'");
    process.kill(Number(pid), 'SIGSTOP');
    const script = [join(ROOT, 'test/support/crash-postgres.mjs'), url, String(pid)];
    return () => void statuses.push(execFileSync(process.execPath, script, { encoding: 'utf8' }).trim());
  }
  const statuses: string[] = [];
  return { url, rows, armCrash, statuses };
}

const atCommit = (act: () => void) => ({ onProgress: ({ phase }: Progress) => void (phase === 'committing' && act()) });

on('postgres', 'a crash at the commit is not taken for success when the transaction id is used again', async (t) => {
  const { url: to, rows, armCrash, statuses } = await fragileServer(t);
  const lost = await t.import(FILE, { to, append: true, ...atCommit(await armCrash()) });
  expect(lost).toMatchObject({ status: 'error', errors: [said(/did not succeed/)] });
  expect([(await t.show(lost)).status, await rows('SELECT v FROM t')]).toEqual(['error', []]);

  const again = await t.import(FILE, { to, append: true });
  expect(again.status).toBe('completed');
  const undone = await undo(again.run, { workspace: t.folder, to, ...atCommit(await armCrash()) });
  expect([undone.status, (await t.show(again)).status]).toEqual(['error', 'completed']);
  expect(await rows('SELECT v FROM t ORDER BY v')).toEqual(['a', 'b']);
  expect(statuses).toEqual(['committed', 'committed']);
});

on('postgres', 'a row whose commit is lost in a crash fails, and a retry saves it', async (t) => {
  const { url: to, rows, armCrash, statuses } = await fragileServer(t);
  const crash = await armCrash();
  plugin(t, (lading) => lading.listen('t/Save', ({ record }) => void (record.v === 'b' && !statuses[0] && crash())));
  const result = await t.import(FILE, { to, ...t.template(ROWS_MODE) });
  expect([result.rows, statuses]).toMatchObject([{ imported: 1, failed: 1 }, ['committed']]);
  expect((await t.retry(result, { to })).status).toBe('completed');
  expect(await rows('SELECT v FROM t ORDER BY v')).toEqual(['a', 'b']);
});

on(
  'postgres',
  'for a user who may not write the mark, such a crash is unknown until the table is set up',
  async (t) => {
    const { url, rows, armCrash } = await fragileServer(t);
    await rows("CREATE ROLE clerk LOGIN PASSWORD 'clerk'");
    await rows('GRANT SELECT, INSERT, UPDATE ON t TO clerk');
    const to = url.replace('postgres:admin', 'clerk:clerk');
    const lost = await t.import(FILE, { to, append: true, ...atCommit(await armCrash()) });
    expect(await t.show(lost, { to })).toMatchObject({ status: 'interrupted', errors: [said(/not known/)] });
    expect((await t.import(FILE, { to, append: true })).errors).toMatchObject([said(/already appended/)]);

    const printed = await setUpTarget({ workspace: t.folder, to, sql: true });
    for (const sql of 'statements' in printed ? printed.statements : []) await rows(sql);
    // Neither a table that the user cannot write, nor one that it cannot update, stops an import.
    expect((await t.import(csv('v', 'c'), { to })).status).toBe('completed');
    await rows('GRANT SELECT, INSERT ON lading_commits TO clerk');
    expect((await t.import(csv('v', 'd', 'e'), { to, ...t.template(ROWS_MODE) })).status).toBe('completed');
    const known = await t.import(csv('v', 'f'), { to, ...atCommit(await armCrash()) });
    expect(known).toMatchObject({ status: 'error', errors: [said(/did not succeed/)] });
  },
);

async function marked(t: Trial, id: string) {
  const target = await connect(t.url, { folder: t.folder, intent: 'import', create: false, lockTimeout: 60_000 });
  t.later(() => target.close());
  return { target, mark: target.mark(id) };
}

async function askerFor(t: Trial) {
  const history = await History.open(await Workspace.open(t.folder));
  t.later(() => history.close());
  return (mark: string | undefined) => history.wasCommitted(mark, history.workspace.connection(t.url, '.'));
}

on('postgres', 'a bare transaction id, as version 0.1 stored, proves only that a commit failed', async (t) => {
  const ask = await askerFor(t);
  const idOf = async (end: string) => {
    await t.sql('BEGIN');
    const id = String(await t.rows('SELECT pg_current_xact_id()'));
    await t.sql(end);
    return id;
  };
  expect(await ask(await idOf('COMMIT'))).toBeUndefined();
  expect(await ask(await idOf('ROLLBACK'))).toBe(false);
  expect(await ask('2000000000')).toBe(false);
});

on('postgres', 'two first runs both get a mark, and one that is asked for early is waited for', async (t) => {
  const ask = await askerFor(t);
  const first = await marked(t, 'one');
  const early = ask(await first.mark);
  const second = await marked(t, 'two');
  await blocked(t);
  await first.target.commit();
  const mark = await second.mark;
  await second.target.commit();
  expect([await early, await ask(mark)]).toEqual([true, true]);
});

on('postgres', 'a first run does not wait for another that is still writing', async (t) => {
  await t.sql(`${TABLE}; CREATE TABLE u (v varchar(9) PRIMARY KEY)`);
  const app = await t.application();
  await app.run("BEGIN; INSERT INTO t VALUES ('a')");
  const slow = t.import(FILE);
  await blocked(t);
  t.file('other.csv', FILE);
  expect((await t.start(['import', 'other.csv', '--to', t.url, '--table', 'u']).done).exit).toBe(0);
  await app.run('ROLLBACK');
  expect((await slow).status).toBe('completed');
});

on(ALL, 'runs that end leave no marks behind', async (t) => {
  await t.sql(TABLE);
  expect((await t.undo(await t.import(FILE))).status).toBe('undone');
  expect((await t.import(FILE, t.template(ROWS_MODE))).status).toBe('completed');
  await t.has('SELECT id FROM lading_commits');
});
