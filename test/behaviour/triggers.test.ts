// What no plan can know.
import { expect } from 'vitest';
import { MAX_REFUSALS } from '../../src/targets/sql/write/refused-rows.js';
import { ALL, counts, csv, linesOf, on, range, SERVERS, said, type Trial } from '../support/trial.js';
import { trigger, veto } from '../support/triggers.js';

async function audit(t: Trial): Promise<void> {
  await t.sql('CREATE TABLE audit (id integer)');
  const log = 'INSERT INTO audit VALUES (NEW.id)';
  for (const event of ['AFTER INSERT', 'AFTER UPDATE'])
    await trigger(t, event, { sqlite: log, postgres: log, mysql: log });
}

on(ALL, 'the rows that a trigger refuses are found, and the rest fire it once', async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY, n integer); INSERT INTO t VALUES (0, 0), (1, 0), (2, 2)');
  await veto(t, 'NEW.n % 100 = 1');
  await audit(t);
  const file = csv('id,n', '0,5', ...range(2999, (i) => `${i + 1},${i + 1}`));
  expect(await t.plan(file)).toMatchObject({
    status: 'completed',
    warnings: [said(/cannot foresee.*trigger before_insert/)],
  });
  await t.has('SELECT count(*) FROM audit', '0');
  const result = await t.import(file);
  expect(linesOf(result)).toEqual(range(30, (i) => i * 100 + 3));
  expect(result).toMatchObject({ records: { t: counts(2968, 1, 1) }, errors: { 0: said(/unlucky/) } });
  await t.has('SELECT count(*), count(DISTINCT id) FROM audit', '2969|2969');
});

on(ALL, 'a refused row fails the rows that depend on it, and frees its unique values', async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY, boss integer, n integer, FOREIGN KEY (boss) REFERENCES t (id))');
  await veto(t, 'NEW.n = 13');
  expect(linesOf(await t.import(csv('id,boss,n', '1,2,0', '2,,13', '3,4,0', '4,,1', '4,,13')))).toEqual([2, 3, 6]);
  await t.has('SELECT id, n FROM t ORDER BY id', '3|0', '4|1');
});

on(ALL, 'a row that lost a unique value to a refused row is imported', async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY, u integer UNIQUE, n integer)');
  await veto(t, 'NEW.n = 13');
  expect(linesOf(await t.import(csv('id,u,n', '1,7,13', '2,7,0', '3,7,0', '4,8,0')))).toEqual([2, 4]);
  await t.has('SELECT id FROM t ORDER BY id', '2', '4');
});

for (const raise of ['ROLLBACK', 'FAIL', 'IGNORE']) {
  on('sqlite', `a trigger that says RAISE(${raise})`, async (t) => {
    await t.sql('CREATE TABLE t (id integer PRIMARY KEY, n integer); INSERT INTO t VALUES (0, 9)');
    await audit(t);
    await (raise === 'IGNORE'
      ? t.sql('CREATE TRIGGER drop_it BEFORE INSERT ON t WHEN NEW.n % 40 = 13 BEGIN SELECT RAISE(IGNORE); END')
      : veto(t, 'NEW.n % 40 = 13', raise));
    const options = t.template({ records: [{ table: 't', key: ['id'], urn: 'u-{id}' }] });
    expect(linesOf(await t.import(csv('id,n', ...range(100, (i) => `${i},${i}`)), options))).toEqual([15, 55, 95]);
    await t.has('SELECT count(*), (SELECT count(*) FROM audit) FROM t', '97|97');
  });
}

on('postgres', 'a row that a trigger discards is not reported as imported', async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY)');
  await trigger(t, 'BEFORE INSERT', { postgres: 'IF NEW.id = 2 THEN RETURN NULL; END IF' });
  expect(await t.import(csv('id', '1', '2', '3'))).toMatchObject({
    records: { t: counts(2) },
    errors: [{ line: 3, ...said(/discarded/) }],
  });
});

