// Rows that depend on each other through unique constraints and references, in bulk mode, against the model.
import fc from 'fast-check';
import { expect } from 'vitest';
import { ALL, linesOf, on, type Trial } from '../support/trial.js';
import { expectResult, fileOf, insertsOf, SOURCE, select } from './engines.js';
import { pick, runsOf } from './generator.js';
import { CLEAR, type Field, importRows, type StoredRecord, type Table } from './model.js';

const FIELDS = ['k', 'u', 'v', 'boss', 'n'];
const SCHEMA = `CREATE TABLE t (id $ID, k varchar(9) UNIQUE, u integer UNIQUE, v integer UNIQUE, boss varchar(9), n integer,
  FOREIGN KEY (boss) REFERENCES t (k))`;
const TRIGGER = {
  sqlite: "CREATE TRIGGER refuse BEFORE INSERT ON t WHEN NEW.n = 13 BEGIN SELECT RAISE(ABORT, 'no'); END",
  postgres: `CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN IF NEW.n = 13 THEN RAISE 'no'; END IF; RETURN NEW; END $$;
    CREATE TRIGGER refuse BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION refuse()`,
  mysql: "CREATE TRIGGER refuse BEFORE INSERT ON t FOR EACH ROW IF NEW.n = 13 THEN SIGNAL SQLSTATE '45000'; END IF",
};
const small = pick('', '1', '2', '3', '4', '5', '6');
const EMPTY = 'UPDATE t SET boss = NULL; DELETE FROM t;';

const read = (t: Trial) => select(t, FIELDS, `SELECT ${FIELDS} FROM t ORDER BY id`);

const unique = (name: string): Field => ({
  constraint: (value, others) => (others.some((other) => other[name] === value) ? 'unique_violation' : undefined),
});

on(
  ALL,
  'new rows that conflict, refer to earlier rows and are refused by a trigger agree with the model',
  async (t) => {
    await t.sql(SCHEMA);
    await t.sql(TRIGGER);
    const table: Table = {
      name: 't',
      key: ['k'],
      fields: {
        k: {},
        u: unique('u'),
        v: unique('v'),
        boss: {
          constraint: (value, others) => (others.some(({ k }) => k === value) ? undefined : 'foreign_key_violation'),
        },
        n: { constraint: (value) => (value === '13' ? 'row_refused' : undefined) },
      },
    };
    const before = [{ k: 'old', u: '1', v: '2', boss: null, n: null }];
    const drawn = fc.record({ u: small, v: small, back: fc.nat(6), n: pick('0', '0', '0', '13') });
    const property = fc.asyncProperty(
      fc.array(drawn, { minLength: 1, maxLength: 10, size: 'max' }),
      async (drawnRows) => {
        await t.sql(EMPTY + insertsOf(before));
        const rows = drawnRows.map(({ back, ...rest }, i) => ({
          ...rest,
          k: `k${i}`,
          boss: back > 0 && back <= i ? `k${i - back}` : '',
        }));
        const expected = importRows([table], [before], rows);
        expectResult(await t.import(fileOf(rows), { key: ['k'] }), expected);
        expect([await read(t)]).toEqual(expected.after);
      },
    );
    await fc.assert(property, runsOf(15));
  },
);

// Here rows may refer to later rows and pass unique values on, which a row-by-row model cannot follow. So the model is
// given only the rows that were reported as imported, and the plan must predict the import.
on(ALL, 'any mix of repeats, conflicts and references writes exactly the rows that it reports', async (t) => {
  await t.sql(SCHEMA);
  const table: Table = { name: 't', key: ['k'], fields: Object.fromEntries(FIELDS.map((name) => [name, {}])) };
  const before = ['a', 'b', 'c'].map((k, i) => ({ k, u: `${i + 1}`, v: `${3 - i}`, boss: null, n: null }));
  const keys = ['a', 'b', 'c', 'd', 'e', 'f', 'g'];
  const row = fc.record({
    k: pick(...keys),
    u: small,
    v: fc.oneof(small, pick('', CLEAR)),
    boss: pick('', '', '', CLEAR, ...keys),
    n: small,
  });
  const property = fc.asyncProperty(fc.array(row, { minLength: 1, maxLength: 10, size: 'max' }), async (rows) => {
    await t.sql(EMPTY + insertsOf(before));
    const result = await t.load(fileOf(rows), { key: ['k'], source: SOURCE });
    const expected = importRows(
      [table],
      [before],
      rows.filter((_, i) => !linesOf(result).includes(i + 2)),
    );
    const byKey = (records: StoredRecord[]) => records.toSorted((a, b) => String(a.k).localeCompare(String(b.k)));
    expect([byKey(await read(t))]).toEqual(expected.after.map(byKey));
    expect(result.records).toEqual(expected.counts);
  });
  await fc.assert(property, runsOf(15));
});
