// Every column type of each database: what lands, that it is unchanged the next time, what fails, and that undo brings it back.
import { expect } from 'vitest';
import type { ImportOptions } from '../../src/index.js';
import type { Kind } from '../support/database.js';
import { ALL, counts, csv, linesOf, on, range, SERVERS } from '../support/trial.js';

interface Case {
  /** What is written, and what the database then shows. */
  fits: Record<string, string>;
  fails?: string[];
  read?: string;
  setup?: string;
  options?: ImportOptions;
}

const same = (...texts: string[]) => Object.fromEntries(texts.map((text) => [text, text]));
const inQuotes = (text: string) => `"${text.replaceAll('"', '""')}"`;
const UUID = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11';

function column(kinds: Kind | Kind[], type: string, { fits, fails = [], read = 'v', setup = '', options }: Case): void {
  on(kinds, `${type} ${options ? JSON.stringify(options) : ''}`, async (t) => {
    await t.sql(`${setup} CREATE TABLE t (id integer PRIMARY KEY, v ${type})`);
    const good = Object.keys(fits);
    const file = (texts: string[]) => csv('id,v', ...texts.map((text, i) => `${i + 1},${inQuotes(text)}`), '0,');
    const result = await t.load(file([...good, ...fails]), options);
    expect(result.errors.map(({ column, line }) => [column, line])).toEqual(
      fails.map((_, i) => ['v', good.length + i + 2]),
    );
    const stored = `SELECT ${read} FROM t WHERE id > 0 ORDER BY id`;
    await t.has(stored, ...Object.values(fits));
    expect((await t.load(file(good), options)).records).toEqual({ t: counts(0, 0, good.length + 1) });
    const reversed = await t.load(file(good.toReversed()), options);
    await t.has(stored, ...Object.values(fits).toReversed());
    // It serves as a key too, which must find what was just stored.
    if (!/json|xml|point|geometry/i.test(type)) {
      const asKey = await t.load(csv('v', ...good.map(inQuotes)), { ...options, key: ['v'] });
      expect(asKey.records).toEqual({ t: counts(0, 0, good.length) });
    }
    const cleared = await t.load(csv('id,v', ...good.map((_, i) => `${i + 1},`)), { blanks: 'clear' });
    for (const run of [cleared, reversed]) expect((await t.undo(run)).errors).toEqual([]);
    await t.has(stored, ...Object.values(fits));
    expect((await t.undo(result)).records).toEqual({ t: { deleted: good.length + 1, restored: 0, left: 0 } });
  });
}

