import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { transform } from '../../src/sources/xslt/transform.js';

const folder = mkdtempSync(join(tmpdir(), 'lading-xslt-'));
afterAll(() => rmSync(folder, { recursive: true }));

const XML = `<r><a>0.10</a><a>0.20</a><big>1000000.10</big><price>19.99</price><qty>3</qty><div>6</div><blank/>
  <id>12345678901234567891</id><max>9007199254740991</max>${'<cent>0.01</cent>'.repeat(1000)}</r>`;

async function results(version: string, xpaths: string[]): Promise<Record<string, string | undefined>> {
  const path = join(folder, 'sums.xsl');
  writeFileSync(
    path,
    `<xsl:stylesheet version="${version}" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:xs="http://www.w3.org/2001/XMLSchema">
      <xsl:template match="/r"><o>${xpaths.map((xpath) => `<v is="{${xpath}}"/>`).join('')}</o></xsl:template>
    </xsl:stylesheet>`,
  );
  const output = await transform({ path, shown: 'sums.xsl' }, XML, { parameters: {} });
  const values = [...output.matchAll(/ is="([^"]*)"/g)];
  return Object.fromEntries(xpaths.map((xpath, i) => [xpath, values[i]?.[1]]));
}

const EVERY_VERSION = {
  'a[1] + a[2]': '0.3',
  'sum(a)': '0.3',
  'sum(cent)': '10',
  'sum(none)': '0',
  'big - 1000000': '0.1',
  'price * qty': '59.97',
  '-price * qty + 60 - a[1] * 2': '-0.17',
  'qty - -a[1]': '3.1',
  'qty - 1 - 1': '1',
  'sum(a) div a[1]': '3',
  'sum(a) mod a[1]': '0',
  'div div div * div': '6',
  'count(*) * 2 - count(cent | a)': '1016',
  'a[1] + a[2] = 0.3 and qty * 2 = div': 'true',
  'a[last() - 1]': '0.10',
  'a[../qty - 1]': '0.20',
  'round(price * 50)': '1000',
  'floor(1 div qty * qty)': '1',
  'concat(id, &quot;+&quot;, qty + 1)': '12345678901234567891+4',
};

test('XSLT 1.0 computes in decimals', async () => {
  const wanted = { ...EVERY_VERSION, 'blank + 1': 'NaN', 'none * 2': 'NaN', 'a + 0.2': '0.3', 'qty div 0': 'Infinity' };
  expect(await results('1.0', Object.keys(wanted))).toEqual(wanted);
});

test('later versions compute in decimals, and keep their own types', async () => {
  const wanted = {
    ...EVERY_VERSION,
    'avg(a)': '0.15',
    'sum(a, 7)': '0.3',
    'sum(none, 7)': '7',
    'none * 2': '',
    'sum(for $x in a return $x * 3)': '0.9',
    'count(1 to xs:integer(qty) + 1)': '4',
    'xs:decimal(id) + 1': '12345678901234567892',
    "xs:date('2025-03-09') + xs:dayTimeDuration('P1D')": '2025-03-10',
    "qty + 1 || '-' || a[1] * 3": '4-0.3',
    'if (a instance of element()+) then a[1] * 3 else 0': '0.3',
  };
  expect(await results('3.0', Object.keys(wanted))).toEqual(wanted);
});

test.each([
  ['id + 0', '12345678901234567891'],
  ['number(id)', '12345678901234567891'],
  ['max + 2', '9007199254740993'],
])('%s is refused, since it would lose digits', async (xpath, number) => {
  await expect(results('1.0', [xpath])).rejects.toThrow(`takes ${number} as a number`);
});
