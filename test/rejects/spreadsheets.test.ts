// What a spreadsheet does to a rejects file never lands unnoticed.
import { execFile, spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, describe, expect, test } from 'vitest';
import type { DetectedFormat } from '../../src/values/column-format.js';
import { isDamaged, mayBeConverted } from '../../src/values/spreadsheet.js';
import { completed, loadAs, rejectsOf } from '../support/sources.js';
import { csv, on, said, type Trial } from '../support/trial.js';

const DAMAGED = said(/^A spreadsheet seems to have turned .*\[keep]/);

test.each([
  ['0103', '103'],
  ['1234567890123456789', '1234567890123450000'],
  ['123456789012', '1.23457E+11'],
  ['0.123456789012345', '0.123456789'],
  ['1E5', '1,00E+05'],
  ['1-2', '2-Jan'],
  ['1.5', '01. Mai'],
  ['MARCH1', '1-Mar'],
  ['3/2026', 'Mar-26'],
  ['1 1/2', '1.5'],
  ['1.500', '1500'],
  ['1.10', '1.1'],
  ['TRUE', 'WAHR'],
  ['true', 'TRUE'],
  ['14:05', '02:05:00 PM'],
  ['7%', '7,00 %'],
  ['(12)', '-12'],
  ['+4930123', '4930123'],
  ['03/04/2026', '2026-03-04'],
  ['2026-04-03', '4/3/2026'],
  ['2026-04-03 14:05:30', '4/3/2026 14:05'],
  ['Łódź', '?ód?'],
  ['Müller', 'MÃ¼ller'],
  ['-a', '#NAME?'],
])('in a text column, %s saved as %s is damage', (original, saved) => {
  expect(isDamaged(original, saved, {}, true)).toBe(true);
});

test.each<[string, string, DetectedFormat, boolean]>([
  ['03/04/2026', '2026-03-04', { order: 'day first' }, true],
  ['1,500', '1500', { mark: ',' }, true],
  ['1.500', '1.5', { mark: ',' }, true],
  ['2026-04-25 14:05:30', '4/25/2026 14:05', {}, true],
  ['03/04/2026', '2026-04-03', { order: 'day first' }, false],
  ['03/04/2026', '05/04/2026', { order: 'day first' }, false],
  ['31/02/2026', '28/02/2026', {}, false],
  ['2026-04-03 14:05', '2026-04-03', {}, false],
  ['1,5', '1.5', { mark: '.' }, false],
  ['1.5', '5.1', {}, false],
  ['1.239', '1.24', {}, false],
  ['12.0', '12', {}, false],
  ['007', '7', {}, false],
  ['7%', '7', {}, false],
  ['1234567890123456789', '1234567890123456788', {}, false],
])('in a typed column, %s saved as %s with %j: damage is %s', (original, saved, settled, expected) => {
  expect(isDamaged(original, saved, settled, false)).toBe(expected);
});

test('words, codes and short whole numbers get no apostrophe', () => {
  expect(['', 'Ada', '103', '-7', 'A1', 'E12', '12A', 'SKU-9', '3 Main St', 'May'].filter(mayBeConverted)).toEqual([]);
});

