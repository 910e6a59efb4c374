// The merge works on sets. These hold it to a model that takes the rows one at a time.
import fc from 'fast-check';
import { expect } from 'vitest';
import { eventsOf, LAYOUTS, type Layout, LONG, SHORT } from '../support/fast-paths.js';
import { ALL, counts, linesOf, on, type Trial } from '../support/trial.js';

type Cell = string | null;
type Stored = Record<string, Cell>;
/** An empty string is a blank, and `-` clears. */
type Row = Record<string, string>;

const SEED = 20_261_231;
const pick = (...values: string[]) => fc.constantFrom(...values);
const fileOf = (fields: string[], rows: Row[], layout = SHORT) =>
  layout.file(`${fields},pad`, ...rows.map((row) => `${fields.map((field) => row[field])},x`));

async function read(t: Trial, fields: string[]): Promise<Stored[]> {
  const rows = await t.rows(`SELECT ${fields} FROM t ORDER BY id`);
  return rows.map((row) => Object.fromEntries(fields.map((field, i) => [field, row[i] ?? null])));
}

interface Rules {
  fields: string[];
  defaults: Stored;
  clearBlanks: boolean;
  allow: readonly string[];
  /** For some fields, the only operation that writes them. */
  only?: Record<string, string | undefined>;
  /** Whether the table would take a record, given all the others. */
  accepts(record: Stored, others: Stored[]): boolean;
}

function model(
  before: Stored[],
  rows: Row[],
  { fields, defaults, clearBlanks, allow, only = {}, accepts }: Rules,
  layout = SHORT,
) {
  const table = new Map(before.map((record) => [record.k, record]));
  const original = new Map(table);
  const touched = new Set<Cell | undefined>();
  const failed: number[] = [];
  for (const [i, row] of rows.entries()) {
    const old = original.get(row.k);
    const next = { ...(table.get(row.k) ?? defaults) };
    const operation = table.has(row.k) ? 'update' : 'insert';
    for (const field of fields.filter((each) => (only[each] ?? operation) === operation))
      if (row[field] !== '' || clearBlanks)
        next[field] = ['', '-'].includes(row[field] ?? '') ? null : (row[field] ?? null);
    const changes = old && fields.some((field) => next[field] !== old[field]);
    const allowed = old ? !changes || allow.includes('update') : allow.includes('insert');
    const others = [...table.values()].filter(({ k }) => k !== row.k);
    if (next.k && allowed && accepts(next, others)) {
      table.set(row.k, next);
      touched.add(row.k);
    } else failed.push(layout.lineOf(i));
  }
  const matched = [...touched].filter((k) => original.has(k));
  const updated = matched.filter((k) =>
    fields.some((field) => table.get(k)?.[field] !== original.get(k)?.[field]),
  ).length;
  return {
    after: [...table.values()],
    failed,
    counts: counts(touched.size - matched.length, updated, matched.length - updated),
  };
}

const inserts = (records: Stored[]) =>
  records
    .map(
      (record) =>
        `INSERT INTO t (${Object.keys(record)}) VALUES (${Object.values(record).map((value) => (value === null ? 'NULL' : `'${value}'`))});`,
    )
    .join('');

const FIELDS = ['k', 'name', 'n', 'p', 'm'];
const row = fc.record({
  k: pick('a', 'b', 'c', 'd', 'e', 'f', 'a', 'b', ''),
  name: pick('', '', '-', 'x', 'X', 'y'),
  n: pick('', '', '-', '1', '2', '3', '-1', 'bad'),
  p: pick('', '', '', '-', '1', '2', '9'),
  m: pick('', '', '4', '5', '6', '-'),
});
const stored = fc.record({
  k: pick('a', 'b', 'c', 'z'),
  name: fc.option(pick('x', 'y')),
  n: fc.option(pick('1', '2')),
  p: fc.option(pick('1')),
  m: pick('4', '5'),
});

