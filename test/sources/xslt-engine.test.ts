import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { InvalidFileError, LadingError } from '../../src/core/errors.js';
import { rewriteXPath } from '../../src/sources/xslt/rewrite-xpath.js';
import { checkStylesheet, MAX_XSLT_INPUT, type TransformOptions, transform } from '../../src/sources/xslt/transform.js';

const folder = mkdtempSync(join(tmpdir(), 'lading-xslt-'));
afterAll(() => rmSync(folder, { recursive: true }));
let files = 0;

function saved(contents: string | Buffer) {
  const path = join(folder, `${files++}.xsl`);
  writeFileSync(path, contents);
  return { path, shown: 'a.xsl' };
}

/** `top` is on line 2, and `body` on line 4. */
const sheet = (body: string, top = '', version = '1.0') =>
  `<xsl:stylesheet version="${version}" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">\n${top}\n` +
  `<xsl:template match="/"><o>\n${body}</o></xsl:template></xsl:stylesheet>`;
const values = (...xpaths: string[]) => xpaths.map((xpath) => `<xsl:value-of select="${xpath}"/>`).join('|');
const run = (text: string | Buffer, xml = '<r/>', options: Partial<TransformOptions> = {}) =>
  transform(saved(text), xml, { parameters: {}, ...options });

async function failure(work: Promise<unknown>): Promise<LadingError> {
  const error = await work.catch((thrown: unknown) => thrown);
  expect(error).toBeInstanceOf(LadingError);
  return error as LadingError;
}

