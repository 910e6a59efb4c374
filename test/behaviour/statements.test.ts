import { expect } from 'vitest';
import { ALL, counts, csv, linesOf, on, range, SERVERS, said } from '../support/trial.js';

const TABLE =
  "CREATE TABLE t (k varchar(9) PRIMARY KEY, n integer CHECK (n > 0)); INSERT INTO t VALUES ('old', 1); CREATE TABLE log (note varchar(60))";
const records = [{ table: 't' }];

on(ALL, 'a template can only stage and run SQL, with its parameters bound', async (t) => {
  await t.sql(TABLE);
  const statements = {
    preview: 'SELECT count(k) AS filled, max(_line) AS last FROM {Staging}',
    import: `-- {Merge.none}; it's a comment
      INSERT INTO log SELECT concat(k, {Param.tag}) FROM {Staging} WHERE k IS NOT NULL; /* ; */
      INSERT INTO log VALUES ('a;b {Staging}');;`,
    results: 'SELECT note FROM log WHERE note <> {Param.Tag} ORDER BY length(note)',
    allowPartialFile: true,
  };
  const options = { ...t.template({ statements }), params: { Tag: "'); -- $1 ? \\" } };
  const file = csv('k,other', ' 007 ,1', ',2', 'ragged');
  expect(await t.plan(file, options)).toMatchObject({
    preview: [{ filled: '1', last: '3' }],
    warnings: [said(/the import statement/)],
  });
  await t.has('SELECT count(*) FROM log', '0');
  expect(await t.import(file, options)).toMatchObject({
    rows: { read: 3, imported: 2, failed: 1 },
    warnings: [],
    results: [{ note: 'a;b {Staging}' }, { note: "007'); -- $1 ? \\" }],
  });
});

on(ALL, 'validate reports errors by line, in a plan too', async (t) => {
  await t.sql(TABLE);
  const validate =
    "SELECT concat('no ', k) AS message, _line AS line FROM {Staging} WHERE n = '13' ORDER BY 2 DESC; SELECT 'too few' AS \"MESSAGE\" FROM t WHERE n = 1";
  const result = await t.load(csv('k,n', 'a,13', 'b,1', 'c,13'), t.template({ records, statements: { validate } }));
  expect(result).toMatchObject({
    status: 'validation_failed',
    rows: { skipped: 3 },
    errors: [{ message: 'too few' }, { line: 2, message: 'no a' }, { line: 4 }],
  });
});

on(ALL, 'validate and preview cannot write to the target', async (t) => {
  await t.sql(TABLE);
  for (const role of ['validate', 'preview']) {
    const result = await t.plan(csv('k', 'a'), t.template({ records, statements: { [role]: 'DELETE FROM t' } }));
    expect(result).toMatchObject({
      status: 'error',
      errors: [{ file: 'templates/feed.yaml', ...said(new RegExp(`${role} statement.*read`, 'i')) }],
    });
  }
  expect(
    (await t.import(csv('k', 'a'), t.template({ records, statements: { validate: 'DELETE FROM t' } }))).status,
  ).toBe('error');
  await t.has('SELECT k FROM t', 'old');
});

on(ALL, 'a merge sees what statements changed in the staging table', async (t) => {
  await t.sql(TABLE);
  const statements = {
    validate: "UPDATE {Staging} SET n = '1' WHERE n = 'one'",
    import:
      "UPDATE {Staging} SET k = upper(k); DELETE FROM {Staging} WHERE k LIKE 'S%' {Merge.t} INSERT INTO log SELECT count(*) FROM {Staging}",
  };
  const file = csv('k,n', 'a,one', 'skip,x', 'b,x', 'c,-1', ...range(60_000, (i) => `k${i},1`));
  const options = t.template({ records, statements });
  expect(linesOf(await t.plan(file, options))).toEqual([3, 4, 5]);
  const result = await t.import(file, options);
  expect(result).toMatchObject({
    rows: { imported: 60_001, skipped: 1, failed: 2 },
    errors: [{ line: 4, column: 'n' }, { line: 5 }],
  });
  await t.has("SELECT k, n, note FROM t, log WHERE k NOT LIKE 'K%' ORDER BY k", 'A|1|60003', 'old|1|60003');
});

on(ALL, 'a merge sees what statements changed in the target, which happens once however often rows fail', async (t) => {
  await t.sql(`${TABLE}; CREATE TABLE kids (id $ID, k varchar(9), n integer CHECK (n < 9))`);
  const kid = { table: 'kids', key: [], fields: { k: { ref: 't' }, n: 'n' } };
  const script =
    "CREATE TEMPORARY TABLE mine (n integer); DELETE FROM t; INSERT INTO log VALUES ('once'); {Merge.T}; UPDATE {Staging} SET k = k; {Merge.kids}";
  const result = await t.import(
    csv('k,n', 'old,1', 'a,9', 'b,2', 'b,2'),
    t.template({ records: [...records, kid], statements: { import: script, allowPartialFile: true } }),
  );
  expect(result).toMatchObject({ records: { t: counts(2), kids: counts(3) }, errors: [{ line: 3 }] });
  await t.has('SELECT k, note FROM t, log ORDER BY k', 'b|once', 'old|once');
});