/** The history has to name each landed row's record, and what became of that. */
async function expectOutcomes(
  t: Trial,
  run: { run: string },
  before: Stored[],
  rows: Row[],
  failed: number[],
  layout: Layout,
) {
  const after = await read(t, ['id', ...FIELDS]);
  const expected = rows.map(({ k }, i) => {
    const line = layout.lineOf(i);
    if (failed.includes(line)) return { line, outcome: 'failed' };
    const [old, now] = [before, after].map((records) => records.find((record) => record.k === k));
    const isSame = FIELDS.every((field) => old?.[field] === now?.[field]);
    const outcome = old ? (isSame ? 'unchanged' : 'updated') : 'inserted';
    return { line, outcome, keys: { t: expect.toBeOneOf([{ id: now?.id }, { k }]) } };
  });
  expect(await t.outcomes(run)).toMatchObject(expected);
}

/** Gives the first rows keys of their own, and values in the fields that have defaults, so that a fast path can start. */
const tamed = (rows: Row[], count: number) =>
  rows.map((each, i) =>
    i < count ? { ...each, k: 'abcdefghijklmn'.charAt(i), name: each.name || 'x', m: '5' } : each,
  );

/** Starts with a row that says what its record holds, as a daily file does. The rows at `places` do too, if they can. */
function echoed(rows: Row[], before: Stored[], places: number[]): Row[] {
  const echoOf = (record: Stored, none: string) =>
    Object.fromEntries(FIELDS.map((field) => [field, record[field] ?? none]));
  const [first] = before;
  const rest = rows.map((each, i) => {
    const record = places.includes(i) && before.find(({ k }) => k === each.k);
    return record ? echoOf(record, i % 2 === 0 ? '' : '-') : each;
  });
  // Half of the time its key comes again.
  return first ? [echoOf(first, ''), ...rest.filter(({ k }) => k !== first.k || places.length % 2 === 1)] : rows;
}

const SHAPES = [
  { shape: 'a unique key', key: 'UNIQUE', hasRules: true },
  { shape: 'a key with no index', key: '', hasRules: true },
  { shape: 'a table with no rules but its key', key: 'UNIQUE', hasRules: false },
];

for (const { shape, key, hasRules } of SHAPES) {
  for (const [length, layout] of LAYOUTS) {
    on(ALL, `agrees with the model on ${shape}, in a ${length} file`, async (t) => {
      await t.sql(`CREATE TABLE parents (id integer PRIMARY KEY); INSERT INTO parents VALUES (1), (2);
        CREATE TABLE t (id $ID, k varchar(9) ${key}, name varchar(9) DEFAULT 'anon', n integer, p integer, m integer NOT NULL DEFAULT 4
          ${hasRules ? ', CHECK (n > 0), FOREIGN KEY (p) REFERENCES parents (id)' : ''})`);
      const keepsRules = ({ n, p }: Stored) => (n === null || Number(n) > 0) && p !== '9';
      const accepts = (record: Stored) => record.n !== 'bad' && record.m !== null && (!hasRules || keepsRules(record));
      const defaults = { k: null, name: 'anon', n: null, p: null, m: '4' };
      const allows = fc.constantFrom(['insert', 'update'], ['insert', 'update'], ['insert'], ['update']);
      const isLong = layout === LONG;
      const taken = new Set<string>();
      const records = fc.uniqueArray(stored, { selector: ({ k }) => k, maxLength: 4 });
      const property = fc.asyncProperty(
        isLong ? fc.oneof(records, fc.constant<Stored[]>([])) : records,
        fc.array(row, { minLength: 1, maxLength: 14, size: 'max' }),
        isLong ? fc.constantFrom(0, 2, 4, 14) : fc.constant(0),
        fc.integer({ min: 0, max: 4 }).map((n) => n === 0),
        allows,
        isLong ? fc.option(fc.array(fc.nat(13), { maxLength: 4 }), { freq: 3 }) : fc.constant(null),
        async (before, drawn, tame, clearBlanks, allow, echoes) => {
          await t.sql(`DELETE FROM t; ${inserts(before)}`);
          const rows = echoes ? echoed(tamed(drawn, tame), before, echoes) : tamed(drawn, tame);
          const expected = model(before, rows, { fields: FIELDS, defaults, clearBlanks, allow, accepts }, layout);
          const settings = {
            records: [{ table: 't', key: ['k'] }],
            source: { nulls: ['-'] },
            blanks: clearBlanks ? 'clear' : 'keep',
            allow,
          };
          const result = await t.load(fileOf(FIELDS, rows, layout), t.template(settings));
          for (const name of result.fastPaths) taken.add(name);
          expect(linesOf(result)).toEqual(expected.failed);
          expect(result.records.t).toEqual(expected.counts);
          expect(await read(t, FIELDS)).toEqual(expected.after);
          if (result.status !== 'error') await expectOutcomes(t, result, before, rows, expected.failed, layout);
        },
      );
      const events = await eventsOf(() => fc.assert(property, { seed: SEED, numRuns: 60 }));
      if (!isLong) return;
      expect(taken).toContain('key_journal');
      if (key) expect(events).toEqual(expect.arrayContaining(['rolled back', 'read again']));
      if (key) expect([...taken]).toEqual(expect.arrayContaining(['unchanged_row_filter', 'chunked_merge']));
      if (key)
        expect([...taken]).toEqual(
          expect.arrayContaining(hasRules ? ['id_order_journal'] : ['direct_load', 'row_hash_journal']),
        );
    });
  }
}