describe('XSLT 1.0', () => {
  test('groups by key', async () => {
    const body = `<xsl:for-each select="r/i[generate-id() = generate-id(key('k', @g)[1])]"><xsl:sort select="@g"/>
      <g name="{@g}" sum="{format-number(sum(key('k', @g)), '#,##0.00')}"/></xsl:for-each>`;
    const xml = '<r><i g="W&amp;E">0.1</i><i g="N">1234.5</i><i g="W&amp;E">0.2</i></r>';
    expect(await run(sheet(body, '<xsl:key name="k" match="i" use="@g"/>'), xml)).toBe(
      '<o><g name="N" sum="1,234.50"/><g name="W&amp;E" sum="0.30"/></o>',
    );
  });

  test.each([
    ["i[generate-id(.)=generate-id(key('k', ')'))]", "i[ boolean(. is (key('k', ')'))[1])]"],
    ['or and generate-id(x[1]) = generate-id() or *', 'or and boolean(. is (x[1])[1]) or *'],
    ['generate-id(a) = generate-id(b)', undefined],
    ['a/generate-id() = generate-id(b)', undefined],
    ["'round(a) != 1' ", undefined],
    ['my:round(a) | round[1] | $floor', undefined],
    ['round(a', undefined],
  ])('is put in other words only where they mean the same: %s', (xpath, better) => {
    expect(rewriteXPath(xpath)).toBe(better ?? xpath);
  });

  test('reads nodes as numbers, and compares, as the standard says', async () => {
    const cases = Object.entries({
      "format-number(d, '0.00')": '2.68',
      "format-number($tree, '0.0')": '2.7',
      "format-number(e, '0')": 'NaN',
      'round(d) + floor(@q) + ceiling(a)': '16',
      "substring(concat(s, ','), n, round(n))": 'bc',
      'e != 0': 'true',
      'number(s)!=number(s)': 'true',
      'number(d) != number(d)': 'false',
      'none != 0': 'false',
      "e != ''": 'false',
      's != s': 'false',
      'a != 10': 'true',
      'n != 2.0': 'false',
      "n != '2.0'": 'true',
      'number(e) != false()': 'false',
      'none != true()': 'true',
      'n != 2 or or != 1 and * != 3 * n': 'true',
      'or or n != 2': 'true',
      'a[position() != 1]': '5',
      'count(*[. != current()/n][. != 5])': '5',
      '(n != 2) != (e != 2)': 'true',
    });
    const body = `<xsl:for-each select="r"><xsl:variable name="tree">${values('d')}</xsl:variable>
      <v a="{{round(d)}} {round(d)}"><xsl:number value="n" format="01"/></v>${values(...cases.map(([xpath]) => xpath))}</xsl:for-each>`;
    const xml = '<r q="3.5"><a>10</a><a>5</a><e/><d>2.675</d><n>2</n><s>abcdef</s><or>x</or></r>';
    expect(await run(sheet(body), xml)).toBe(
      `<o><v a="{round(d)} 3">02</v>${cases.map(([, value]) => value).join('|')}</o>`,
    );
  });

  test('matches patterns and makes keys by the same rules', async () => {
    const cases = Object.entries({
      '. != 0': '-+++',
      'not(. > 0)': '++-+',
      ". > '10'": '----',
      "contains(p:k, 'a')": '---+',
      'position() > 1 and not(. = 3)': '-+-+',
      'last() - 1': '--+-',
      'not(position() = 2)': '+-++',
      'p:k[2]': '---+',
      'p:k[last()] = current()/@z': '---+',
    });
    const top = cases.map(
      ([predicate], i) =>
        `<xsl:template mode="m${i}" match="i">-</xsl:template>` +
        `<xsl:template mode="m${i}" xmlns:p="urn:p" match="r/i[${predicate}]">+</xsl:template>`,
    );
    const body = cases.map((_, i) => `<xsl:apply-templates select="r/i" mode="m${i}"/>`).join('|');
    const xml = '<r xmlns:p="urn:p"><i>0</i><i/><i>3</i><i z="b"><p:k>a</p:k><p:k>b</p:k></i></r>';
    const key = '<xsl:key name="k" match="i[not(. > 0)]" use="concat(*, . + 1)"/>';
    const result = await run(sheet(body + values("count(key('k', 'aNaN'))"), top.join('') + key), xml);
    expect(result).toBe(`<o>${cases.map(([, marks]) => marks).join('|')}1</o>`);
  });

  test('finds the same first rows by nodes as by ids', async () => {
    const top = `<xsl:key name="k" match="i" use="@g"/>\r\n<xsl:template match="i"/>
      <xsl:template match='i[. &lt; 9 and generate-id() =\r\n generate-id(key("k", @g))]'>${values('.')}</xsl:template>`;
    const byIds = `<xsl:for-each select="r/i[string(generate-id()) = generate-id(key('k', @g))]">${values('.')}</xsl:for-each>`;
    const xml = '<r><i g="b">1</i><i>2</i><i g="a">3</i><i g="b">4</i><i g="">5</i></r>';
    expect(await run(sheet(`<xsl:apply-templates select="r/i"/>|${byIds}`, top), xml)).toBe('<o>135|135</o>');
  });

  test('writes numbers with no exponent, and copies digits as they are', async () => {
    const body = values(
      'sum(r/m)',
      "concat('#', r/m * -12.5)",
      '15 div r/m div 100',
      'r/m * r/m * r/m * r/m * 1.5',
      'r/id',
      'sum(r/c)',
      'r/m * -0',
      'r/x + 1',
    );
    const xml = '<r><m>1000000</m><id>012345678901234567890</id><c>0.1</c><c>0.2</c></r>';
    expect(await run(sheet(body), xml)).toBe(
      '<o>1000000|#-12500000|0.00000015|1500000000000000000000000|012345678901234567890|0.3|0|NaN</o>',
    );
  });

  test("has node-set() and document('')", async () => {
    const top = '<xsl:output encoding="iso-8859-1"/><t:map xmlns:t="urn:t"><e k="a" v="{round(1)}">Zoë</e></t:map>';
    const body = `<xsl:variable name="v"><i>1</i><i>2</i></xsl:variable>
      <xsl:value-of xmlns:e="http://exslt.org/common" select="e:node-set($v)/i[2]"/>
      <xsl:value-of xmlns:m="urn:schemas-microsoft-com:xslt" select="m:node-set($v)/i[1]"/>
      ${values("document('')/*/*/e[@k = 'a']", "document('')//@v")}`;
    expect(await run(sheet(body, top))).toBe('<o>21Zoë|{round(1)}</o>');
  });

  test('recurses once for each of 5,000 rows', async () => {
    const top = '<xsl:template match="i"><xsl:apply-templates select="following-sibling::i[1]"/>.</xsl:template>';
    const result = await run(sheet('<xsl:apply-templates select="r/i[1]"/>', top), `<r>${'<i/>'.repeat(5000)}</r>`);
    expect(result).toBe(`<o>${'.'.repeat(5000)}</o>`);
  });
});

