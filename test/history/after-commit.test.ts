// A run that gets a table's lock before the last holder has recorded its writes in the history.
import { expect, vi } from 'vitest';
import { type ImportResult, listRuns, undo } from '../../src/index.js';
import { SqlTransactions } from '../../src/targets/sql/row-mode/transactions.js';
import { SqlTarget } from '../../src/targets/sql/target.js';
import { ALL, csv, on, said, type Trial } from '../support/trial.js';

const LOG = 'CREATE TABLE t (id $ID, n integer)';
const PRICES = 'CREATE TABLE t (k varchar(9) PRIMARY KEY, n integer)';
const MONDAY = csv('k,n', 'A,1.5', 'B,1');
const TUESDAY = csv('k,n', 'A,99', 'C,2');

/** Does `second` when `first` has committed to the target, and has not got the reply yet. */
async function behind<A, B>(t: Trial, first: () => Promise<A>, second: () => Promise<B>): Promise<[A, B]> {
  const { commit } = SqlTarget.prototype;
  let result: B | undefined;
  const spy = vi.spyOn(SqlTarget.prototype, 'commit').mockImplementationOnce(async function (this: SqlTarget) {
    await commit.call(this);
    // MySQL's locks last until the connection ends, which can also come before the history is updated.
    if (t.kind === 'mysql') await this.session.transaction.unlock?.();
    result = await second();
  });
  t.later(() => spy.mockRestore());
  return [await first(), result as B];
}

on(ALL, 'a file is not appended again just after its commit', async (t) => {
  await t.sql(LOG);
  const append = () => t.import(csv('n', '1', '2'), { append: true });
  const [first, second] = await behind(t, append, append);
  expect([first.status, second.errors]).toMatchObject(['completed', [said(/already appended/)]]);
  await t.has('SELECT count(*) FROM t', '2');
});

on(ALL, 'a retry does not overwrite an import that has just committed', async (t) => {
  await t.sql(PRICES);
  const monday = await t.import(MONDAY);
  const [, retried] = await behind(
    t,
    () => t.import(TUESDAY),
    () => t.retry(monday, { round: true }),
  );
  expect(retried.rows).toMatchObject({ imported: 0, skipped: 1 });
  await t.has("SELECT n FROM t WHERE k = 'A'", '99');
});

on(ALL, 'a file can be appended again just after its undo', async (t) => {
  await t.sql(LOG);
  const file = csv('n', '1', '1.5');
  const first = await t.import(file, { append: true });
  const undoing = ({ run }: ImportResult) => undo(run, { workspace: t.folder, to: t.url });
  const [, again] = await behind(
    t,
    () => undoing(first),
    () => t.import(file, { append: true }),
  );
  expect(again.status).toBe('partial');
  await t.has('SELECT n FROM t', '1');
});

on(ALL, 'a retry that waited for its lock sees that its import was undone meanwhile', async (t) => {
  await t.sql(PRICES);
  const monday = await t.import(MONDAY);
  const { tryLock } = SqlTarget.prototype;
  const spy = vi.spyOn(SqlTarget.prototype, 'tryLock').mockImplementationOnce(async function (this: SqlTarget, table) {
    await undo(monday.run, { workspace: t.folder, to: t.url });
    return tryLock.call(this, table);
  });
  t.later(() => spy.mockRestore());
  expect((await t.retry(monday, { round: true })).errors).toMatchObject([said(/undone meanwhile/)]);
  await t.has('SELECT count(*) FROM t', '0');
});

on('sqlite', 'a run that records its commit late does not overwrite the record of its undo', async (t) => {
  await t.sql(PRICES);
  const [first] = await behind(
    t,
    () => t.import(TUESDAY),
    async () => {
      await t.import(csv('k,n', 'Z,1'));
      const listed = await listRuns({ workspace: t.folder });
      return t.undo(('runs' in listed && listed.runs[1]) || { run: '' });
    },
  );
  expect((await t.show(first)).status).toBe('undone');
});

/** Does `second` between two transactions of a run in rows mode, when SQLite's lock is free. */
async function between<B>(commits: number, first: () => Promise<ImportResult>, second: () => Promise<B>) {
  const { commit } = SqlTransactions.prototype;
  let [count, result] = [0, undefined as B | undefined];
  const spy = vi.spyOn(SqlTransactions.prototype, 'commit').mockImplementation(async function (this: SqlTransactions) {
    await commit.call(this);
    if (++count === commits) result = await second();
  });
  await first().finally(() => spy.mockRestore());
  return result;
}

const isBusy = {
  errors: expect.arrayContaining([expect.objectContaining({ ...said(/is still writing/), retryable: true })]),
};

on('sqlite', 'a file is not appended beside a run in rows mode that is about to append it', async (t) => {
  await t.sql(LOG);
  const append = () => t.import(csv('n', '1', '2'), t.template({ mode: 'rows', records: [{ table: 't', key: [] }] }));
  expect(await between(1, append, append)).toMatchObject(isBusy);
  await t.has('SELECT count(*) FROM t', '2');
});

on('sqlite', 'a retry and a later import do not interleave in rows mode', async (t) => {
  await t.sql(PRICES);
  const options = t.template({ mode: 'rows', records: [{ table: 't' }] });
  const monday = await t.import(csv('k,n', 'A,1.5', 'B,1', 'D,1.5'), options);
  const retrying = () => t.retry(monday, { round: true });
  expect(await between(2, () => t.import(TUESDAY, options), retrying)).toMatchObject(isBusy);
  expect(await between(1, retrying, () => t.import(csv('k,n', 'D,99'), options))).toMatchObject(isBusy);
  await t.has('SELECT k, n FROM t ORDER BY k', 'A|99', 'B|1', 'C|2', 'D|2');
});
