// Rows mode against bulk mode, in what the conformance suite does not compare: messages, and values of every type.
import { expect } from 'vitest';
import { ALL, csv, on } from '../support/trial.js';

on(ALL, 'a row fails in the same words in both modes', async (t) => {
  await t.sql(`CREATE TABLE ports (code varchar(9) PRIMARY KEY); INSERT INTO ports VALUES ('a');
    CREATE TABLE t (id $ID, k varchar(9), mail varchar(9) UNIQUE, n integer NOT NULL CHECK (n > 0), port varchar(9), gone integer, FOREIGN KEY (port) REFERENCES ports (code));
    INSERT INTO t (k, mail, n, gone) VALUES ('twin', NULL, 1, 0), ('twin', NULL, 1, 0), ('old', 'taken', 1, 0), ('fixed', NULL, 1, 0)`);
  const file = csv(
    'k,mail,n,port,gone',
    'twin,,1,,',
    'a,taken,1,,',
    'b,,,,',
    'c,,-1,,',
    'd,,1,z,',
    'e,,1,,1',
    'fixed,,2,,',
    ',,1,,',
    'old,,1,,',
  );
  const errorsIn = async (mode: string) =>
    (
      await t.import(
        file,
        t.template({ mode, allow: ['insert'], records: [{ table: 't', key: ['k'], where: { gone: 0 } }] }),
      )
    ).errors;
  const errors = await errorsIn('rows');
  expect(errors.map(({ column }) => column)).toEqual(['k', 'mail', 'n', 'n', 'port', 'gone', 'k', 'k']);
  expect(errors).toEqual(await errorsIn('bulk'));
});

const TYPED = {
  sqlite: 'k blob PRIMARY KEY, f real, d decimal, at datetime, j json, b boolean, u uuid',
  postgres: 'k bytea PRIMARY KEY, f real, d numeric, at timestamptz, j jsonb, b boolean, u uuid',
  mysql: 'k varbinary(9) PRIMARY KEY, f float, d decimal(20,3), at timestamp NULL, j json, b boolean, u uuid',
};

on(ALL, 'values of every kind are written, compared and put back as in bulk mode', async (t) => {
  const options = (mode: string) => t.template({ mode, records: [{ table: 't' }] });
  const head = 'k,f,d,at,j,b,u';
  const first = csv(
    head,
    '0x00ff,0.1,12345678901.125,2025-03-09T07:30:00Z,"{""a"": 1}",yes,00000000-0000-4000-8000-00000000000A',
  );
  const second = csv(head, '0x00ff,0.25,1,2025-11-02T06:30:00Z,[],no,00000000-0000-4000-8000-00000000000B');
  await t.sql(`CREATE TABLE t (${TYPED[t.kind]})`);
  await t.import(first, options('rows'));
  const before = await t.rows('SELECT f, d, at, j, b, u FROM t');
  for (const mode of ['bulk', 'rows']) expect((await t.import(first, options(mode))).records.t?.unchanged).toBe(1);
  const update = await t.import(second, options('rows'));
  expect(update.records.t?.updated).toBe(1);
  expect((await t.plan(second, options('bulk'))).records.t?.unchanged).toBe(1);
  expect((await t.undo(update)).status).toBe('undone');
  expect(await t.rows('SELECT f, d, at, j, b, u FROM t')).toEqual(before);
});
