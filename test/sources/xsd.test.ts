import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { InvalidFileError, LadingError } from '../../src/core/errors.js';
import { validate } from '../../src/sources/xml/xsd.js';

const root = mkdtempSync(join(tmpdir(), 'lading-xsd-'));
afterAll(() => rmSync(root, { recursive: true }));

const schema = (body: string, more = '') =>
  `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" ${more}>\n${body}</xs:schema>`;
const list = (type: string, rule = '') =>
  `<xs:element name="r"><xs:complexType><xs:sequence><xs:element name="i" type="${type}" maxOccurs="unbounded"/>` +
  `</xs:sequence></xs:complexType>${rule}</xs:element>`;
const code = (value: string) =>
  `<xs:simpleType name="code"><xs:restriction base="xs:string"><xs:enumeration value="${value}"/></xs:restriction></xs:simpleType>`;
const NUMBERS = schema(list('xs:int'));

function folderOf(files: Record<string, string | Buffer>) {
  const folder = mkdtempSync(join(root, 'case-'));
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), contents);
  }
  return { path: join(folder, 'a.xsd'), shown: 'templates/a.xsd' };
}

async function* pieces(text: string, size = 7): AsyncGenerator<string> {
  for (let at = 0; at < text.length; at += size) yield text.slice(at, at + size);
}

function outcome(xml: string, files: Record<string, string | Buffer>): Promise<LadingError | undefined> {
  return validate('in.xml', pieces(xml), folderOf(files)).catch((error) => error);
}

test('a valid document passes, whatever encoding it and its schema declare', async () => {
  const xsd = `<?xml version="1.0" encoding="windows-1252"?>${schema(list('code') + code('\x80&#x1F600;'))}`;
  const xml = `<?xml version="1.0" encoding="UTF-16" standalone="yes"?><r>${'<i>€😀</i>'.repeat(5000)}</r>`;
  expect(await outcome(xml, { 'a.xsd': Buffer.from(xsd, 'latin1') })).toBeUndefined();
});

test('each violation is reported with its line and its cause', async () => {
  const unique = '<xs:unique name="once"><xs:selector xpath="i"/><xs:field xpath="."/></xs:unique>';
  const xml = `<r>\n<i>ten</i>\n<i>1</i>\n<i>1</i>${'\n'.repeat(70_000)}<x/></r>`;
  const error = await outcome(xml, { 'a.xsd': schema(list('xs:int', unique)) });
  expect(error).toBeInstanceOf(InvalidFileError);
  expect(error?.issues).toEqual([
    {
      code: 'schema_violation',
      message:
        "Line 2 of in.xml does not fit templates/a.xsd: Element 'i': 'ten' is not a valid value of the type 'xs:int'.",
    },
    { code: 'schema_violation', message: expect.stringMatching(/^Line 4 .*Duplicate/) },
    { code: 'schema_violation', message: expect.stringMatching(/^Line 70004 .*'x'.*not expected/) },
  ]);
});

test('the first 100 violations are reported', async () => {
  const error = await outcome(`<r>${'<i>x</i>\n'.repeat(5000)}</r>`, { 'a.xsd': NUMBERS });
  expect(error?.issues).toHaveLength(100);
  expect(error?.issues[99]?.message).toMatch(/^Line 100 /);
});

test.each([
  ['<r>\n<i>1</r>', /Line 2 of in.xml is not well-formed/],
  ['<r><i>1</i>', /not well-formed/],
  ['', /not well-formed/],
  ['<r xmlns="urn:other"/>', /\{urn:other\}r.*no such root element/],
])('%j is refused', async (xml, words) => {
  const error = await outcome(xml, { 'a.xsd': NUMBERS });
  expect(error).toBeInstanceOf(InvalidFileError);
  expect(error?.message).toMatch(words);
});

test('schemas in and under the folder are brought in, circles too', async () => {
  const files = {
    'a.xsd': schema(
      `<xs:import namespace="urn:t" schemaLocation="my%20types/é.xsd"/>${list('t:code')}`,
      'xmlns:t="urn:t"',
    ),
    'my types/é.xsd': schema("<xs:include\r\n schemaLocation='../b.xsd'/>", 'targetNamespace="urn:t"'),
    'b.xsd': schema(`<xs:include schemaLocation="my types/é.xsd"/>${code('A')}`, 'targetNamespace="urn:t"'),
  };
  expect(await outcome('<r><i>A</i></r>', files)).toBeUndefined();
  expect((await outcome('<r><i>B</i></r>', files))?.message).toContain("'B' is not an element of the set {'A'}");
});

test.each(['../outside.xsd', 'link.xsd', join(root, 'outside.xsd'), `file://${root}/outside.xsd`])(
  'a schema outside the folder is not opened (%#)',
  async (location) => {
    writeFileSync(join(root, 'outside.xsd'), NUMBERS);
    const xsd = folderOf({ 'a.xsd': schema(`<xs:include schemaLocation="${location}"/>`) });
    symlinkSync(join(root, 'outside.xsd'), join(dirname(xsd.path), 'link.xsd'));
    await expect(validate('in.xml', pieces('<r><i>1</i></r>'), xsd)).rejects.toMatchObject({
      status: 'error',
      issues: [{ file: 'templates/a.xsd', line: 2, message: expect.stringContaining('only files in or under') }],
    });
  },
);

test("a document's entity cannot read a file", async () => {
  writeFileSync(join(root, 'number.txt'), '1');
  const xml = `<!DOCTYPE r [<!ENTITY e SYSTEM "file://${root}/number.txt">]><r><i>&e;</i></r>`;
  expect(await outcome(xml, { 'a.xsd': NUMBERS })).toBeInstanceOf(InvalidFileError);
});

test.each<[Record<string, string>, object, string]>([
  [{}, { file: 'templates/a.xsd' }, 'There is no schema'],
  [{ 'a.xsd': '<a/>' }, { file: 'templates/a.xsd' }, "'templates/a.xsd' is not a schema"],
  [{ 'a.xsd': schema('<a>') }, { file: 'templates/a.xsd', line: 2 }, 'mismatch'],
  [
    { 'a.xsd': schema('<xs:import namespace="u" schemaLocation="b.xsd"/>') },
    { file: 'templates/b.xsd' },
    'There is no',
  ],
  [
    { 'a.xsd': schema('<xs:include schemaLocation="b.xsd"/>'), 'b.xsd': schema(list('nope')) },
    { file: 'templates/b.xsd', line: 2 },
    "'nope' does not resolve",
  ],
])('a mistake in the schema is not an error of the document (%#)', async (files, place, words) => {
  const error = await outcome('<r/>', files);
  expect(error).toBeInstanceOf(LadingError);
  expect(error?.status).toBe('error');
  const code = words.startsWith('There is no') ? 'unreadable_setting_file' : 'invalid_setting';
  expect(error?.issues[0]).toEqual({ code, ...place, message: expect.stringContaining(words) });
});

test('it can be aborted while xmllint runs', async () => {
  const controller = new AbortController();
  async function* xml() {
    yield `<r>${'<i>1</i>'.repeat(1_000_000)}</r>`;
    setImmediate(() => controller.abort());
  }
  const work = validate('in.xml', xml(), folderOf({ 'a.xsd': NUMBERS }), controller.signal);
  await expect(work).rejects.toMatchObject({ name: 'AbortError' });
});
