import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { type ImportOptions, importFile } from '../../src/index.js';
import { MAX_ROW_LENGTH } from '../../src/sources/source.js';
import { ALL, csv, linesOf, on, range, said } from '../support/trial.js';

const TABLE = 'CREATE TABLE t (id integer PRIMARY KEY, v text)';
const CLEAN = csv('id,v', '1,"Zoë, €"', '2,b');

const SAVED_AS: Record<string, [content: string | Buffer, source?: ImportOptions['source']]> = {
  'a byte order mark and CRLF': [`\ufeff${CLEAN.replaceAll('\n', '\r\n')}`],
  'old Mac line ends and none at the end': ['id;v\r2;b\r1;Zoë, €'],
  'UTF-16': [Buffer.from(`\ufeff${CLEAN}`, 'utf16le')],
  'windows-1252': [Buffer.from(CLEAN.replace('€', '\x80'), 'latin1'), { encoding: 'windows-1252' }],
  semicolons: [csv('id;v', '1;Zoë, €', '2;b')],
  'a sep= line': [csv('sep=:', 'id:v', '1:Zoë, €', '2:b')],
  'tabs, empty rows and an empty margin': [csv('', ' ID \tV\t', '1\tZoë, €\t', '\t\t', '', '2\tb\t')],
  'a title': [csv('Report "A', 'of today', CLEAN), { header: 3 }],
  'no header': [csv('1|x|Zoë, €', '2|x|b'), { header: false, columns: ['id', null, 'v'] }],
  'other quotes': [csv('id,v', "1,'Zoë, €'", '2,b'), { quote: "'", escape: '\\' }],
};
for (const [name, [content, source]] of Object.entries(SAVED_AS)) {
  on('sqlite', `a file with ${name}`, async (t) => {
    await t.sql(TABLE);
    expect(await t.load(content, { source })).toMatchObject({ status: 'completed', rows: { read: 2 }, warnings: [] });
    await t.has('SELECT * FROM t', '1|Zoë, €', '2|b');
  });
}

const NOT_TABLES: [content: string | Buffer, message: RegExp, remedy?: object][] = [
  ['', /is empty/],
  ['\ufeff\r\n , \n', /is empty/],
  [gzipSync(CLEAN).subarray(0, -5), /cut short/],
  ['PK\x03\x04 and more', /zip archive/],
  ['<!DOCTYPE html>\n<html><body>Sign in</body></html>', /HTML/],
  ['[{"id": 1}]', /JSON/],
  [Buffer.from(CLEAN.replace('ë, €', ''), 'utf16le'), /control characters/, { setting: 'encoding', value: 'utf-16le' }],
  [
    Buffer.concat([Buffer.from(csv('id,v', ...range(20_000, (i) => `${i},x`))), Buffer.from('0,\xe9\n', 'latin1')]),
    /not utf-8 text/,
    { setting: 'encoding' },
  ],
  ['Dear team\nplease find attached', /No column of the file/],
  ['id,"v\n1,a\n', /header on line 1/],
  ['id,v;w\n1,2;3\n', /could be split/, { setting: 'delimiter' }],
  [range(2001, (i) => `c${i}`).join(), /limit is 2,000/],
];
on(ALL, 'a file that is not a table gets one message, and nothing is written', async (t) => {
  await t.sql(TABLE);
  for (const [content, message, remedy] of NOT_TABLES) {
    const error = { ...said(message), ...(remedy && { remedy }) };
    expect(await t.import(content)).toMatchObject({ status: 'validation_error', errors: [error] });
  }
  await t.has('SELECT count(*) FROM t', '0');
});

on('sqlite', 'a path that is no file', async (t) => {
  const message = async (path: string) => (await importFile(path, { workspace: t.folder })).errors[0]?.message;
  expect(await message(join(t.folder, 'none.csv'))).toMatch(/no file/);
  expect(await message(t.folder)).toMatch(/is a folder/);
  expect(await message(t.file('book.xlsx', 'x'))).toMatch(/not a workbook/);
});

on('sqlite', 'lines are true after line ends in quotes, stray quotes and ragged rows', async (t) => {
  await t.sql(TABLE);
  const result = await t.load(
    csv('id,v', '1,"a\r\nb\n"', '', '2,9" nail', '3,"open', '4,"closed"', '5', '6,x,y', 'x,"z"', '7,"a"b'),
  );
  expect(linesOf(result)).toEqual([7, 9, 10, 11, 12]);
  await t.has('SELECT * FROM t', '1|a\r\nb\n', '2|9" nail', '4|closed');
});

on(ALL, 'a header alone completes, and a limit counts good and bad rows', async (t) => {
  await t.sql(TABLE);
  expect(await t.load('id,v')).toMatchObject({ status: 'completed', rows: { read: 0 } });
  expect((await t.load(csv('id,v', '1,a', '2', '3,c', '4,d'), { limit: 3 })).rows).toEqual({
    read: 3,
    imported: 2,
    skipped: 0,
    failed: 1,
  });
});

on('sqlite', 'a value under no heading gets a warning', async (t) => {
  await t.sql(TABLE);
  expect((await t.load(csv('id,,v', '1,lost,a'))).warnings).toMatchObject([said(/Column 2 has no heading/)]);
});

on(ALL, 'a value of megabytes lands', async (t) => {
  await t.sql(t.kind === 'mysql' ? TABLE.replace('text', 'longtext') : TABLE);
  await t.import(csv('id,v', `1,"${'ab\n'.repeat(1_000_000)}"`, '2,x'));
  await t.has('SELECT length(v) FROM t ORDER BY id', '3000000', '1');
});

on('sqlite', 'a row past the limit stops the run, but a stray quote before as much text does not', async (t) => {
  await t.sql(TABLE);
  const rows = range(MAX_ROW_LENGTH / 10_000 + 100, (i) => `${i + 2},${'x'.repeat(10_000)}`);
  expect(await t.import(csv('id,v', '1,"a', ...rows, 'b"'))).toMatchObject({
    status: 'validation_error',
    errors: [said(/line 2 is longer/)],
  });
  expect(await t.import(csv('id,v', '1,"a', ...rows))).toMatchObject({
    rows: { imported: rows.length },
    errors: [{ line: 2 }],
  });
});

on('sqlite', 'a file that is still being written is refused', async (t) => {
  await t.sql(TABLE);
  let appended = 0;
  const onProgress = () => appended++ === 0 && appendFileSync(join(t.folder, 'in.csv'), '0,cut sho');
  expect((await t.import(csv('id,v', ...range(30_000, (i) => `${i + 1},x`)), { onProgress })).errors).toMatchObject([
    said(/changed while/),
  ]);
  await t.has('SELECT count(*) FROM t', '0');
});
