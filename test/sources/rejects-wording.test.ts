import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { expect } from 'vitest';
import type { ImportResult } from '../../src/index.js';
import { csv, on, type Trial } from '../support/trial.js';

const TABLE = 'CREATE TABLE t (code TEXT PRIMARY KEY, n INTEGER, day DATE)';

/** The `_error` of each rejected row, up to its tag. */
async function errorTexts(t: Trial, result: ImportResult): Promise<string[]> {
  const rejects = join(t.folder, 'rejects.csv');
  await t.show(result, { rejects });
  const rows = parse<{ _error: string }>(readFileSync(rejects), { bom: true, columns: true });
  return rows.map(({ _error }) => _error.replace(/ \[run .*/, ''));
}

on('sqlite', 'a rejects file tells the sender what to change in the file, and names no setting', async (t) => {
  await t.sql(TABLE);
  const file = csv('code,n,day', 'a,1,2025-03-09', 'b,1.5,2025-03-09', 'c,1,soon', 'Total,9,');
  const result = await t.import(file, { table: 't' });
  expect(result.errors.map(({ remedy }) => remedy?.setting)).toEqual(['round', 'dateFormat', 'totals']);
  expect(await errorTexts(t, result)).toEqual([
    'n: "1.5" is not a whole number. Round it in the file',
    'day: "soon" is not a date like 2025-03-09. Write the date as YYYY-MM-DD',
    'The row looks like totals, and none of its numbers is the sum of its column. Check that no row is missing',
  ]);
});

on('sqlite', 'a repeated XML element has a remedy for the importer, and advice for the sender', async (t) => {
  await t.sql(TABLE);
  const file = '<all><t><code>a</code><n>1</n></t><t><code>b</code><n>1</n><n>2</n></t></all>';
  const result = await t.import(file, { table: 't', source: { format: 'xml' } });
  expect(result.errors).toMatchObject([{ code: 'error_cell', remedy: { setting: 'path' } }]);
  expect(await errorTexts(t, result)).toEqual([expect.stringMatching(/^n: .* several times\. Keep one$/)]);
});