for (const [way, layout, mode, numRuns] of [
  ['a short file', SHORT, 'bulk', 40],
  ['a long file', LONG, 'bulk', 10],
  ['rows mode', SHORT, 'rows', 10],
] as const) {
  on(ALL, `agrees with the model on fields that only one operation writes, in ${way}`, async (t) => {
    await t.sql(`CREATE TABLE parents (id integer PRIMARY KEY); INSERT INTO parents VALUES (1), (2);
      CREATE TABLE t (id $ID, k varchar(9) UNIQUE, name varchar(9) DEFAULT 'anon', n integer CHECK (n > 0), p integer,
        m integer NOT NULL DEFAULT 4, FOREIGN KEY (p) REFERENCES parents (id))`);
    const accepts = ({ n, p, m }: Stored) => (n === null || Number(n) > 0) && p !== '9' && m !== null;
    const defaults = { k: null, name: 'anon', n: null, p: null, m: '4' };
    const operation = fc.constantFrom('insert', 'update', undefined);
    const property = fc.asyncProperty(
      fc.uniqueArray(stored, { selector: ({ k }) => k, maxLength: 2 }),
      fc.array(
        row.filter(({ n }) => n !== 'bad'),
        { minLength: 1, maxLength: 14, size: 'max' },
      ),
      fc.record({ name: operation, n: operation, p: operation, m: operation }),
      fc.integer({ min: 0, max: 4 }).map((n) => n === 0),
      async (before, drawn, only, clearBlanks) => {
        // Bulk mode judges an `on: update` value before it knows whether the rows above it fail, so those are all valid.
        const isValid = (each: Row) =>
          (only.n !== 'update' || each.n !== '-1') &&
          (only.p !== 'update' || each.p !== '9') &&
          (only.m !== 'update' || (each.m !== '-' && (each.m !== '' || !clearBlanks)));
        const rows = drawn.filter(isValid);
        await t.sql(`DELETE FROM t; ${inserts(before)}`);
        const rules = { fields: FIELDS, defaults, clearBlanks, allow: ['insert', 'update'], only, accepts };
        const expected = model(before, rows, rules, layout);
        const fields = { k: 'k', ...Object.fromEntries(Object.entries(only).map(([name, on]) => [name, { on }])) };
        const options = t.template({
          mode,
          records: [{ table: 't', key: ['k'], fields }],
          source: { nulls: ['-'] },
          blanks: clearBlanks ? 'clear' : 'keep',
        });
        const result = await t.load(fileOf(FIELDS, rows, layout), options);
        expect(linesOf(result)).toEqual(expected.failed);
        expect(result.records.t).toEqual(expected.counts);
        expect(await read(t, FIELDS)).toEqual(expected.after);
      },
    );
    await fc.assert(property, { seed: SEED, numRuns });
  });
}

const RELATED = ['k', 'u', 'v', 'boss', 'n'];
const RELATED_TABLE = `CREATE TABLE t (id $ID, k varchar(9) UNIQUE, u integer UNIQUE, v integer UNIQUE, boss varchar(9), n integer,
  FOREIGN KEY (boss) REFERENCES t (k))`;
