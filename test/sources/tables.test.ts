// Delimited text and workbooks, as people save them.
import { gzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { completed, loadAs, refused, refusedWithout, warned } from '../support/sources.js';
import { ALL, csv, linesOf, on, range } from '../support/trial.js';
import { workbookOf } from '../support/workbook.js';

const SALES = 'CREATE TABLE t (code varchar(20) PRIMARY KEY, name varchar(20), amount decimal(10,2), sold date)';
const SOLD = ['a|Zoë|1234.5|2025-03-09', 'b|Bo|-12|2025-03-25'];
const CLEAN = csv('code,name,amount,sold', 'a,Zoë,1234.50,2025-03-09', 'b,Bo,-12,2025-03-25');
const day = (text: string) => ({ value: new Date(`${text}Z`), format: 14 });

const SAVED_WITH: Record<string, string | Buffer> = {
  'old Mac line ends': CLEAN.replaceAll('\n', '\r'),
  'UTF-16 and tabs': Buffer.from(`\ufeff${CLEAN.replaceAll(',', '\t')}`, 'utf16le'),
  'a Ctrl-Z at the end': `${CLEAN}\x1a`,
  gzip: gzipSync(CLEAN),
  bars: csv('Code | Name | Amount | Sold', 'a | Zoë | 1 234,50 € | 9. März 2025', 'b | Bo | 12,00- | 25-Mar-2025'),
  'a sep= line': csv('sep=;', 'code;name;amount;sold', 'a;Zoë;1.234,5;09.03.2025', 'b;Bo;(12);25.03.2025'),
  'titles that have other separators': `Sales; north | south\n\n"Printed ""today"\n${CLEAN}\n,,,\n`,
  'margins and totals': csv(
    ',Sales,,,,',
    ',Code,Name,Amount,Sold,',
    ',a,Zoë,"$1,234.50",3/9/2025,',
    ',b,Bo,-$12.00,3/25/2025 12:00 AM,',
    ',Grand total:,,"$1,222.50",,',
  ),
};
for (const [name, content] of Object.entries(SAVED_WITH)) {
  on('sqlite', `a file with ${name} gives what a clean one does, in a new table too`, async (t) => {
    await t.sql(SALES);
    expect(await t.load(content)).toMatchObject(completed);
    await t.has('SELECT * FROM t', ...SOLD);
    expect(await t.load(content, { table: 'made', create: true })).toMatchObject({ rows: { imported: 2 } });
    await t.has('SELECT code, name FROM made', 'a|Zoë', 'b|Bo');
  });
}

on('sqlite', 'exports that were joined lose their second header, with its byte order mark', async (t) => {
  await t.sql('CREATE TABLE t (code text PRIMARY KEY, name text)');
  const part = (row: string) => `\ufeff${csv('"code","name"', row)}`;
  const result = await t.load(part('a,Ada') + part('b,Bo'));
  expect(result).toMatchObject({ rows: { imported: 2, skipped: 1 }, ...warned(/repeats the header/) });
  await t.has('SELECT * FROM t', 'a|Ada', 'b|Bo');
});

on('sqlite', 'names that the header has in another order get a warning', async (t) => {
  await t.sql('CREATE TABLE t (code text PRIMARY KEY, name text)');
  const source = { columns: ['code', 'name'] };
  expect(await t.load(csv('Name,Code', 'Ada,a'), { source })).toMatchObject(warned(/Check the order/));
  expect(await t.load(csv('No,Who', 'a,Ada'), { source })).toMatchObject({ warnings: [] });
});

on('sqlite', 'a totals row is skipped only if it is last and adds up', async (t) => {
  await t.sql('CREATE TABLE t (name text PRIMARY KEY, n integer)');
  const file = (last: string) => csv('name,n', 'Total Wine,2', 'b,3', last);
  expect(await t.load(file('TOTAL,5'))).toMatchObject({ rows: { read: 3, imported: 2, skipped: 1 } });
  expect(await t.load(file('Total,6'))).toMatchObject({ status: 'partial', errors: [{ line: 4 }] });
  await t.has('SELECT count(*) FROM t', '2');
  expect(await t.load(file('Total,6'), { source: { totals: false } })).toMatchObject({ rows: { imported: 3 } });
  const many = csv('name,n', ...range(12_000, (i) => `Total ${i},1`), 'Total,12000');
  expect(await t.import(many)).toMatchObject({ rows: { imported: 12_000, skipped: 1 } });
});

on('sqlite', 'totals may have dashes beside them, count skipped rows, and be followed by notes', async (t) => {
  await t.sql('CREATE TABLE t (name text, kind text, n integer)');
  const file = csv('name,kind,n,x', 'a,new,1,', 'b,void,2,', 'Total,-,3,NULL', 'Printed by Bo,,,');
  const source = { skipIf: { kind: 'void' }, nulls: ['NULL'] };
  expect(await t.load(file, { append: true, source })).toMatchObject({ ...completed, rows: { skipped: 3 } });
  await t.has('SELECT name FROM t', 'a');
});

on('sqlite', 'no row that looks like data is taken for a title or a header in silence', async (t) => {
  await t.sql('CREATE TABLE t (name text, d text)');
  const load = (file: string, source = {}) => t.load(file, { append: true, source });
  expect(await load(csv('name', 'Ada; Bo', 'C|D'))).toMatchObject({ rows: { imported: 2 } });
  expect(await load(csv('Who', 'Ada', 'name', 'Bo'))).toMatchObject(warned(/found on line 3/));
  const columns = ['name', 'd'];
  expect(await load(csv('x,1', 'y,2'), { columns })).toMatchObject({
    warnings: [{ code: 'header_mismatch', remedy: { setting: 'header', value: 'false' } }],
  });
  expect(await load(csv('a,b,c;1', 'd,e,f;2'), { columns, header: false })).toMatchObject({ rows: { imported: 2 } });
});

on('sqlite', 'a local time that a clock change skips or repeats fails, also where no zone is kept', async (t) => {
  await t.sql('CREATE TABLE t (at datetime)');
  const file = csv('at', '2025-03-30 02:30:00', '2025-10-26 02:30:00', '2025-10-26 03:30:00');
  expect(linesOf(await t.load(file, { append: true, source: { timezone: 'Europe/Paris' } }))).toEqual([2, 3]);
  await t.has('SELECT at FROM t', '2025-10-26 03:30:00');
});

on(ALL, 'error cells and nulls keep their meaning through the staging table', async (t) => {
  await t.sql(
    "CREATE TABLE t (id integer PRIMARY KEY, v varchar(9)); CREATE TABLE log (note varchar(9)); INSERT INTO t VALUES (1, 'old')",
  );
  const statements = {
    import:
      'UPDATE {Staging} SET v = lower(v); {Merge.t} INSERT INTO log SELECT note FROM {Staging} WHERE note IS NOT NULL',
    allowPartialFile: true,
  };
  const options = t.template({ records: [{ table: 't' }], statements });
  const error = { error: '#REF!' };
  const book = workbookOf([
    ['id', 'v', 'note', 'other'],
    [2, 'B', 'kept', error],
    [3, error],
    [4, 'D', error],
  ]);
  expect(linesOf(await loadAs(t, 'in.xlsx', book, options))).toEqual([3, 4]);
  await loadAs(t, 'in.json', '[{"id":1,"v":null,"note":null},{"id":2}]', options);
  await t.has('SELECT * FROM t ORDER BY id', '1|∅', '2|b');
  await t.has('SELECT * FROM log', 'kept');
});

on('sqlite', 'an ambiguous column stops the file, and names the setting', async (t) => {
  await t.sql('CREATE TABLE t (n decimal, d date)');
  const column = (name: string, ...values: string[]) =>
    t.load(csv(`${name};x`, ...values.map((value) => `${value};`)), { append: true });
  expect(await column('n', '1,234', '12')).toMatchObject({
    status: 'validation_error',
    errors: [{ code: 'ambiguous_number', remedy: { setting: 'decimal' } }],
  });
  expect(await column('n', '1,5', '2.5')).toMatchObject(refused(/different decimal marks/));
  expect(await column('n', '$5', '€6')).toMatchObject(refused(/different currencies/));
  expect(await column('d', '03/04/2025')).toMatchObject({
    status: 'validation_error',
    errors: [{ code: 'ambiguous_date', remedy: { setting: 'dateFormat' } }],
  });
  expect(await column('d', '13/04/2025', '04/13/2025')).toMatchObject(refused(/different orders/));
  expect(await column('d', '25 Mar 25')).toMatchObject(refused(/two-digit year/));
  await t.has('SELECT count(*) FROM t', '0');
});

on(ALL, 'the format of each column is detected separately, from rows far ahead and beyond a limit', async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY, a date, b date, n decimal(9,3), m decimal(9,3))');
  const rows = range(3000, (i) => `${i + 1};03/04/2025;03/04/2025;1.234;1.234`);
  const file = csv('id;a;b;n;m', ...rows, '0;25/04/2025;04/25/2025;0,5;0.5');
  expect(await t.load(file, { limit: 1 })).toMatchObject(completed);
  await t.has('SELECT a, b FROM t WHERE n = 1234 AND m = 1.234', '2025-04-03|2025-03-04');
});