column(ALL, 'varchar(40)', {
  fits: same('007', 'NULL', '\\N', '\\.', 'a\\', 'a\tb', 'a\r\nb', '=1+1', "'; --", '東京🙂', '$1 ?', '1e3'),
});
column(SERVERS, 'varchar(3)', { fits: same('🙂🙂🙂', 'abc'), fails: ['abcd'] });
column(ALL, 'bigint', {
  fits: { '+8': '8', '007.00': '7', ...same('9223372036854775807', '-9223372036854775808'), '1e3': '1000', '-0': '0' },
  fails: ['9223372036854775808', '1.5', 'ten', '0x10', '1.23457E+11', '1 2', '-'],
});
column(SERVERS, 'smallint', { fits: same('32767', '-32768'), fails: ['32768'] });
column(SERVERS, 'decimal(5,2)', {
  fits: { '1.500': '1.50', '.5': '0.50', '-999.99': '-999.99', '12e-2': '0.12' },
  fails: ['1000', '0.001', 'NaN'],
});
column(SERVERS, 'decimal(5,2)', {
  fits: { '1.005': '1.01', '-2.675': '-2.68', '0.004': '0.00' },
  fails: ['999.995'],
  options: { round: true },
});
column(ALL, 'decimal(9,2)', {
  fits: { '1.234,56': '1234.56', '0,25': '0.25' },
  fails: ['1.5', '1,2,3'],
  options: { source: { decimal: ',' } },
});
column(SERVERS, 'decimal(40,10)', { fits: same('123456789012345678901234567890.0123456789') });
column(ALL, 'double precision', {
  fits: same('0.1', '0.30000000000000004', '-12345.678'),
  fails: ['0.1234567890123456789', '1e999', '9007199254740993'],
});
column(ALL, 'date', {
  fits: { '2024-02-29': '2024-02-29', '1996-07-04 00:00:00.000': '1996-07-04', '0987/1/2': '0987-01-02' },
  fails: ['2023-02-29', '2024-01-01 10:00', '13/13/2025', '45725', '0000-00-00', 'today'],
});
column(ALL, 'date', {
  fits: { '3/4/2025': '2025-04-03' },
  fails: ['4/25/2025'],
  options: { source: { dateFormat: 'DD/MM/YYYY' } },
});
column(ALL, '$DATETIME', {
  fits: {
    '2024-03-10T02:30:00': '2024-03-10 02:30:00',
    '2024-03-01': '2024-03-01 00:00:00',
    '2024-03-01T00:30+02:00': '2024-02-29 22:30:00',
  },
  fails: ['2024-03-01 24:00:00', '2024-03-01 10:61'],
});
column(ALL, 'time', { fits: { '9:05': '09:05:00', '12:30 am': '00:30:00' }, fails: ['9', '10:00+02:00'] });
column(ALL, 'uuid', { fits: { [UUID.toUpperCase()]: UUID }, fails: ['a0eebc99'] });
column(ALL, 'json', {
  fits: same('{"n": 12345678901234567890.10, "s": "a\\\\b"}', '[1,2]', '"text"'),
  fails: ['{a: 1}', 'text'],
});
column(['sqlite', 'mysql'], 'boolean', { fits: { Yes: '1', false: '0' }, fails: ['maybe'] });
column(['sqlite', 'mysql'], 'blob', { fits: { '0x00ff5c0a': '00FF5C0A', ab: '6162' }, fails: ['0xf'], read: 'hex(v)' });

column('sqlite', 'varchar(3)', { fits: same('no limit') });
column('sqlite', 'decimal(5,2)', { fits: same('1234.5678', '9007199254740993'), fails: ['123456789012345678.9012'] });
column('sqlite', 'string', { fits: same('text', '12'), fails: ['007', '1e3'] });
column('sqlite', 'datetime', { fits: { '2025-03-09T14:05:00.250': '2025-03-09 14:05:00.25' } });