on('sqlite', 'bytes that a statement puts in the staging table reach their field', async (t) => {
  await t.sql('CREATE TABLE t (k text PRIMARY KEY, b blob)');
  const statements = { import: 'UPDATE {Staging} SET b = unhex(b); {Merge.t}' };
  await t.import(csv('k,b', 'a,00ff'), t.template({ records: [{ table: 't' }], statements }));
  await t.has('SELECT quote(b) FROM t', "X'00FF'");
});

on(ALL, 'a failed row stays in the staging table, so a statement does not treat it as absent', async (t) => {
  await t.sql(TABLE);
  await t.import(
    csv('k,n', 'old,typo', 'a,1'),
    t.template({ records, statements: { import: '{Merge.t} DELETE FROM t WHERE k NOT IN (SELECT k FROM {Staging})' } }),
  );
  await t.has('SELECT k FROM t ORDER BY k', 'a', 'old');
});

on(ALL, 'a statement that fails, or a threshold, rolls everything back', async (t) => {
  await t.sql(TABLE);
  const script = "INSERT INTO log VALUES ('x'); {Merge.t}";
  for (const more of [
    { statements: { import: script, results: 'SELECT nothing FROM t' } },
    { statements: { import: script }, thresholds: { failure: 1 } },
  ]) {
    const result = await t.import(csv('k,n', 'a,1', 'b,0'), t.template({ records, ...more }));
    expect(result.status).toBe('error');
    await t.has('SELECT count(*), (SELECT count(*) FROM log) FROM t', '1|0');
  }
});

on(ALL, 'a statement that cannot work is refused before any row', async (t) => {
  await t.sql(TABLE);
  const kid = { name: 'kid', table: 'log', key: [], fields: { note: { ref: 't' } } };
  const mistakes: [statements: object, message: RegExp][] = [
    [{ import: '{Merge.t} {Merge.kid} /* x */ commit' }, /would commit/],
    [{ import: '{Merge.kid} {Merge.t}' }, /must come before/],
    [{ import: '{Merge.t} {Merge.kid} {Merge.t}' }, /merged twice/],
    [{ import: '{Merge.t} {Merge.kid} {Merge.A.kids}' }, /Did you mean "kid"/],
    [{ results: '{Merge.t}' }, /belongs in the import/],
    [{ results: 'SELECT {Stage}' }, /is not a known placeholder/],
    [{ results: 'SELECT {Param.Absent}' }, /\{Param.Absent\} has no value/],
    [{ results: 'SELECT {Param.Each}' }, /differs from row to row/],
    [{ import: "INSERT INTO {Staging} (_line, k) VALUES (9, 'x'); {Merge.t} {Merge.kid}" }, /added rows/],
  ];
  if (t.kind === 'mysql') {
    for (const sql of ['TRUNCATE log', 'CREATE TABLE x (n int)', 'set autocommit = 1', 'LOCK TABLES t WRITE'])
      mistakes.push([{ results: sql }, /would commit/]);
    mistakes.push([{ results: '/*! COMMIT */' }, /MySQL would run/]);
  }
  for (const [statements, message] of mistakes) {
    const result = await t.import(
      csv('k,n', 'a,1'),
      t.template({ parameters: 'Each={k}', records: [...records, kid], statements }),
    );
    expect(result, JSON.stringify(statements)).toMatchObject({ status: 'error', errors: [said(message)] });
  }
  await t.has('SELECT count(*) FROM t', '1');
});

on('sqlite', 'a record that the import statement leaves out gets a warning', async (t) => {
  await t.sql(TABLE);
  const result = await t.import(
    csv('k', 'a'),
    t.template({ records, statements: { import: "INSERT INTO log VALUES ('x')" } }),
  );
  expect(result).toMatchObject({ records: { t: counts(0) }, warnings: [said(/no \{Merge\.t\}/)] });
});

on(SERVERS, 'a procedure can be called, but cannot commit', async (t) => {
  await t.sql(TABLE);
  for (const [name, end] of [
    ['plain', ''],
    ['commits', 'COMMIT;'],
  ]) {
    const body = `BEGIN INSERT INTO log VALUES ('${name}'); ${end} END`;
    await t.sql({
      postgres: `CREATE PROCEDURE ${name}() LANGUAGE plpgsql AS $$ ${body} $$`,
      mysql: `CREATE PROCEDURE ${name}() ${body}`,
    });
    await t.import(
      csv('k,n', `${name},1`),
      t.template({ records, statements: { import: `{Merge.t} CALL ${name}()` } }),
    );
  }
  await t.has("SELECT k, note FROM t, log WHERE k <> 'old'", 'plain|plain');
});

on(SERVERS, "each database's own quotes and comments are left whole", async (t) => {
  await t.sql(TABLE);
  const results = {
    postgres: `DO $x$ BEGIN PERFORM 1; END $x$; /* /* ; */ ; */ SELECT E'\\';' || $$;{Staging}$$ || 'a\\' AS v`,
    mysql: `# it's; one\nSELECT concat('\\';', ";{Staging}", 'a\\\\') AS v WHERE 2--1 = 3`,
  }[t.kind as 'postgres' | 'mysql'];
  expect((await t.import(csv('k', 'a'), t.template({ records, statements: { results } }))).results).toEqual([
    { v: "';;{Staging}a\\" },
  ]);
});