on('sqlite', 'serials and offsets are read as the stated format says', async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY, at datetime)');
  expect(await t.load(csv('id,at', '1,45725.5'))).toMatchObject({
    status: 'error',
    errors: expect.arrayContaining([
      expect.objectContaining({ remedy: expect.objectContaining({ setting: 'dateFormat', value: 'serial' }) }),
    ]),
  });
  await t.load(csv('id,at', '1,45725.5'), { source: { dateFormat: 'serial' } });
  await t.load(csv('id,at', '2,44263'), { source: { dateFormat: 'serial1904' } });
  const source = { dateFormat: 'YYYY-MM-DDTHH:mm:ssZ', timezone: 'Europe/Paris' };
  await t.load(csv('id,at', '3,2025-03-09T12:00:00Z'), { source });
  await t.has('SELECT at FROM t', '2025-03-09 12:00:00', '2025-03-09 00:00:00', '2025-03-09 13:00:00');
});

on('sqlite', 'a new table types local numbers and dates, and keeps what is in doubt as text', async (t) => {
  const file = csv('a;b;c;d;e;f', '1.234,5;25.03.2025;7%;1.234;03/04/2025;192.168.100.200');
  await t.load(file, { create: true });
  await t.has('SELECT * FROM t', '1234.5|2025-03-25|0.07|1.234|03/04/2025|192.168.100.200');
  await t.has("SELECT name FROM pragma_table_info('t') WHERE type = 'TEXT'", 'd', 'e', 'f');
});

