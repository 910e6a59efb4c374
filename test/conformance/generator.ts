// Generates the stored records, the file and the template for one table. To cover a new setting, add it to `Settings` in
// model.ts, and to `settings` and `templateOf` here.
import fc from 'fast-check';
import { CLEAR, type Operation, type Row, type Settings, type StoredRecord, type Table } from './model.js';

/** How the table `t` is declared. */
export interface Schema {
  key: 'unique' | 'unindexed' | 'caseless';
  /** A check on `n`, and a foreign key on `p`. */
  hasConstraints: boolean;
}

export interface Case {
  before: StoredRecord[];
  rows: Row[];
  settings: Settings;
}

/** The codes in the table `makers`, where `maker` is looked up. */
export const MAKERS = ['acme', 'bolt', 'dual', 'dual'];

export function tableOf({ key, hasConstraints }: Schema): Table {
  return {
    name: 't',
    key: ['k'],
    ignoresCase: key === 'caseless',
    fields: {
      k: {},
      name: { default: 'anon' },
      n: {
        validate: (text) => (text === 'bad' ? 'invalid_value' : undefined),
        constraint: (value) => (hasConstraints && Number(value) < 0 ? 'check_violation' : undefined),
      },
      p: { constraint: (value) => (hasConstraints && value === '9' ? 'foreign_key_violation' : undefined) },
      m: { default: '4', notNull: true },
      maker: {
        validate: (text) =>
          (['lookup_not_found', undefined, 'lookup_ambiguous'] as const)[MAKERS.filter((code) => code === text).length],
      },
    },
  };
}

/** `withMaker` is false for a template with no lookup. */
export function templateOf({ allow, blanks, on }: Settings, withMaker = true) {
  const fields = Object.fromEntries(['k', 'name', 'n', 'p', 'm'].map((name) => [name, { from: name, on: on[name] }]));
  const maker = { lookup: { table: 'makers', by: { code: 'maker' } }, on: on.maker };
  return { allow, blanks, records: [{ table: 't', key: ['k'], fields: { ...fields, ...(withMaker && { maker }) } }] };
}

export const pick = <T>(...values: T[]) => fc.constantFrom(...values);
/** Mostly valid values, so that a file gets further than its first checks. */
const mostly = (valid: string[], invalid: string[]) => pick(...valid, ...valid, ...invalid);

const operation = pick<Operation | undefined>('insert', 'update', undefined);

const settings = fc.record<Settings>({
  allow: pick<Operation[]>(['insert', 'update'], ['insert', 'update'], ['insert', 'update'], ['insert'], ['update']),
  blanks: pick('keep', 'keep', 'keep', 'clear'),
  on: fc.oneof(
    fc.constant({}),
    fc.record({ name: operation, n: operation, p: operation, m: operation, maker: operation }),
  ),
});

const rowsOf = (keys: string[]) =>
  fc.array(
    fc.record({
      k: mostly(keys, ['']),
      name: pick('', '', CLEAR, 'x', 'X', 'y'),
      n: mostly(['', CLEAR, '1', '2', '3'], ['-1', '-1', 'bad']),
      p: mostly(['', '', CLEAR, '1', '2'], ['9']),
      m: mostly(['', '4', '5', '6'], [CLEAR]),
      maker: mostly(['', '', '', CLEAR, 'acme', 'bolt'], ['none', 'dual']),
    }),
    { minLength: 1, maxLength: 14, size: 'max' },
  );

const stored = fc.uniqueArray(
  fc.record({
    k: pick('a', 'b', 'c', 'z'),
    name: fc.option(pick('x', 'y')),
    n: fc.option(pick('1', '2')),
    p: fc.option(pick('1')),
    m: pick('4', '5'),
    maker: pick(null, 'acme'),
  }),
  { selector: ({ k }) => k, maxLength: 4 },
);

export const casesOf = ({ key }: Schema): fc.Arbitrary<Case> =>
  fc.record({
    before: stored,
    rows: rowsOf(['a', 'a', 'b', 'c', 'd', 'd', 'e', ...(key === 'caseless' ? ['A', 'D', 'E'] : ['f'])]),
    settings,
  });

/** Gives the first rows keys of their own, and values in the fields that have defaults. */
const withPlainStart = (rows: Row[], count: number) =>
  rows.map((row, i) => (i < count ? { ...row, k: 'abcdefghijklmn'.charAt(i), name: row.name || 'x', m: '5' } : row));