column('postgres', 'text', { fits: same('fine'), fails: ['a\0b'] });
column('postgres', 'char(3)', { fits: { a: 'a  ' }, fails: ['abcd'] });
column('postgres', 'boolean', { fits: { Y: 't', '0': 'f' }, fails: ['2'] });
column('postgres', 'numeric', { fits: same('2.50', '0.000000000000000000000000000001') });
column('postgres', 'numeric(3,-2)', { fits: same('12300'), fails: ['12345', '100000'] });
column('postgres', 'real', { fits: same('42.73', '0.1'), fails: ['16777217', '1e39', '1e-50'] });
column('postgres', 'money', { fits: same('12.50'), fails: ['1.2345', '99999999999999999'], read: 'v::numeric' });
column('postgres', 'bytea', { fits: { '\\x00FF': '\\x00ff', 'a\\b': '\\x615c62' } });
column('postgres', 'timestamp(0)', {
  fits: { '2024-01-01 10:00:00.000': '2024-01-01 10:00:00' },
  fails: ['2024-01-01 10:00:00.5'],
});
column('postgres', 'timestamp(1)', {
  fits: { '2024-12-31 23:59:59.96': '2025-01-01 00:00:00' },
  options: { round: true },
});
column('postgres', 'timestamptz', {
  fits: { '2024-07-01 12:00:00': '2024-07-01 12:00:00+00', '2024-07-01T12:00:00.5-07:00': '2024-07-01 19:00:00.5+00' },
});
column('postgres', 'timestamptz', {
  fits: { '2024-07-01 12:00': '2024-07-01 10:00:00+00', '2024-03-31 03:00': '2024-03-31 01:00:00+00' },
  fails: ['2024-03-31 02:30', '2024-10-27 02:30'],
  options: { source: { timezone: 'Europe/Paris' } },
});
column('postgres', 'timetz', { fits: { '10:00+05:30': '10:00:00+05:30', '10:00': '10:00:00+00' } });
column('postgres', 'interval', { fits: { '1 day': '1 day', PT90M: '01:30:00' }, fails: ['soon'] });
column('postgres', 'interval day', { fits: same('2 days'), fails: ['2 days 3 hours'] });
column('postgres', 'jsonb', {
  fits: { '{"b":1,"a":1.10}': '{"a": 1.10, "b": 1}', '[]': '[]' },
  fails: ['"\\u0000"', '{'],
});
column('postgres', 'mood', {
  fits: same('calm', "it's"),
  fails: ['Calm'],
  setup: "CREATE TYPE mood AS ENUM ('calm', 'it''s');",
});
column('postgres', 'code', {
  fits: same('AB1'),
  fails: ['ab', 'ABCD', 'XYZ'],
  setup:
    "CREATE DOMAIN caps AS varchar(3) CHECK (VALUE ~ '^[A-Z]'); CREATE DOMAIN code AS caps CHECK (VALUE <> 'XYZ');",
});
column('postgres', 'integer[]', {
  fits: { '[1, null]': '{1,NULL}', '[[1],[2]]': '{{1},{2}}', '[]': '{}' },
  fails: ['[1.5]', '[[1],[2,3]]', '1,2'],
});
column('postgres', 'varchar(3)[]', { fits: { '["a,b", "\\"", ""]': '{"a,b","\\"",""}' }, fails: ['["four"]'] });
column('postgres', 'numeric[]', { fits: { '[12345678901234567890.123]': '{12345678901234567890.123}' } });
column('postgres', 'jsonb[]', { fits: { '[{"a": [1]}, "]"]': '{"{\\"a\\": [1]}","\\"]\\""}' } });
column('postgres', 'positive[]', {
  fits: { '[1]': '{1}' },
  fails: ['[0]'],
  setup: 'CREATE DOMAIN positive AS integer CHECK (VALUE > 0);',
});
column('postgres', 'inet', { fits: same('192.0.2.1', '2001:db8::/32'), fails: ['192.0.2.300'] });
column('postgres', 'bit(3)', { fits: same('101'), fails: ['1010', '10', 'abc'] });
column('postgres', 'int4range', { fits: { '[1,3]': '[1,4)' }, fails: ['[3,1]'] });
column('postgres', 'point', { fits: same('(1,2)', '(3,4)'), fails: ['here'] });
column('postgres', 'xml', { fits: same('<a>b</a>'), fails: ['<a>'] });
column('postgres', 'pair', {
  fits: same('(1,x)'),
  fails: ['(x,1)'],
  setup: 'CREATE TYPE pair AS (n integer, s text);',
});