on(ALL, "a workbook's typed cells are never ambiguous, and its rows keep their numbers", async (t) => {
  await t.sql('CREATE TABLE t (zip varchar(9) PRIMARY KEY, n decimal(6,3), d date)');
  const book = workbookOf([
    ['Report'],
    [],
    ['Zip', 'N', 'D', 'Unused'],
    [{ value: 501, format: '00000' }, 1.234, day('2025-03-04'), { error: '#REF!' }],
    ['b', { error: '#DIV/0!' }],
    ['c', 2, 45725],
    ['Total', 3.234],
  ]);
  const result = await loadAs(t, 'in.xlsx', book, { source: { decimal: ',', dateFormat: 'DD/MM/YYYY' } });
  expect(result).toMatchObject({ rows: { imported: 2, skipped: 1 }, errors: [{ line: 5, column: 'N' }] });
  await t.has('SELECT zip, d FROM t WHERE n IN (1.234, 2) ORDER BY zip', '00501|2025-03-04', 'c|2025-03-09');
});

on('sqlite', 'a sheet is chosen by name or position, and the others are named', async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY)');
  const book = workbookOf(['A', 'B', 'C'].map((name, i) => ({ name, rows: [['id'], [i + 1]] })));
  expect(await loadAs(t, 'in.xlsx', book)).toMatchObject(warned(/also has "B", "C"/));
  await loadAs(t, 'in.xlsx', book, { source: { sheet: 'B' } });
  await t.has('SELECT id FROM t', '1', '2');
  expect(await loadAs(t, 'in.xlsx.gz', gzipSync(book), { source: { sheet: 3 } })).toMatchObject(completed);
  await t.has('SELECT max(id) FROM t', '3');
});

