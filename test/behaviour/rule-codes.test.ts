// One rule has one code and one message, whichever mode checks it.
import { expect } from 'vitest';
import { ALL, csv, on } from '../support/trial.js';

const TABLES = `CREATE TABLE teams (id integer PRIMARY KEY, name varchar(9), rating decimal(5,2));
  INSERT INTO teams VALUES (1, 'red', 1), (2, 'blue', 1), (3, 'blue', 1), (4, 'green', 1.5);
  CREATE TABLE t (k varchar(9), badge integer UNIQUE, age integer, team integer, rating integer, name varchar(9) NOT NULL,
    CONSTRAINT adult CHECK (age >= 18), FOREIGN KEY (team) REFERENCES teams (id));
  INSERT INTO t (k, badge, name) VALUES ('old', 10, 'x'), ('twice', 11, 'x'), ('twice', 12, 'x')`;

const CASES: [row: string, code: string, message: RegExp][] = [
  [',,,,,x', 'key_blank', /^The key is blank/],
  ['twice,,,,,y', 'key_ambiguous', /^"twice" matches several records in t\./],
  ['old,,,,,y', 'operation_not_allowed', /^A record in t already has the key "old", and .* not allow update/],
  ['a,,,,pink,x', 'lookup_not_found', /^No record in teams has the name "pink"\./],
  ['b,,,,blue,x', 'lookup_ambiguous', /^Several records in teams have the name "blue"\./],
  ['c,,,,green,x', 'value_too_precise', /^The value found for rating, "1\.50?", /],
  ['d,,,,,', 'not_null_violation', /^t\.name must have a value\. Fill it in/],
  ['e,10,,,,x', 'unique_violation', /^"10" belongs to another record in t, and must be unique/],
  ['f,,,9,,x', 'foreign_key_violation', /^No record in teams matches "9"\./],
  ['g,,3,,,x', 'check_violation', /^With "3", the row breaks the check adult/],
];

for (const mode of ['bulk', 'rows']) {
  on(ALL, `each rule has its code and message in ${mode} mode`, async (t) => {
    await t.sql(TABLES);
    const rating = { lookup: { table: 'teams', by: { name: 'Colour' }, return: 'rating' } };
    const fields = { k: 'K', badge: 'Badge', age: 'Age', team: 'Team', rating, name: 'Name' };
    const { errors } = await t.import(
      csv('K,Badge,Age,Team,Colour,Name', ...CASES.map(([row]) => row)),
      t.template({ mode, allow: ['insert'], records: [{ table: 't', key: ['k'], fields }] }),
    );
    expect(errors).toMatchObject(
      CASES.map(([, code, message], i) => ({ line: i + 2, code, message: expect.stringMatching(message) })),
    );
  });
}