column('mysql', 'tinyint unsigned', { fits: same('255'), fails: ['256', '-1'] });
column('mysql', 'bigint unsigned', { fits: same('18446744073709551615') });
column('mysql', 'decimal(4,2) unsigned', { fits: same('1.50'), fails: ['-1.5'] });
column('mysql', 'float', { fits: same('42.73', '0.1'), fails: ['16777217'] });
column('mysql', 'float(5,2)', { fits: same('1.25'), fails: ['1.2345'] });
column('mysql', 'bit(1)', { fits: { yes: '1', '0': '0' }, fails: ['2'], read: 'v + 0' });
column('mysql', 'bit(12)', { fits: same('4095', '49'), fails: ['4096'], read: 'v + 0' });
column('mysql', 'year', { fits: same('2025'), fails: ['25'] });
column('mysql', 'time(1)', { fits: same('-100:00:00.5'), fails: ['839:00:00', '1:00:00.55'] });
column('mysql', 'datetime', { fits: same('2024-01-01 10:00:00'), fails: ['2024-01-01 10:00:00.5'] });
column('mysql', 'timestamp(3) NULL', {
  fits: { '2024-07-01 12:00:00': '2024-07-01 12:00:00.000', '2024-07-01T12:00:00.5+02:00': '2024-07-01 10:00:00.500' },
  fails: ['1969-12-31 00:00:00', '2040-01-01 00:00:00'],
});
column('mysql', "enum('3', '1', 'it''s', 'a\\\\b')", { fits: same('1', '3', "it's", 'a\\b'), fails: ['2', "IT'S"] });
column('mysql', "set('a', 'b')", { fits: { 'b, a': 'a,b', b: 'b' }, fails: ['a,c'] });
column('mysql', 'tinytext', { fits: same('é'.repeat(127)), fails: ['é'.repeat(128)] });
column('mysql', 'binary(2)', { fits: { '0x0102': '0102' }, fails: ['0x01', 'abc'], read: 'hex(v)' });
column('mysql', 'varchar(9) CHARACTER SET latin1', { fits: same('Zoë €'), fails: ['Łódź'] });
column('mysql', 'varchar(9) CHARACTER SET utf8mb3', { fits: same('東京'), fails: ['🙂'] });
column('mysql', 'varchar(9) CHARACTER SET cp1251', { fits: same('Київ', 'why?'), fails: ['東京'] });
column('mysql', 'inet6', { fits: same('2001:db8::1'), fails: ['nowhere'] });
column('mysql', 'point', {
  fits: same('POINT(1 2)', 'POINT(3 4)'),
  fails: ['here', 'LINESTRING(0 0,1 1)'],
  read: 'ST_AsText(v)',
});

on(
  'postgres',
  'a database in another encoding fails only the rows that it cannot keep',
  async (t) => {
    await t.sql('CREATE TABLE t (id integer PRIMARY KEY, v text)');
    expect(linesOf(await t.load(csv('id,v', '1,Zoë', '2,Łódź')))).toEqual([3]);
    await t.has('SELECT v FROM t', 'Zoë');
  },
  'ENCODING LATIN1 TEMPLATE template0',
);

on(ALL, 'a point that may group thousands is not guessed at', async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY, n decimal(9,3))');
  const refusal = {
    status: 'validation_error',
    rows: { imported: 0 },
    errors: expect.arrayContaining([
      expect.objectContaining({ code: 'ambiguous_number', remedy: expect.objectContaining({ setting: 'decimal' }) }),
    ]),
  };
  expect(await t.load(csv('id;n', '1;1.234', '2;7'))).toMatchObject(refusal);
  expect(await t.load(csv('id;n', '1;2.5', '2;1.234', '3;7,5'))).toMatchObject(refusal);
  await t.load(csv('id;n', '1;1.234', ...range(9000, (i) => `${i + 5};1`), '2;2.5'));
  await t.load(csv('id;n', '3;1.234'), { source: { decimal: ',' } });
  await t.has('SELECT id FROM t WHERE n = 1.234 OR n = 1234 ORDER BY n', '1', '3');
});

on(ALL, 'a table of 300 columns', async (t) => {
  const names = range(300, (i) => `c${i}`);
  await t.sql(`CREATE TABLE t (id integer PRIMARY KEY, ${names.map((name) => `${name} integer DEFAULT 7`)})`);
  const row = (value: (i: number) => string) => `1,${range(300, value)}`;
  const options = { source: { nulls: ['-'] } };
  await t.load(
    csv(
      `id,${names}`,
      row((i) => (i % 3 ? '' : '1')),
      row((i) => (i % 2 ? '-' : '')),
    ),
    options,
  );
  await t.has('SELECT c294, c295, c296, c297 FROM t', '1|∅|7|∅');
  expect((await t.load(csv(`id,${names}`, row(String)), options)).records).toEqual({ t: counts(0, 1) });
});

on('mysql', 'a table whose rows are as wide as MySQL allows', async (t) => {
  const names = range(64, (i) => `c${i}`);
  await t.sql(`CREATE TABLE t (${names.map((name) => `${name} varchar(255)`)}, PRIMARY KEY (c0))`);
  await t.load(csv(`${names}`, `c0,${range(63, () => 'x')}`));
  expect((await t.load(csv(`${names}`, `c0,${range(63, String)}`))).records).toEqual({ t: counts(0, 1) });
});
