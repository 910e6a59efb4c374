// The application and an import share a table's counter, and no rollback sets it back.
import { expect } from 'vitest';
import type { Progress } from '../../src/index.js';
import { plugin } from '../rows/support.js';
import { traced } from '../support/fast-paths.js';
import { ALL, counts, csv, linesOf, on, range, SERVERS, said } from '../support/trial.js';
import { blocked } from '../support/waiting.js';

const COLUMNS = 'k varchar(9) UNIQUE, n integer';
const withIdsLeft = (left: number) => ({
  postgres: `CREATE TABLE t (id integer GENERATED ALWAYS AS IDENTITY (MAXVALUE ${left}) PRIMARY KEY, ${COLUMNS})`,
  mysql: `CREATE TABLE t (id $ID, ${COLUMNS}) AUTO_INCREMENT = ${2 ** 31 - left}`,
});
const VETO = {
  postgres: `CREATE FUNCTION veto() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN IF NEW.n = 13 THEN RAISE 'unlucky'; END IF; RETURN NEW; END $$;
    CREATE TRIGGER veto AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION veto()`,
  mysql:
    "CREATE TRIGGER veto AFTER INSERT ON t FOR EACH ROW IF NEW.n = 13 THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'unlucky'; END IF",
};
const APPLICATION = "INSERT INTO t (k, n) VALUES ('app', -1)";

on(SERVERS, 'nothing is written on trial where a rollback could use up the ids', async (t) => {
  await t.sql(withIdsLeft(20_000));
  const rows = range(12_000, (i) => `k${i},${i},${'x'.repeat(60)}`);
  const { events, result } = await traced(() => t.import(csv('k,n,pad', ...rows, 'k7,1,')));
  expect(events).not.toContain('rolled back');
  expect(result.records.t).toEqual(counts(12_000));
  await t.sql(APPLICATION);
});

on(SERVERS, 'a file that needs more ids than are left draws none', async (t) => {
  await t.sql(withIdsLeft(5));
  const { errors } = await t.import(csv('k,n', ...range(6, (i) => `k${i},1`)));
  expect(errors).toMatchObject([said(/t\.id has 5 values left, and the file needs 6/)]);
  expect((await t.import(csv('k,n', 'a,1', 'b,1', 'c,1'))).status).toBe('completed');
});

on(SERVERS, 'repeated passes use the same values of a short sequence', async (t) => {
  await t.sql({
    postgres: withIdsLeft(110).postgres,
    mysql: `CREATE SEQUENCE s MAXVALUE 110 NOCACHE; CREATE TABLE t (id integer PRIMARY KEY DEFAULT nextval(s), ${COLUMNS})`,
  });
  await t.sql(VETO);
  const result = await t.import(csv('k,n', ...range(100, (i) => `k${i},${i === 90 ? 13 : i + 100}`)));
  expect([linesOf(result), result.records.t]).toEqual([[92], counts(99)]);
  await t.has('SELECT count(*) FROM t WHERE id <> CASE WHEN n < 190 THEN n - 99 ELSE n - 100 END', '0');
  await t.sql(APPLICATION);
  expect((await t.undo(result)).records.t).toEqual({ deleted: 99, restored: 0, left: 0 });
});

on('mysql', 'the search for refused rows stops before it uses up an AUTO_INCREMENT', async (t) => {
  await t.sql(withIdsLeft(280));
  await t.sql(VETO);
  const file = csv('k,n', ...range(100, (i) => `k${i},${i === 90 ? 13 : 1}`));
  expect((await t.import(file)).errors).toMatchObject([
    { ...said(/too few/), code: 'ids_exhausted', remedy: { setting: 'mode', value: 'rows' } },
  ]);
  await t.sql(APPLICATION);
  expect((await t.import(file, { mode: 'rows' })).records.t).toEqual(counts(99));
});

on(SERVERS, "the application draws none of a file's ids while they are written", async (t) => {
  await t.sql(`CREATE TABLE t (id $ID, ${COLUMNS}); INSERT INTO t (k, n) VALUES ('a', 0)`);
  const holder = await t.application();
  await holder.run('BEGIN; UPDATE t SET n = 1 WHERE id = 1');
  const result = t.import(csv('id,k,n', '1,a,2', '2,b,2', '3,c,2'), { key: ['id'] });
  await blocked(t);
  await t.sql(APPLICATION);
  await holder.run('COMMIT');
  expect((await result).records.t).toEqual(counts(2, 1));
  await t.has('SELECT k FROM t ORDER BY id', 'a', 'b', 'c', 'app');
});

on(SERVERS, "in rows mode, the application draws none of the later rows' ids", async (t) => {
  await t.sql(`CREATE TABLE t (id $ID, ${COLUMNS})`);
  plugin(t, (lading) =>
    lading.listen('t/Save', async ({ record }) => void (record.k === 'a' && (await t.sql(APPLICATION)))),
  );
  const result = await t.import(csv('id,k,n', '1,a,2', '2,b,2', '3,c,2'), { key: ['id'], mode: 'rows' });
  expect(result.records.t).toEqual(counts(3));
  await t.has('SELECT k FROM t ORDER BY id', 'a', 'b', 'c', 'app');
});

on('sqlite', 'in rows mode, a row fails if the application has taken its id meanwhile', async (t) => {
  await t.sql(`CREATE TABLE t (id $ID, ${COLUMNS})`);
  let rowsBegun = 0;
  const onProgress = ({ phase }: Progress) => void (phase === 'writing' && ++rowsBegun === 2 && t.sql(APPLICATION));
  const result = await t.import(csv('id,k,n', '1,a,2', '2,b,2', '3,c,2', '3,c,4'), {
    key: ['id'],
    mode: 'rows',
    onProgress,
  });
  expect(result.errors).toMatchObject([{ line: 3, ...said(/Another program inserted.*id 2/) }]);
  await t.has('SELECT k, n FROM t ORDER BY id', 'a|2', 'app|-1', 'c|4');
});

on(ALL, "a plan, and a failed row's id near the end of the range, leave the counter alone", async (t) => {
  await t.sql('CREATE TABLE t (id $ID, k varchar(9), n integer CHECK (n < 9))');
  await t.plan(csv('id,n', '500,1'));
  await t.import(csv('id,n', '1,1', '2147483646,9'));
  await t.sql(APPLICATION);
  await t.has('SELECT id FROM t ORDER BY id', '1', '2');
});

on(SERVERS, 'a user with rights on the table alone can draw ids, and update by them', async (t) => {
  const url = new URL(t.url);
  const user = `u${url.pathname.slice(1)}`;
  await t.sql("CREATE TABLE t (id $ID, k varchar(9), n integer); INSERT INTO t (k, n) VALUES ('a', 0)");
  await t.sql({
    postgres: `CREATE ROLE ${user} LOGIN PASSWORD 'secret'; GRANT SELECT, INSERT, UPDATE ON t TO ${user}`,
    mysql: `CREATE USER ${user}@'127.0.0.1' IDENTIFIED BY 'secret'; GRANT SELECT, INSERT, UPDATE ON t TO ${user}@'127.0.0.1';
      GRANT CREATE TEMPORARY TABLES ON ${url.pathname.slice(1)}.* TO ${user}@'127.0.0.1'`,
  });
  const to = Object.assign(url, { username: user, password: 'secret' }).href;
  for (const mode of ['bulk', 'rows'] as const) {
    expect((await t.import(csv('k,n', `${mode},1`), { to, mode, key: ['k'] })).errors).toEqual([]);
    expect((await t.import(csv('id,k', `1,a${mode}`), { to, mode })).records).toEqual({ t: counts(0, 1) });
  }
});