test('XSLT 3.0 counts positions in a pattern', async () => {
  const top = '<xsl:template match="i[not(position() = 1)]">+</xsl:template>';
  expect(await run(sheet('<xsl:apply-templates/>', top, '3.0'), '<r><i>a</i><i>b</i></r>')).toBe('<o>a+</o>');
});

test('XSLT 3.0 groups, sums decimals exactly, and takes parameters as text', async () => {
  const top = '<xsl:param name="p"/><xsl:param name="n"/><xsl:param name="q" select="7"/>';
  const body = `<xsl:for-each-group select="r/i" group-by="@g" xmlns:xs="http://www.w3.org/2001/XMLSchema">
    ${values('sum(current-group()/xs:decimal(.))', '$p', '$n + 1', '$q')}</xsl:for-each-group>`;
  const parameters = { p: `007 '"<\\`, n: '2', 'no name': 'x', unused: 'y' };
  expect(await run(sheet(body, top, '3.0'), '<r><i g="a">0.1</i><i g="a">0.2</i></r>', { parameters })).toBe(
    `<o>0.3|007 '"&lt;\\|3|7</o>`,
  );
});

test.each([
  ['html', (text: string) => Buffer.from(`\ufeff<?xml version="1.0" encoding="UTF-16"?>${text}`, 'utf16le')],
  [
    'text',
    (text: string) =>
      Buffer.from(`<?xml version="1.0" encoding="windows-1252"?>${text.replace('€', '\x80')}`, 'latin1'),
  ],
])('gives plain XML from any encoding, though xsl:output says %s', async (method, encode) => {
  const top = `<xsl:output method="${method}" version="4.0" encoding="us-ascii" indent="yes" standalone="yes" doctype-system="a.dtd"/>`;
  const body = '<br/><xsl:text disable-output-escaping="yes">&lt;b>€&lt;/b></xsl:text><xsl:copy-of select="r/*"/>';
  const xml = '<?xml version="1.0" encoding="UTF-16"?><r><v a="1&#10;2"> é😀&#13;\n<![CDATA[<]]></v><w> </w></r>';
  expect(await run(encode(sheet(body, top)), xml)).toBe(
    '<o><br/><b>€</b><v a="1&#10;2"> é😀&#13;\n&lt;</v><w> </w></o>',
  );
});

describe('a stylesheet with a mistake', () => {
  test.each([
    [sheet(values('round(\n1)', 'a != 1 +')), 5, '{a != 1 +}: Unexpected token'],
    [sheet('<xsl:call-template name="lost"/>'), 4, 'template lost does not exist'],
    [sheet('<a>'), 4, 'not well-formed'],
    ['<a/>', 1, 'not a stylesheet'],
    [`<!DOCTYPE x [<!ENTITY e SYSTEM "private.txt">]>${sheet('&e;')}`, 1, 'cannot declare entities'],
  ])('is named with its line (%#)', async (text, line, words) => {
    const error = await failure(checkStylesheet(saved(text)));
    expect(error.status).toBe('error');
    expect(error.issues).toEqual([
      { code: 'invalid_setting', file: 'a.xsl', line, message: expect.stringContaining(words) },
    ]);
  });

  test('is not an error of the data, also when the mistake appears only as it runs', async () => {
    const error = await failure(run(sheet(values('nope()'))));
    expect([error.status, error.issues[0]?.file]).toEqual(['error', 'a.xsl']);
    expect(error.message).toContain('Unknown function nope');
  });

  test('may be missing or unreadable', async () => {
    await expect(checkStylesheet({ path: join(folder, 'none'), shown: 'a.xsl' })).rejects.toThrow(
      'no stylesheet a.xsl',
    );
    await expect(run(Buffer.from(sheet('é'), 'latin1'))).rejects.toThrow('cannot be read as utf-8');
  });
});

test('checking runs nothing, and takes no name or string for a call', async () => {
  const body = `<xsl:message terminate="yes">no</xsl:message><a b="transform(1)"/>${values('collection', "'transform('")}`;
  await expect(checkStylesheet(saved(sheet(body)))).resolves.toBeUndefined();
});