/** Starts the file with a row that repeats its stored record, as a daily file does. The rows at `positions` repeat theirs too. */
function withUnchangedRows(rows: Row[], before: StoredRecord[], positions: number[]): Row[] {
  const rowOf = (record: StoredRecord, empty: string) =>
    Object.fromEntries(Object.entries(record).map(([name, value]) => [name, value ?? empty]));
  const [first] = before;
  const rest = rows.map((row, i) => {
    const record = positions.includes(i) && before.find(({ k }) => k === row.k);
    return record ? rowOf(record, i % 2 === 0 ? '' : CLEAR) : row;
  });
  // Half of the time, its key occurs again.
  return first ? [rowOf(first, ''), ...rest.filter(({ k }) => k !== first.k || positions.length % 2 === 1)] : rows;
}

/** Cases that a fast path can start on. They have no lookup, and many have an empty table. */
export const fastPathCasesOf = (schema: Schema): fc.Arbitrary<Case> =>
  fc
    .tuple(
      casesOf(schema),
      fc.boolean(),
      pick(0, 2, 4, 14),
      fc.option(fc.array(fc.nat(13), { maxLength: 4 }), { freq: 3 }),
    )
    .map(([{ before: records, rows: drawn, settings }, isEmpty, plainRows, unchanged]) => {
      const before = isEmpty ? [] : records.map((record) => ({ ...record, maker: null }));
      const rows = withPlainStart(drawn, plainRows).map((row) => ({ ...row, maker: '' }));
      return { before, settings, rows: unchanged ? withUnchangedRows(rows, before, unchanged) : rows };
    });

const BLANK_ROW = { k: '', name: '', n: '', p: '', m: '', maker: '' };
const example = (rows: Row[], settings: Partial<Settings> = {}, before: StoredRecord[] = []): Case => ({
  before,
  rows: rows.map((row) => ({ ...BLANK_ROW, ...row })),
  settings: { allow: ['insert', 'update'], blanks: 'keep', on: {}, ...settings },
});

/** Rare cases, which are run whatever the seed. */
export const EXAMPLES: Case[] = [
  // When a new key's first rows fail, the next row inserts the record, so its `on: update` values are not checked.
  example(
    [
      { k: 'a', p: '9' },
      { k: 'a', m: CLEAR },
      { k: 'a', n: '-1' },
      { k: 'a', n: '-1' },
      { k: 'a', n: '2' },
    ],
    {
      on: { n: 'update', m: 'insert' },
    },
  ),
  // A later row does not write an `on: insert` field, so it may clear one that must have a value.
  example(
    [
      { k: 'a', m: '5' },
      { k: 'a', m: CLEAR },
    ],
    { on: { m: 'insert' } },
  ),
  // Where keys ignore case, a new record keeps the spelling of its first row.
  example([
    { k: 'd', n: '1' },
    { k: 'D', n: '2' },
  ]),
  // A row that changes nothing is allowed, although another row with its key needs an update.
  example(
    [
      { k: 'a', n: '1' },
      { k: 'a', n: '2' },
    ],
    { allow: ['insert'] },
    [{ k: 'a', name: null, n: '1', p: null, m: '4', maker: null }],
  ),
];

const plain = (keys: string, n = '1') => [...keys].map((k) => ({ k, name: 'x', n, p: '1', m: '5' }));
const STORED = plain('abc').map((record) => ({ ...record, maker: null }));

/** Cases that take each fast path to its end, or make it give up. They are run whatever the seed. */
export const FAST_PATH_EXAMPLES: Case[] = [
  example(plain('abcd')),
  example([...plain('abcd'), ...plain('a', '2')]),
  example([...plain('ab'), ...plain('cde', '2')], {}, STORED),
  example([...plain('ab'), ...plain('cdeda', '2'), ...plain('f', '-1')], {}, STORED),
  example([...plain('bdef', '2'), ...plain('d', '3')], {}, STORED),
];

/** RUNS=10 in the environment tries ten times as many cases, and SEED other ones. */
export const runsOf = (runs: number) => ({
  seed: Number(process.env.SEED ?? 20_261_231),
  numRuns: runs * Number(process.env.RUNS ?? 1),
  endOnFailure: !process.env.RUNS,
});
