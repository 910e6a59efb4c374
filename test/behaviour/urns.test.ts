import { expect } from 'vitest';
import { ALL, counts, csv, linesOf, on, range, said } from '../support/trial.js';

const TABLE =
  "CREATE TABLE t (id $ID, email varchar(9), name varchar(9)); INSERT INTO t (email, name) VALUES ('a@x', 'Ada'), ('twin', 'x'), ('twin', 'x')";
const byUrn = (more = {}) => ({ records: [{ table: 't', urn: 'acme-{No}', ...more }] });
const STORED = "SELECT email, name FROM t WHERE email IS NULL OR email <> 'twin' ORDER BY id";

on(ALL, 'a URN is remembered exactly, and a plan remembers nothing', async (t) => {
  await t.sql(TABLE);
  const options = t.template(byUrn());
  await t.plan(csv('No,name', '1,Ann'), options);
  await expect(t.rows('SELECT * FROM lading_subscriptions')).rejects.toThrow();
  expect((await t.load(csv('No,name', 'k,Kay', 'K,Kim', 'k,Kit', ',Nobody'), options)).errors).toMatchObject([
    { line: 5, column: 'No' },
  ]);
  const file = csv('No,name', 'K,Kimi', 'k,Kit');
  expect((await t.plan(file, options)).changes).toMatchObject([
    { key: { urn: 'acme-K' }, fields: { name: { from: 'Kim' } } },
  ]);
  expect((await t.load(file, options)).records).toEqual({ t: counts(0, 1, 1) });
  await t.has(STORED, 'a@x|Ada', '∅|Kit', '∅|Kimi');
});

on(ALL, 'an unknown URN falls back on the key, and from then on the key can change', async (t) => {
  await t.sql(TABLE);
  const options = t.template(byUrn({ key: ['email'] }));
  const first = await t.load(
    csv('No,email,name', '1,a@x,', '2,b@x,Bo', '3,b@x,Bob', '4,twin,y', '5,,z', '6,,Cy', '6,c@x,', '7,a@x,Ada'),
    options,
  );
  expect(first).toMatchObject({
    records: { t: counts(2, 0, 1) },
    errors: [
      { line: 5, ...said(/several/) },
      { line: 6, ...said(/key is blank/) },
    ],
  });
  expect((await t.load(csv('No,email,name', '1,new@x,', '7,,Adele', '2,,Rob', '3,b@y,'), options)).records).toEqual({
    t: counts(0, 2),
  });
  await t.has(STORED, 'new@x|Adele', 'b@y|Rob', 'c@x|Cy');
});

on(ALL, 'a URN whose record is gone inserts again, even if a later import took its id', async (t) => {
  await t.sql(TABLE);
  const options = t.template(byUrn());
  await t.load(csv('No,name', '1,One'), options);
  await t.sql("DELETE FROM t WHERE name = 'One'");
  await t.load(csv('name', 'Other'), { append: true });
  expect((await t.load(csv('No,name', '1,Again'), options)).records).toEqual({ t: counts(1) });
  expect((await t.load(csv('No,name', '1,Again'), options)).records).toEqual({ t: counts(0, 0, 1) });
  await t.has(STORED, 'a@x|Ada', '∅|Other', '∅|Again');
});

on(ALL, 'a failed row leaves no URN, and children follow a parent that has one', async (t) => {
  await t.sql(
    `${TABLE}; CREATE TABLE kids (parent integer, pos varchar(9), n integer CHECK (n > 0), PRIMARY KEY (parent, pos))`,
  );
  const kid = { table: 'kids', urn: 'acme-{No}-{pos}', fields: { parent: { ref: 't' }, '*': '*' } };
  const options = t.template({ records: [...byUrn().records, kid] });
  const rows = range(4000, (i) => `${i % 1000},p${i % 1000},k${i},1`);
  expect(linesOf(await t.load(csv('No,name,pos,n', 'bad,Bad,k,0', ...rows), options))).toEqual([2]);
  await t.has('SELECT count(*) FROM lading_subscriptions', '5000');
  expect((await t.load(csv('No,name,pos,n', ...rows, '7,,k7,2'), options)).records).toEqual({
    t: counts(0, 0, 1000),
    kids: counts(0, 1, 3999),
  });
  await t.has('SELECT name, pos FROM kids JOIN t ON id = parent WHERE n = 2', 'p7|k7');
});

on(ALL, 'two records of one table share its URNs', async (t) => {
  await t.sql(TABLE);
  const records = ['From', 'To'].map((name) => ({ name, table: 't', urn: `acme-{${name}}`, fields: { name } }));
  expect((await t.load(csv('From,To', 'x,y', 'y,z'), t.template({ records }))).records).toEqual({
    From: counts(2),
    To: counts(1, 0, 1),
  });
});

on(ALL, 'a URN needs a primary key, and a column', async (t) => {
  await t.sql('CREATE TABLE t (name varchar(9))');
  expect((await t.load(csv('No,name', '1,x'), t.template(byUrn()))).errors).toMatchObject([said(/no primary key/)]);
  expect((await t.load(csv('No,name', '1,x'), t.template(byUrn({ urn: 'fixed' })))).errors).toMatchObject([
    said(/names no \{Column\}/),
  ]);
});

on(ALL, 'a new URN can take the key that a known one gives up', async (t) => {
  await t.sql('CREATE TABLE t (id $ID, code varchar(9) UNIQUE, name varchar(9))');
  const options = t.template(byUrn({ key: ['code'] }));
  await t.load(csv('No,code,name', '1,A,Ann'), options);
  expect((await t.load(csv('No,code,name', '2,A,Bob', '1,Z,Ann'), options)).records).toEqual({ t: counts(1, 1) });
  await t.has('SELECT code, name FROM t ORDER BY id', 'Z|Ann', 'A|Bob');
});
