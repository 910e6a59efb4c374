import fc from 'fast-check';
import { expect, test } from 'vitest';
import { copyDataListener } from '../../src/targets/sql/dialects/postgres/copy-out.js';
import { IdList } from '../../src/targets/sql/fast-paths/id-list.js';
import { KeyHashLog } from '../../src/targets/sql/fast-paths/key-hash-log.js';
import { TsvHasher } from '../../src/targets/sql/journal/tsv-hasher.js';
import { HashSet } from '../../src/targets/sql/stage/hash-set.js';
import { TsvEncoder } from '../../src/targets/sql/stage/tsv.js';
import type { Kind } from '../support/database.js';
import { eventsOf, LONG } from '../support/fast-paths.js';
import { ALL, counts, on } from '../support/trial.js';

const seed = 20_261_231;
const pick = (...values: string[]) => fc.constantFrom(...values);

function cut(bytes: Buffer, cuts: number[]): Buffer[] {
  const ends = [0, ...cuts.map((place) => place % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  return ends.slice(1).map((end, i) => Buffer.from(bytes.subarray(ends[i], end)));
}

function hashesOf(rows: string[], cuts: number[] = []): string[] {
  const hasher = new TsvHasher();
  const halves = cut(Buffer.from(rows.map((row) => `${row}\n`).join('')), cuts).flatMap((chunk) => [
    ...hasher.push(chunk),
  ]);
  return rows.map((_, i) => `${halves[2 * i]} ${halves[2 * i + 1]}`).concat(halves.slice(2 * rows.length).map(String));
}

test('a row has the same hash wherever it stands and is cut, and no other row has that', () => {
  const row = fc.string({ unit: pick('a', 'b', '\t', '\0', '\x0b', '\x8a', 'é'), maxLength: 30, size: 'max' });
  const property = fc.property(fc.array(row, { size: 'medium' }), fc.array(fc.nat()), (rows, cuts) => {
    const hashes = hashesOf(rows, cuts);
    expect(hashes).toEqual(rows.flatMap((each) => hashesOf([each])));
    expect(new Set(hashes).size).toBe(new Set(rows).size);
  });
  fc.assert(property, { seed, numRuns: 300 });
});

test('rows that differ in one or two characters have hashes that differ as chance would have it', () => {
  const row = 'A0000001\tAna Silva\t2025-03-09\t12.50';
  const others = (text: string, from: number) =>
    [...text].flatMap((_, i) =>
      i < from ? [] : [...'#$%&'].map((char) => [text.slice(0, i) + char + text.slice(i + 1), i] as const),
    );
  const rows = others(row, 0).flatMap(([once, i]) => [once, ...others(once, i + 1).map(([twice]) => twice)]);
  const hashes = hashesOf(rows).map((hash) => hash.split(' '));
  expect(rows.length).toBeGreaterThan(9000);
  for (const half of [0, 1]) expect(new Set(hashes.map((halves) => halves[half])).size).toBe(rows.length);
});

test('a number is written as JavaScript prints it', () => {
  const amount = fc.integer({ min: -500, max: 2 ** 32 }).map((cents) => cents / 100);
  const property = fc.property(fc.array(fc.oneof(fc.double(), fc.integer(), amount), { minLength: 1 }), (numbers) => {
    const encoder = new TsvEncoder();
    encoder.addRow(numbers);
    expect(encoder.take().toString()).toBe(`${numbers.join('\t')}\n`);
  });
  fc.assert(property, { seed, numRuns: 2000 });
});

test("an id that is read from a line's first cell keeps its text, at any place in a list", () => {
  const id = fc.string({ unit: pick(...'0019-é'), maxLength: 11 });
  const property = fc.property(fc.array(id), fc.constantFrom(1, 40_000), (ids, start) => {
    const list = new IdList();
    let next = start;
    new TsvHasher(0, (cell) => list.set(next++, cell)).push(Buffer.from(ids.map((each) => `${each}\tx\n`).join('')));
    expect([...ids, undefined].map((_, i) => list.textAt(start + i))).toEqual([...ids, undefined]);
  });
  fc.assert(property, { seed });
});

test('a set of hashes agrees with a plain set as it grows', () => {
  const hashes = fc.sample(fc.tuple(fc.integer().filter(Boolean), fc.integer({ min: 0, max: 3 })), {
    seed,
    numRuns: 20_000,
  });
  const [set, model] = [new HashSet(), new Set<string>()];
  const differing = hashes.filter(([low, high]) => {
    const isNew = !model.has(`${low} ${high}`);
    model.add(`${low} ${high}`);
    return set.add(low, high) !== isNew;
  });
  expect(differing).toEqual([]);
  expect(hashes.filter(([low, high]) => set.has(low, high + 4))).toEqual([]);
  expect(hashes.filter(([low, high]) => set.delete(low, high) !== model.delete(`${low} ${high}`))).toEqual([]);
});

test('a trail of keys gives back all that it was given, however much of it went to the disk', () => {
  const entries = fc.array(fc.tuple(fc.nat(), fc.integer(), fc.integer()), { size: 'medium' });
  const property = fc.property(entries, fc.integer({ min: 1, max: 9 }), (given, room) => {
    const trail = new KeyHashLog(room);
    for (const entry of given) trail.add(...entry);
    const found: number[][] = [];
    for (const _ of ['once', 'again']) trail.each((...entry) => found.push(entry));
    trail.close();
    expect(found).toEqual([...given, ...given]);
  });
  fc.assert(property, { seed });
});

test("PostgreSQL's rows come out of their messages whole, wherever the bytes are cut", () => {
  const message = (letter: string, body: string) => {
    const bytes = Buffer.from(`${letter}....${body}`);
    bytes.writeInt32BE(bytes.length - 1, 1);
    return bytes;
  };
  const messages = fc.array(fc.tuple(pick('d', 'd', 'd', 'N'), fc.string({ unit: pick('c', 'd', 'E', 'é', '\n') })));
  const property = fc.property(messages, pick('c', 'E'), fc.array(fc.nat()), (sent, last, cuts) => {
    const ending = Buffer.concat([message(last, ''), message('Z', 'T')]);
    const bytes = Buffer.concat([
      message('H', '\0\0\0'),
      ...sent.map(([letter, body]) => message(letter, body)),
      ending,
    ]);
    const [rows, rest]: [Buffer[], Buffer[]] = [[], []];
    const listener = copyDataListener(
      (chunk) => rows.push(Buffer.from(chunk)),
      (chunk) => rest.push(chunk),
    );
    for (const chunk of cut(bytes, cuts)) rest.length > 0 ? rest.push(chunk) : listener(chunk);
    expect(Buffer.concat(rows).toString()).toBe(sent.map(([letter, body]) => (letter === 'd' ? body : '')).join(''));
    expect(Buffer.concat(rest)).toEqual(ending);
  });
  fc.assert(property, { seed, numRuns: 500 });
});

type Typed = [type: string | Partial<Record<Kind, string>>, ...values: string[]];

/** No two values of a column are the same value. */
const COLUMNS: Typed[] = [
  ['varchar(20)', 'a', 'A', '\\N', '"a\tb"', 'a\\tb', '"a\r\nb"', '😀é€', '007'],
  ['char(4)', 'a', 'ab', 'abcd'],
  ['bigint', '0', '-5', '9007199254740993', '9007199254740992', '+12'],
  ['decimal(12,3)', '0', '-0.5', '1.10', '12', '1e3', '123456.789'],
  [{ postgres: 'numeric', mysql: 'decimal(5,0)', sqlite: 'numeric' }, '0', '-3', '100'],
  ['double precision', '0', '0.1', '2.50', '-3', '0.30000000000000004', '12345.678'],
  [{ postgres: 'real', mysql: 'float' }, '0.1', '2.5', '-100'],
  ['boolean', 'yes', 'F'],
  ['date', '2025-03-09', '2024-02-29', '1000-01-01'],
  [{ postgres: 'timestamp', mysql: 'datetime(3)', sqlite: 'datetime' }, '2025-03-09 14:05', '2025-03-09T14:05:00.250'],
  [{ postgres: 'timestamptz', sqlite: 'timestamptz' }, '2025-03-09T14:05:00+02:00', '2025-07-01 00:00:00.5Z'],
  [{ postgres: 'time', mysql: 'time(2)', sqlite: 'time' }, '9:05', '23:59:59.5', '00:00'],
  ['uuid', '{123E4567-E89B-12D3-A456-426614174000}', '0'.repeat(32)],
  [{ postgres: 'bytea', mysql: 'varbinary(9)', sqlite: 'blob' }, '0x00ff', '0x5c4e', 'ab'],
  [{ postgres: 'mood', mysql: "enum('sad','é')" }, 'sad', 'é'],
];

on(ALL, 'a row of any values has the row hash of its record, and of no record that differs', async (t) => {
  const columns = COLUMNS.flatMap(([types, ...values]) => {
    const type = typeof types === 'string' ? types : types[t.kind];
    return type ? { type, values: ['', ...values] } : [];
  });
  if (t.kind === 'postgres') await t.sql("CREATE TYPE mood AS ENUM ('sad', 'é')");
  await t.sql(`CREATE TABLE t (id $ID, k integer UNIQUE, ${columns.map(({ type }, c) => `c${c} ${type}`)})`);
  const options = t.template({ records: [{ table: 't', key: ['k'] }], blanks: 'clear', source: { decimal: '.' } });
  const fileOf = (rows: string[][]) =>
    LONG.file(`k,${columns.map((_, c) => `c${c}`)}`, ...rows.map((row, k) => `${k},${row}`));
  const row = fc.tuple(...columns.map(({ values }) => pick(...values)));

  const property = fc.asyncProperty(row, fc.nat(), async (first, shift) => {
    // The first row turns the filter on, and each other one is to change in one column.
    const rows = [first, ...columns.map(() => first)];
    const changed = rows.map((cells, k) =>
      cells.map((cell, c) => {
        const others = columns[c]?.values.filter((value) => value !== cell) ?? [];
        return c === k - 1 ? (others[shift % others.length] ?? '') : cell;
      }),
    );
    const runs: Awaited<ReturnType<typeof t.import>>[] = [];
    const fastPathsOf = async (cells: string[][]) => {
      const run = await t.import(fileOf(cells), options);
      runs.push(run);
      return run.fastPaths;
    };
    const events = await eventsOf(async () => expect(await fastPathsOf(rows)).toEqual(['direct_load']));
    expect(events).not.toContain('records read back');
    const filtered: number[] = [];
    await eventsOf(
      () => fastPathsOf(rows),
      (count) => filtered.push(count),
    );
    expect(filtered).toEqual([rows.length]);
    expect(await fastPathsOf(changed)).toContain('unchanged_row_filter');
    expect(runs.map(({ records }) => records.t)).toEqual([
      counts(rows.length),
      counts(0, 0, rows.length),
      counts(0, columns.length, 1),
    ]);

    const [loaded, , updated] = runs as [(typeof runs)[number], unknown, (typeof runs)[number]];
    const undo = (run: { run: string }, plan = false) => t.undo(run, { plan }).then(({ records }) => records.t);
    expect(await undo(loaded, true)).toEqual({ deleted: 1, restored: 0, left: columns.length });
    expect(await undo(updated)).toEqual({ deleted: 0, restored: columns.length, left: 0 });
    expect(await undo(loaded)).toEqual({ deleted: rows.length, restored: 0, left: 0 });
  });
  await fc.assert(property, { seed, numRuns: 12, endOnFailure: true });
});