const VETO = {
  sqlite: "CREATE TRIGGER veto BEFORE INSERT ON t WHEN NEW.n = 13 BEGIN SELECT RAISE(ABORT, 'no'); END",
  postgres: `CREATE FUNCTION veto() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN IF NEW.n = 13 THEN RAISE 'no'; END IF; RETURN NEW; END $$;
    CREATE TRIGGER veto BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION veto()`,
  mysql: "CREATE TRIGGER veto BEFORE INSERT ON t FOR EACH ROW IF NEW.n = 13 THEN SIGNAL SQLSTATE '45000'; END IF",
};
const small = pick('', '1', '2', '3', '4', '5', '6');
const EMPTY = 'UPDATE t SET boss = NULL; DELETE FROM t;';

on(ALL, 'agrees with the model on new rows that clash, refer back and are refused by a trigger', async (t) => {
  await t.sql(RELATED_TABLE);
  await t.sql(VETO);
  const before = [{ k: 'old', u: '1', v: '2', boss: null, n: null }];
  const accepts = (record: Stored, others: Stored[]) =>
    record.n !== '13' &&
    ['u', 'v'].every((field) => record[field] === null || others.every((other) => other[field] !== record[field])) &&
    (record.boss === null || others.some(({ k }) => k === record.boss));
  const drawn = fc.record({ u: small, v: small, back: fc.nat(6), n: pick('0', '0', '0', '13') });
  const property = fc.asyncProperty(
    fc.array(drawn, { minLength: 1, maxLength: 10, size: 'max' }),
    async (drawnRows) => {
      await t.sql(EMPTY + inserts(before));
      const rows = drawnRows.map(({ back, ...rest }, i) => ({
        ...rest,
        k: `k${i}`,
        boss: back > 0 && back <= i ? `k${i - back}` : '',
      }));
      const defaults = Object.fromEntries(RELATED.map((field) => [field, null]));
      const expected = model(before, rows, {
        fields: RELATED,
        defaults,
        clearBlanks: false,
        allow: ['insert'],
        accepts,
      });
      expect(linesOf(await t.import(fileOf(RELATED, rows), { key: ['k'] }))).toEqual(expected.failed);
      expect(await read(t, RELATED)).toEqual(expected.after);
    },
  );
  await fc.assert(property, { seed: SEED, numRuns: 60 });
});

// Here rows may refer ahead and hand values on, which no single pass allows. So the table has to be what the rows that
// were reported as imported add up to, and the plan has to know as much as the import.
on(ALL, 'any mix of repeats, clashes and references lands exactly the rows that it reports', async (t) => {
  await t.sql(RELATED_TABLE);
  const before = ['a', 'b', 'c'].map((k, i) => ({ k, u: `${i + 1}`, v: `${3 - i}`, boss: null, n: null }));
  const keys = ['a', 'b', 'c', 'd', 'e', 'f', 'g'];
  const tangled = fc.record({
    k: pick(...keys),
    u: small,
    v: fc.oneof(small, pick('', '-')),
    boss: pick('', '', '', '-', ...keys),
    n: small,
  });
  const property = fc.asyncProperty(fc.array(tangled, { minLength: 1, maxLength: 10, size: 'max' }), async (rows) => {
    await t.sql(EMPTY + inserts(before));
    const result = await t.load(fileOf(RELATED, rows), { key: ['k'], source: { nulls: ['-'] } });
    const landed = rows.filter((_, i) => !linesOf(result).includes(i + 2));
    const defaults = Object.fromEntries(RELATED.map((field) => [field, null]));
    const expected = model(before, landed, {
      fields: RELATED,
      defaults,
      clearBlanks: false,
      allow: ['insert', 'update'],
      accepts: () => true,
    });
    const byKey = (records: Stored[]) => records.toSorted((a, b) => String(a.k).localeCompare(String(b.k)));
    expect(byKey(await read(t, RELATED))).toEqual(byKey(expected.after));
    expect(result.records.t).toEqual(expected.counts);
  });
  await fc.assert(property, { seed: SEED, numRuns: 60 });
});
