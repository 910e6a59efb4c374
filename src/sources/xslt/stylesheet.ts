import { SaxesParser, type SaxesTagNS } from 'saxes';
import { type Issue, LadingError } from '../../core/errors.js';
import type { NamedFile } from '../source.js';
import { readMarkup } from '../xml/markup.js';
import { EXPRESSIONS, rewriteTag, XSL } from './rewrite-tag.js';

const MICROSOFT = 'urn:schemas-microsoft-com:xslt';
const SCRIPTING = ['http://saxonica.com/ns/globalJS', 'http://saxonica.com/ns/interactiveXSLT'];
const MICROSOFT_PREFIX = new RegExp(`(xmlns:[\\w.-]+\\s*=\\s*["'])${MICROSOFT}(?=["'])`, 'g');

export const NO_FILE_ACCESS = 'a stylesheet can open no file or URL';
export const LOOKUP_ADVICE =
  "Keep lookup tables in the stylesheet and read them with document(''), or pass a parameter";
const ONE_FILE = `${NO_FILE_ACCESS}. Copy the other stylesheet's templates into this one`;
export const NO_SCRIPTS = 'a stylesheet can run no script. Use XPath functions, or a formula in the template';
const FORBIDDEN_ELEMENTS = new Map([
  ['include', ONE_FILE],
  ['import', ONE_FILE],
  ['use-package', ONE_FILE],
  ['import-schema', `${NO_FILE_ACCESS}. To validate the file, name the schema as source.xsd`],
  ['source-document', `${NO_FILE_ACCESS}. ${LOOKUP_ADVICE}`],
  ['result-document', `${NO_FILE_ACCESS}. Write everything to the main result`],
  ['evaluate', 'a stylesheet cannot run text as code. Write the expression out'],
]);
const FORBIDDEN_CALL =
  /(?<![\w.:$@-])(?:fn:)?((?:available-)?environment-variables?|(?:uri-)?collection|transform|load-xquery-module)\s*[(#]/;

export interface Stylesheet {
  /** As the user wrote it. */
  text: string;
  /** The text that Saxon runs, with the same line numbers. */
  rewritten: string;
  /** Whether it declares XSLT 1.0, which writes numbers in its own way. */
  isVersion1: boolean;
}

/**
 * Reads and rewrites a stylesheet, and reports each forbidden feature with its line. This check only gives early,
 * clear messages: the sandbox is what enforces the limits (see saxon.ts).
 */
export async function readStylesheet(file: NamedFile): Promise<Stylesheet> {
  const text = await readMarkup(file, 'stylesheet');
  const parser = new SaxesParser({ xmlns: true });
  const issues: Issue[] = [];
  let rewritten = '';
  let done = 0;
  let line = 1;
  // The version in force in each open element.
  const versions: string[] = [];
  let isVersion1 = false;
  const errorHere = (message: string) =>
    new LadingError('invalid_setting', message, { file: file.shown, line: parser.line });

  parser.on('error', (error) => {
    throw errorHere(`The stylesheet is not well-formed XML: ${error.message.replace(/^\d+:\d+: /, '')}`);
  });
  parser.on('doctype', (doctype) => {
    if (doctype.includes('<!ENTITY'))
      throw errorHere(
        'A stylesheet cannot declare entities. Write the characters themselves, or references such as &#160;',
      );
  });
  parser.on('opentagstart', () => {
    // The parser has read one character past the name, which may have been a line end.
    line = parser.column === 0 ? parser.line - 1 : parser.line;
  });
  parser.on('opentag', (tag) => {
    const version = versionOf(tag) ?? versions.at(-1);
    if (version === undefined)
      throw errorHere(`This is not a stylesheet. Start it with <xsl:stylesheet version="1.0" xmlns:xsl="${XSL}">`);
    if (versions.push(version) === 1) isVersion1 = Number(version) < 2;
    for (const message of forbiddenFeatures(tag)) issues.push({ code: 'unsupported', file: file.shown, line, message });
    const start = text.lastIndexOf('<', parser.position - 1);
    rewritten +=
      text.slice(done, start) + rewriteTag(text.slice(start, parser.position), tag, start, Number(version) < 2);
    done = parser.position;
  });
  parser.on('closetag', () => versions.pop());
  parser.write(text).close();
  if (issues.length > 0) throw new LadingError(issues);
  rewritten += text.slice(done);
  // Saxon has EXSLT's node-set(), and Microsoft's does the same.
  return { text, rewritten: rewritten.replace(MICROSOFT_PREFIX, '$1http://exslt.org/common'), isVersion1 };
}

function versionOf(tag: SaxesTagNS): string | undefined {
  const uri = tag.uri === XSL ? '' : XSL;
  return Object.values(tag.attributes).find((each) => each.local === 'version' && each.uri === uri)?.value;
}

function forbiddenFeatures(tag: SaxesTagNS): string[] {
  const found = Object.values(tag.ns)
    .filter((uri) => SCRIPTING.includes(uri))
    .map((uri) => `The extensions of ${uri} are not available: ${NO_SCRIPTS}`);
  if (tag.uri === MICROSOFT && tag.local === 'script') found.push(`${tag.name} is not available: ${NO_SCRIPTS}`);
  if (tag.uri === XSL && FORBIDDEN_ELEMENTS.has(tag.local))
    found.push(`${tag.name} is not available: ${FORBIDDEN_ELEMENTS.get(tag.local)}`);
  for (const { name, value } of Object.values(tag.attributes)) {
    const code = tag.uri === XSL && EXPRESSIONS.includes(name) ? value : (value.match(/\{[^{}]*\}/g) ?? []).join(' ');
    const called = FORBIDDEN_CALL.exec(code.replace(/"[^"]*"|'[^']*'/g, ''))?.[1];
    if (called)
      found.push(`${called}() is not available: ${NO_FILE_ACCESS}, and sees no environment. ${LOOKUP_ADVICE}`);
  }
  return found;
}
