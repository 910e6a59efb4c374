// Sets up the generator's table in each engine, and compares an import with the model.
import { expect } from 'vitest';
import type { ImportOptions, ImportResult } from '../../src/index.js';
import { FakeSalesforce } from '../fakes/salesforce.js';
import { skipWaits, trialOn } from '../services/support.js';
import { type Layout, SHORT } from '../support/fast-paths.js';
import type { Trial } from '../support/trial.js';
import { MAKERS, type Schema } from './generator.js';
import { CLEAR, type importRows, type Row, type StoredRecord } from './model.js';

type Expected = ReturnType<typeof importRows>;

export interface Engine {
  t: Trial;
  kind: 'bulk' | 'rows' | 'service';
  /** The template's settings that select this engine. */
  template: object;
  reset(records: StoredRecord[]): Promise<void>;
  /** The records, with their ids, in the order in which they were inserted. */
  read(): Promise<StoredRecord[]>;
}

export async function select(t: Trial, fields: string[], sql: string): Promise<StoredRecord[]> {
  return (await t.rows(sql)).map((row) => Object.fromEntries(fields.map((field, i) => [field, row[i] ?? null])));
}

export const insertsOf = (records: StoredRecord[]) =>
  records
    .map((record) => {
      const values = Object.values(record).map((value) => (value === null ? 'NULL' : `'${value}'`));
      return `INSERT INTO t (${Object.keys(record)}) VALUES (${values});`;
    })
    .join('');

const KEY_TYPES = {
  exact: { sqlite: 'varchar(9)', postgres: 'varchar(9)', mysql: 'varchar(9) COLLATE utf8mb4_bin' },
  caseless: { sqlite: 'varchar(9) COLLATE NOCASE', postgres: 'citext', mysql: 'varchar(9) COLLATE utf8mb4_general_ci' },
};

export async function sqlEngine(t: Trial, { key, hasConstraints }: Schema, mode: 'bulk' | 'rows'): Promise<Engine> {
  if (key === 'caseless') await t.sql({ postgres: 'CREATE EXTENSION citext' });
  await t.sql(`CREATE TABLE parents (id integer PRIMARY KEY); INSERT INTO parents VALUES (1), (2);
    CREATE TABLE makers (id integer PRIMARY KEY, code varchar(9));
    INSERT INTO makers VALUES ${MAKERS.map((code, i) => `(${i + 1}, '${code}')`)};
    CREATE TABLE t (id $ID, k ${KEY_TYPES[key === 'caseless' ? key : 'exact'][t.kind]} ${key === 'unindexed' ? '' : 'UNIQUE'},
      name varchar(9) DEFAULT 'anon', n integer, p integer, m integer NOT NULL DEFAULT 4, maker integer
      ${hasConstraints ? ', CHECK (n > 0), FOREIGN KEY (p) REFERENCES parents (id)' : ''})`);
  const withMakerId = ({ maker, ...rest }: StoredRecord) => ({
    ...rest,
    maker: maker ? String(MAKERS.indexOf(maker) + 1) : null,
  });
  return {
    t,
    kind: mode,
    template: { mode },
    reset: (records) => t.sql(`DELETE FROM t; ${insertsOf(records.map(withMakerId))}`),
    read: () =>
      select(
        t,
        ['id', 'k', 'name', 'n', 'p', 'm', 'maker'],
        'SELECT t.id, k, name, n, p, m, code FROM t LEFT JOIN makers ON makers.id = maker ORDER BY t.id',
      ),
  };
}

/** A service has no constraints that Lading can read. It reads first, because otherwise it cannot count unchanged records. */
export async function serviceEngine({ key }: Schema): Promise<Engine> {
  skipWaits();
  const fake = new FakeSalesforce();
  const makers = fake.object('makers', { code: 'string' });
  const table = fake.object('t', {
    k: { type: 'string', externalId: true, caseSensitive: key !== 'caseless' },
    name: { type: 'string', default: 'anon' },
    n: 'int',
    p: 'int',
    m: { type: 'int', required: true, default: 4 },
    maker__c: { type: 'reference', parent: 'makers' },
  });
  const makerIds = MAKERS.map((code) => makers.add({ code }));
  return {
    t: await trialOn(fake),
    kind: 'service',
    template: { connection: 'svc', readFirst: true },
    async reset(records) {
      table.remove({});
      for (const { k, name, n, p, m, maker } of records) {
        const numbers = Object.entries({ n, p, m }).map(([field, value]) => [field, value && Number(value)]);
        table.add({ k, name, ...Object.fromEntries(numbers), maker: maker && makerIds[MAKERS.indexOf(maker)] });
      }
    },
    read: async () =>
      [...table.records.values()].map(({ Id, maker__c: maker, ...values }) => ({
        id: String(Id),
        ...Object.fromEntries(['k', 'name', 'n', 'p', 'm'].map((field) => [field, values[field]?.toString() ?? null])),
        maker: MAKERS[makerIds.indexOf(String(maker))] ?? null,
      })),
  };
}

export const SOURCE = { nulls: [CLEAR] };

/** The last column keeps a row of blanks from being an empty line. */
export function fileOf(rows: Row[], layout = SHORT): string {
  const columns = Object.keys(rows[0] ?? {});
  return layout.file(`${columns},pad`, ...rows.map((row) => `${columns.map((column) => row[column])},x`));
}

/** Plans and imports a file, and compares both results with the model. */
export async function planAndImport(
  t: Trial,
  kind: Engine['kind'],
  file: string,
  options: ImportOptions,
  expected: Expected,
  layout: Layout,
) {
  // A plan for rows mode checks the rows as bulk mode does, so for a row with two faults it may report the other one.
  if (kind === 'rows') expectResult(await t.plan(file, options), expected, layout);
  const result = await (kind === 'rows' ? t.import(file, options) : t.load(file, options));
  expectResult(result, expected, layout);
  return result;
}

/** Compares the failed lines, their codes and the counts. */
export function expectResult(result: ImportResult, expected: Expected, layout: Layout = SHORT) {
  expect(result.errors.map(({ line, code }) => ({ line, code }))).toEqual(
    [...expected.failures].map(([row, codes]) => ({ line: layout.lineOf(row), code: expect.toBeOneOf(codes) })),
  );
  expect(result.records).toMatchObject(expected.counts);
}
