// A template's own values: null in a lookup, and parameters and columns in braces.
import { expect } from 'vitest';
import { check } from '../../src/index.js';
import { ALL, counts, csv, linesOf, on, said } from '../support/trial.js';

for (const mode of ['bulk', 'rows']) {
  on(ALL, `a lookup by a fixed null finds the record whose field is null, in ${mode} mode`, async (t) => {
    await t.sql(`CREATE TABLE parts (id integer PRIMARY KEY, sku varchar(9), gone date, up integer);
      INSERT INTO parts VALUES (1, 'A', '2020-01-01', NULL), (2, 'A', NULL, 1), (3, 'B', '2020-01-01', 1), (4, 'C', NULL, 1), (5, 'C', NULL, 1);
      CREATE TABLE t (id integer PRIMARY KEY, part integer, top integer)`);
    const lookup = (by: object) => ({ lookup: { table: 'parts', by } });
    const fields = {
      id: 'id',
      part: lookup({ gone: { value: null }, sku: 'SKU' }),
      top: lookup({ up: { value: null } }),
    };
    const options = t.template({ mode, records: [{ table: 't', fields }] });
    expect((await t.load(csv('id,SKU', '1,A', '2,B', '3,C', '4,'), options)).errors).toMatchObject([
      { line: 3, column: 'SKU', ...said(/^No record in parts has the sku "B" and a null gone\./) },
      { line: 4, ...said(/^Several records in parts have .* and a null gone/) },
    ]);
    await t.has('SELECT * FROM t ORDER BY id', '1|2|1', '4|∅|1');

    await t.sql('UPDATE parts SET up = 1');
    expect((await t.load(csv('id,SKU', '5,A'), options)).errors).toMatchObject([
      { line: 2, ...said(/^No record in parts has a null up\./) },
    ]);
  });

  on(ALL, `{Param.NAME} is bound in where, value, default and by, in ${mode} mode`, async (t) => {
    await t.sql(`CREATE TABLE teams (id integer PRIMARY KEY, org varchar(9), code varchar(9));
      INSERT INTO teams VALUES (1, 'o''x', 'a'), (2, 'other', 'a');
      CREATE TABLE t (id $ID, tenant varchar(9), k varchar(9), tag varchar(30), team integer);
      INSERT INTO t (tenant, k) VALUES ('other', 'a'), ('o''x', 'a')`);
    const team = {
      lookup: { table: 'teams', by: { org: { value: '{Param.Org}' }, code: 'k' }, default: '{Param.Team}' },
    };
    const fields = { k: 'k', tag: { value: '{param.org}-{{Param.Org}-{x}' }, team };
    const options = t.template({
      mode,
      parameters: { Team: '9' },
      records: [{ table: 't', key: ['k'], where: { tenant: '{Param.Org}' }, fields }],
    });
    const result = await t.load(csv('k', 'a', 'b'), { ...options, params: { Org: "o'x" } });
    expect(result).toMatchObject({ records: { t: counts(1, 1) }, warnings: [] });
    await t.has(
      'SELECT tenant, k, tag, team FROM t ORDER BY id',
      'other|a|∅|∅',
      "o'x|a|o'x-{Param.Org}-{x}|1",
      "o'x|b|o'x-{Param.Org}-{x}|9",
    );
  });

  on(ALL, `no record is made that "where" could never match, in ${mode} mode`, async (t) => {
    await t.sql('CREATE TABLE t (id $ID, k varchar(9), live integer DEFAULT 0)');
    const feed = (live: object) =>
      t.template({ mode, records: [{ table: 't', key: ['k'], where: { live: 1 }, fields: { k: 'k', live } }] });
    expect(linesOf(await t.load(csv('k,n', 'a,1', 'b,2'), feed({ formula: '{n} + 0' })))).toEqual([3]);
    await t.load(csv('k', 'c'), feed({ value: 2, on: 'update' }));
    await t.has('SELECT k, live FROM t ORDER BY id', 'a|1', 'c|1');
  });

  on(['sqlite', 'postgres'], `a row outside its key's partial index fails, in ${mode} mode`, async (t) => {
    await t.sql(`CREATE TABLE t (id $ID, sku varchar(9), amount integer, gone integer DEFAULT 0);
      CREATE UNIQUE INDEX live ON t (sku) WHERE amount > 0 AND gone = 0`);
    const options = t.template({ mode, records: [{ table: 't', key: ['sku'] }] });
    for (const n of [1, 2]) {
      const { errors } = await t.load(csv('sku,amount,gone', 'A,,', `B,${n},`, 'C,1,1'), options);
      expect(errors).toMatchObject([2, 4].map((line) => ({ line, ...said(/outside the partial index live/) })));
    }
    await t.has('SELECT sku, amount, gone FROM t', 'B|2|0');
    // A stored record may leave the index.
    expect((await t.load(csv('sku,gone', 'B,1'), options)).records.t).toEqual(counts(0, 1));
  });
}

on('sqlite', 'a fixed value is refused where its braces cannot be replaced', async (t) => {
  await t.sql('CREATE TABLE t (k text, tenant text, doc json)');
  const feed = (record: object, more = {}) =>
    t.template({ connection: t.url, records: [{ table: 't', key: ['k'], ...record }], ...more });
  const refusal = async (record: object, params = {}, more = {}) => {
    const { status, errors } = await t.load(csv('k,Site', 'a,b'), { ...feed(record, more), params });
    expect(status).toBe('error');
    return errors[0]?.message;
  };
  const where = { tenant: '{Param.Org}' };
  expect(await refusal({ where })).toMatch(/\{Param.Org\} has no value/);
  expect(await check(undefined, { workspace: t.folder })).toMatchObject({
    errors: [],
    warnings: [said(/has no value/)],
  });
  expect(await refusal({ where }, { Org: '' })).toMatch(/has no value/);
  expect(await refusal({ where }, { Org: '{Site}' })).toMatch(/differs from row to row/);
  expect(await refusal({ where: { tenant: '{Org}' } }, { Org: 'x' })).toMatch(/Write \{Param.Org\}/);
  expect(await refusal({ fields: { k: 'k', tenant: { value: 'at {Site}' } } })).toMatch(/Use "formula"/);
  expect(await refusal({}, { Org: 'b' }, { source: { skipIf: { Site: ['{Param.Org}'] } } })).toMatch(/skipIf/);
  await t.has('SELECT * FROM t');

  const fields = { k: 'k', doc: { value: '{"org": "{Param.Org}"}' } };
  await t.load(csv('k', 'a'), { ...feed({ fields }), params: { Org: 'a "b"' } });
  await t.has("SELECT doc ->> 'org' FROM t", 'a "b"');
});
