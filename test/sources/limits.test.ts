import { gzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { type Content, loadFrom, refused } from '../support/sources.js';
import { on, range } from '../support/trial.js';

const names = (count: number) => range(count, (i) => `c${i}`);
const long = () => 'x'.repeat(16_200_000);

const PAST: [what: string, name: string, content: () => Content, cause: RegExp][] = [
  ['columns', 'in.csv', () => `${names(2001)}\n`, /limit is 2,000/],
  [
    'keys',
    'in.jsonl',
    () =>
      names(50_000)
        .map((name) => `{"${name}":1}`)
        .join('\n'),
    /limit is 2,000/,
  ],
  [
    'elements',
    'in.xml',
    () =>
      `<r><i>${names(2001)
        .map((name) => `<${name}>1</${name}>`)
        .join('')}</i></r>`,
    /limit is 2,000/,
  ],
  ['attributes', 'in.xml', () => `<r><i ${names(100_000).join('="" ')}=""/></r>`, /limit is 2,000/],
  ['levels', 'in.json', () => `[{"id":${'['.repeat(100_000)}`, /limit of 100 levels/],
  ['levels', 'in.xml', () => '<a>'.repeat(100_000), /limit of 100 levels/],
  ['characters', 'in.json', () => `[{"id":"${long()}"}]`, /limit of 16,000,000/],
  ['characters', 'in.xml', () => `<r><i><id>${long()}</id></i></r>`, /limit of 16,000,000/],
  [
    'characters in pieces',
    'in.xml',
    () =>
      `<ImportCollection><tItem>${names(20)
        .map((name) => `<${name}>${'x'.repeat(900_000)}</${name}>`)
        .join('')}`,
    /limit of 16,000,000/,
  ],
  ['nested items', 'in.xml', () => `<ImportCollection><tItem>${'<uItem a="1"/>'.repeat(100_001)}`, /limit of 100,000/],
  [
    'entities',
    'in.xml',
    () => '<!DOCTYPE r [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><r><i id="&b;"/></r>',
    /declares entities/,
  ],
  [
    'unpacked bytes',
    'in.csv.gz',
    () => Buffer.concat(Array(300).fill(gzipSync(Buffer.alloc(2 ** 20, '\n')))),
    /300 times its size/,
  ],
];

for (const [what, name, content, cause] of PAST) {
  on('sqlite', `too many ${what} in ${name} are refused by name`, async (t) => {
    await t.sql('CREATE TABLE t (id integer PRIMARY KEY)');
    expect(await loadFrom(t, t.file(name, content()))).toMatchObject(refused(cause));
  });
}