test.each([
  ['<xsl:message terminate="yes">No <xsl:value-of select="r"/></xsl:message>', /^a.xsl, .* refused the file: No ten$/],
  [values('sum(r)'), /^a.xsl, .* failed on this file: .*"ten"/],
])('the file is invalid when it causes a failure in %s', async (body, words) => {
  const error = await failure(run(sheet(body), '<r>ten</r>'));
  expect(error).toBeInstanceOf(InvalidFileError);
  expect(error.issues).toEqual([{ code: 'stylesheet_failed', message: expect.stringMatching(words) }]);
});

describe('a stylesheet reaches nothing', () => {
  const secret = `file://${saved('<a>private</a>').path}`;
  const lookup = (name: string, arity: number) =>
    `function-lookup(QName('http://www.w3.org/2005/xpath-functions', '${name}'), ${arity})`;

  test.each([
    `<xsl:include href="${secret}"/>`,
    `<xsl:import href="${secret}"/>`,
    `<xsl:source-document href="${secret}"/>`,
    '<xsl:result-document href="out.xml"/>',
    '<xsl:evaluate xpath="."/>',
    '<a xmlns:js="http://saxonica.com/ns/globalJS"/>',
    '<m:script xmlns:m="urn:schemas-microsoft-com:xslt"/>',
    '<a b="{environment-variable(\'HOME\')}"/>',
    values('collection()'),
    values('transform(map{})'),
  ])('and is told so before it runs (%#)', async (body) => {
    const error = await failure(checkStylesheet(saved(sheet(body))));
    expect(error.issues).toEqual([
      { code: 'unsupported', file: 'a.xsl', line: 4, message: expect.stringContaining('not available') },
    ]);
  });

  test.each([
    values(`document('${secret}')`),
    values(`json-doc('${secret}')`),
    `<xsl:try>${values(`unparsed-text('${secret}')`)}<xsl:catch/></xsl:try>`,
    values(`${lookup('transform', 1)}(map{'stylesheet-location': '${secret}', 'source-node': .})?output`),
  ])('on disk (%#)', async (body) => {
    expect((await failure(run(sheet(body, '', '3.0')))).message).toContain('can open no file or URL');
  });

  test('on the network', async () => {
    let requests = 0;
    const server = createServer((_, response) => response.end(`<a>${++requests}</a>`)).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
    const error = await failure(run(sheet(values(`doc('${url}')`)))).finally(() => server.close());
    expect([error.message, requests]).toEqual([expect.stringContaining('can open no file or URL'), 0]);
  });

  test('in the environment or in JavaScript, however it spells the call', async () => {
    const body = values(
      `count(${lookup('available-environment-variables', 0)}())`,
      `${lookup('environment-variable', 1)}('PATH')`,
    );
    expect(await run(sheet(body, '', '3.0'))).toBe('<o>0|</o>');
    for (const call of [
      'Q{http://saxonica.com/ns/globalJS}process.cwd()',
      "Q{http://saxonica.com/ns/interactiveXSLT}eval('1')",
    ])
      expect((await failure(run(sheet(values(call), '', '3.0')))).message).toContain('can run no script');
  });
});

describe('limits', () => {
  const endless = sheet(values('count((1 to 100000)[some $i in 1 to 100000 satisfies $i + . = 0])'), '', '3.0');

  test('of recursion', async () => {
    const call = '<xsl:call-template name="t"/>';
    await expect(run(sheet(call, `<xsl:template name="t">${call}.</xsl:template>`))).rejects.toThrow('too deeply');
  });

  test('of time', async () => {
    await expect(run(endless, '<r/>', { limits: { seconds: 1 } })).rejects.toThrow('did not finish in 1 second');
  });

  test('of memory', async () => {
    const work = run(sheet(''), `<r>${'<i>1</i>'.repeat(500_000)}</r>`, { limits: { megabytes: 64 } });
    await expect(work).rejects.toThrow('more than 64 MB');
  });

  test('of size', async () => {
    await expect(run(sheet(''), ' '.repeat(MAX_XSLT_INPUT + 1))).rejects.toThrow('Split the file');
  });

  test('of patience', async () => {
    await expect(run(endless, '<r/>', { signal: AbortSignal.timeout(500) })).rejects.toMatchObject({
      name: 'TimeoutError',
    });
  });
});