on('sqlite', 'with no names to go by, the header is found below notes that are nearly as full', async (t) => {
  const notes = [['Some'], ['people', 'write', null, 'notes'], ['above', null, null, 'tables']];
  const book = workbookOf([
    ...notes,
    ['Name', 'Job', 'Age', 'Town'],
    ['Ada', 'cook', 36, 'Hull'],
    ['Bo', 'vet', 9, 'Ely'],
  ]);
  expect(await loadAs(t, 'in.xlsx', book, { create: true })).toMatchObject(warned(/found on line 4/));
  await t.has('SELECT name, age FROM t', 'Ada|36', 'Bo|9');
});

on('sqlite', 'skipIf rows are counted and reported, and a trailer counts the others', async (t) => {
  await t.sql('CREATE TABLE t (id integer PRIMARY KEY, kind text)');
  const source = { skipIf: { Kind: ['void'] }, trailer: '^T(?<count>\\d+)' };
  const result = await t.load(csv('id,kind', '1,a', '2,void', 'x,b', 'T2', ''), { source });
  expect(result).toMatchObject({ rows: { read: 3, imported: 1, skipped: 1 }, ...warned(/skipIf/) });
  expect(linesOf(result)).toEqual([4]);
  expect(await t.load(csv('id,kind', '5,a', 'T2'), { source })).toMatchObject(refused(/trailer counts 2/));
  expect(await t.load(csv('id,kind', '5,a'), { source })).toMatchObject(refused(/not its trailer/));
  await t.has('SELECT id FROM t', '1');
});

on('sqlite', 'totals are distinguished from records, whatever rows surround them', async (t) => {
  await t.sql('CREATE TABLE t (name text PRIMARY KEY, kind text, n integer)');
  const load = async (...rows: string[]) => (await t.load(csv('name,kind,n', ...rows))).rows;
  expect(await load('a,x,1', 'b,x,2', 'Total,,3', 'Printed by,Bo,')).toMatchObject({ imported: 2, skipped: 2 });
  expect(await load('a,x,1', 'b,x,2', 'Total,,3', 'Grand Total,,3')).toMatchObject({ imported: 2, skipped: 2 });
  expect(await load('a,x,1', 'Total Wine,,1', 'c,,', 'd,,')).toMatchObject({ imported: 3, failed: 1 });
  expect(await load('a,,', 'Total,,', 'c,,')).toMatchObject({ imported: 3 });
});

on('sqlite', 'two headers, another delimiter and a day that does not exist each stop the file', async (t) => {
  await t.sql(SALES);
  const joined = csv('code,name,sum', 'a,x,1', 'code,name,amount', 'b,y,2');
  expect(await t.load(joined)).toMatchObject(refused(/Lines 1 and 3 both/));
  expect(await t.load(CLEAN, { source: { delimiter: ';' } })).toMatchObject(refused(/has the delimiter ",", not ";"/));
  expect(await t.load(csv('code,sold', 'a,03/04/2025', 'b,31/02/2025'))).toMatchObject(
    refusedWithout('dateFormat', 'ambiguous_date'),
  );
});