const ORDERS = 'CREATE TABLE t (code varchar(9) PRIMARY KEY, day date, price decimal(9,3), n integer)';
const ORDER_FILE = csv('code,day,price,n', '0102,25/04/2026,"2,5",1', '0103,03/04/2026,"1,500",x');
const FAILED_ORDER = "SELECT * FROM t WHERE code <> '0102'";
const damagedOrder = (rejects: string) => rejects.replace(/^'0103.*?,x,/m, '103,2026-03-04,1500,2,');

on('sqlite', 'a damaged row fails, also in a retry, and its next rejects file has the original values', async (t) => {
  await t.sql(ORDERS);
  const second = await t.load(damagedOrder(await rejectsOf(t, await t.import(ORDER_FILE))));
  for (const { errors } of [second, await t.retry(second, { force: true })])
    expect(errors).toMatchObject([{ line: 2, column: 'code', ...said(/"0103" into "103".* in day.* in price/) }]);
  const again = await rejectsOf(t, second);
  expect((await t.load(again.replace("'0103", '103'))).errors).toMatchObject([DAMAGED]);
  expect(await t.load(again)).toMatchObject({ ...completed, warnings: [] });
  await t.has(FAILED_ORDER, '0103|2026-04-03|1.5|2');
});

on('sqlite', 'a correction lands, and so does a value that is kept or mended on purpose', async (t) => {
  await t.sql(ORDERS);
  const rejects = await rejectsOf(t, await t.import(ORDER_FILE));
  const corrected = await t.load(rejects.replace("'0103,'03/04", "'104,'05/04").replace(',x,', ',2,'));
  await t.has(FAILED_ORDER, '104|2026-04-05|1.5|2');
  await t.undo(corrected);
  const kept = await t.load(damagedOrder(rejects).replace('"n: ', '"[keep] n: '));
  await t.has(FAILED_ORDER, '103|2026-03-04|1500|2');
  await t.undo(kept);
  const failed = await t.import(rejects.replace("'0103", '103').replace(',x,', ',2,'));
  await t.retry(failed, { mends: [{ line: 2, cells: { code: '103' } }] });
  await t.has(FAILED_ORDER, '103|2026-04-03|1.5|2');
});

const hasLibreOffice = spawnSync('soffice', ['--version']).status === 0;

describe.skipIf(!hasLibreOffice)(`LibreOffice${hasLibreOffice ? '' : ': needs libreoffice-calc-nogui'}`, () => {
  const profiles = mkdtempSync(join(tmpdir(), 'lading-office-'));
  afterAll(() => rmSync(profiles, { recursive: true, force: true }));

  const LOCALES = { en_US: { id: 1033, delimiter: 44 }, de_DE: { id: 1031, delimiter: 59 } };
  const CODES = [
    ...['0103', '1234567890123456789', '1E5', '1-2', '1/2', '1.500', '1,500', '1,5', '1.10', '1.5.', '1.2.3', 'true'],
    ...['wahr', '14:05', '1:2', '2 PM', '7%', '$5', '2,40 €', '(12)', '5-', '+4930123', '03/04/2026', '03.04.2026'],
    ...['3 Apr 2026', '2026-04-03T14:05:30.123', '0.1234567890123456789', 'plain'],
  ];
  const ROWS = [
    ...CODES.map((code) => [code, '', '']),
    ...['25/04/2026', '03/04/2026', '03.04.2026'].map((day) => ['', day, '']),
    ...['2.25', '1.500', '1,500'].map((price) => ['', '', price]),
  ];
  const FILE = csv('id,code,day,price,n', ...ROWS.map((row, i) => `${i},"${row.join('","')}",x`));
  const EXPECTED = [
    ...CODES.map((code) => `${code}|∅|∅`),
    ...['∅|2026-04-25|∅', '∅|2026-04-03|∅', '∅|2026-04-03|∅', '∅|∅|2.25', '∅|∅|1.5', '∅|∅|1500'],
  ];
  const VALUES = 'SELECT code, day, price FROM t ORDER BY id';

  /** Opens each text as a person would, with special numbers detected, and saves it. */
  async function resaved(t: Trial, locale: keyof typeof LOCALES, format: string, texts: string[]): Promise<Buffer[]> {
    const { id, delimiter } = LOCALES[locale];
    const saved = join(t.folder, 'saved');
    const args = [
      `-env:UserInstallation=${pathToFileURL(join(profiles, locale))}`,
      '--headless',
      `--infilter=CSV:44,34,76,1,,${id},false,true`,
      ...['--convert-to', format === 'csv' ? `csv:Text - txt - csv (StarCalc):${delimiter},34,76` : format],
      ...['--outdir', saved, ...texts.map((text, i) => t.file(`${i}.csv`, text))],
    ];
    await promisify(execFile)('soffice', args, { env: { ...process.env, LC_ALL: `${locale}.UTF-8` } });
    return texts.map((_, i) => readFileSync(join(saved, `${i}.${format}`)));
  }

  for (const locale of ['en_US', 'de_DE'] as const) {
    for (const format of ['csv', 'xlsx']) {
      on('sqlite', `rejects saved as ${format} in ${locale} keep their values, or fail`, async (t) => {
        await t.sql('CREATE TABLE t (id integer PRIMARY KEY, code text, day date, price decimal(9,3), n integer)');
        const fixed = (await rejectsOf(t, await t.import(FILE))).replaceAll(',x,', ',1,');
        // The first release wrote no tags, and apostrophes only before formulas.
        const bare = fixed.replace(/(?<=[,"])'(?!\+)| \[run \w+ line \d+]/g, '');
        const [escaped = '', converted = ''] = await resaved(t, locale, format, [fixed, bare]);

        const whole = await loadAs(t, `saved.${format}`, escaped);
        expect(whole).toMatchObject({ ...completed, warnings: [] });
        await t.has(VALUES, ...EXPECTED);
        await t.undo(whole);

        const part = await loadAs(t, `saved.${format}`, converted);
        expect(part.errors.length).toBeGreaterThan(8);
        expect(part.errors).toMatchObject(part.errors.map(() => DAMAGED));
        expect(await t.load(await rejectsOf(t, part))).toMatchObject(completed);
        await t.has(VALUES, ...EXPECTED);
      });
    }
  }
});