on(['postgres', 'mysql'], 'a trigger may fill or correct a value that a constraint checks', async (t) => {
  await t.sql(
    'CREATE TABLE t (id integer PRIMARY KEY, slug varchar(9) NOT NULL, n integer CHECK (n >= 0), m integer CHECK (m >= 0))',
  );
  await trigger(t, 'BEFORE INSERT', {
    postgres: "NEW.slug := 's' || NEW.m; SELECT abs(NEW.n) INTO NEW.n",
    mysql: "SET NEW.slug = concat('s', NEW.m), NEW.n = abs(NEW.n)",
  });
  expect(linesOf(await t.load(csv('id,n,m', '1,-4,2', '2,1,-1')))).toEqual([3]);
  await t.has('SELECT * FROM t', '1|s2|4|2');
});

on('postgres', 'deferred constraints and exclusions name their rows', async (t) => {
  await t.sql(`CREATE TABLE t (id integer PRIMARY KEY, span int4range, EXCLUDE USING gist (span WITH &&) DEFERRABLE INITIALLY DEFERRED);
    CREATE FUNCTION late() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN IF NEW.id = 4 THEN RAISE 'too late' USING ERRCODE = 'XY123'; END IF; RETURN NULL; END $$;
    CREATE CONSTRAINT TRIGGER late AFTER INSERT ON t DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION late()`);
  const result = await t.import(csv('id,span', '1,"[1,5)"', '2,"[4,8)"', '3,"[7,9)"', '4,"[20,21)"'));
  expect(result.errors).toMatchObject([
    { line: 3, ...said(/exclusion/) },
    { line: 5, ...said(/too late/) },
  ]);
  await t.has('SELECT id FROM t ORDER BY id', '1', '3');
});

on('postgres', 'a check that cannot be evaluated ahead is left to the write', async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY, n integer, CONSTRAINT ratio CHECK (100 / n > 1))');
  const file = csv('id,n', '1,0', '2,5', '3,500');
  expect((await t.plan(file)).warnings).toMatchObject([said(/cannot foresee.*ratio/)]);
  expect(linesOf(await t.import(file))).toEqual([2, 4]);
});

on(ALL, 'a threshold that refusals reach rolls everything back', async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY)');
  await veto(t, 'NEW.id = 2');
  const result = await t.import(
    csv('id', '1', '2'),
    t.template({ records: [{ table: 't' }], thresholds: { failure: 1 } }),
  );
  expect(result).toMatchObject({
    status: 'error',
    rows: { imported: 0, skipped: 1, failed: 1 },
    records: { t: counts(0) },
  });
  await t.has('SELECT count(*) FROM t', '0');
});

on('sqlite', 'there is a limit on refusals', async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY)');
  await veto(t, 'NEW.id > 0');
  const result = await t.import(csv('id', ...range(MAX_REFUSALS + 2, String)));
  expect(result).toMatchObject({ status: 'error', errors: [said(/limit.*unlucky/)] });
  await t.has('SELECT count(*) FROM t', '0');
});

on(ALL, 'rows that need a refused row do not count as refusals', async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY, boss integer, n integer, FOREIGN KEY (boss) REFERENCES t (id))');
  await veto(t, 'NEW.n = 13');
  const result = await t.import(
    csv('id,boss,n', '1,,13', ...range(MAX_REFUSALS + 5000, (i) => `${i + 2},${i % 10 ? 1 : ''},0`)),
  );
  expect(result).toMatchObject({
    rows: { imported: 2500 },
    errors: { 0: said(/unlucky/), 1: { line: 4, column: 'boss' } },
  });
});

on('postgres', 'a run that stops leaves a gap in the sequence, and never exhausts it', async (t) => {
  await t.sql('CREATE TABLE t (id serial PRIMARY KEY, n integer)');
  await veto(t, 'NEW.n = 13');
  await t.import(csv('id,n', '9000,1', '2,13'), t.template({ records: [{ table: 't' }], thresholds: { failure: 1 } }));
  await t.import(csv('id,n', '2147483647,1', ',2'));
  await t.sql('INSERT INTO t (n) VALUES (3)');
  await t.has('SELECT id FROM t ORDER BY n', '2147483647', '9001', '9002');
});

on(SERVERS, 'a plan names a generated column that it cannot compute', async (t) => {
  await t.sql(
    'CREATE TABLE t (id integer PRIMARY KEY, n integer, big decimal(3,0) GENERATED ALWAYS AS (n * 2) STORED)',
  );
  const file = csv('id,n', '1,1', '2,999');
  expect((await t.plan(file)).warnings).toMatchObject([said(/generated column big/)]);
  expect(linesOf(await t.import(file))).toEqual([3]);
});
