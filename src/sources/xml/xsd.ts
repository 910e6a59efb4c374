import { realpath } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { unescape as unescapeUrl } from 'node:querystring';
import { StringDecoder } from 'node:string_decoder';
import { Worker } from 'node:worker_threads';
import { SaxesParser } from 'saxes';
import { InvalidFileError, type Issue, LadingError, messageOf } from '../../core/errors.js';
import { figure } from '../../core/wording.js';
import type { NamedFile } from '../source.js';
import { readMarkup, withoutEncoding } from './markup.js';

/** In bytes of UTF-8. xmllint builds no tree, but its files live in memory. */
const MAX_XSD_INPUT = 500_000_000;

const MAX_ISSUES = 100;
const XS = 'http://www.w3.org/2001/XMLSchema';
const DOCUMENT = 'document.xml';
const SCHEMA_FAILED = 5;
const INVALID = /^document\.xml:(\d+): .*?validity error : (?!.*Warning: No precomputed value)(.*)/s;
const SCHEMA_ERROR = /^schema(\d+)\.xsd:(\d+): .*?error : (.*)/s;

// The package's validateXML() cannot be cancelled, and collects all errors before it reports one, so its xmllint is
// started directly. It sees only the files that it is given, and has no network.
const THREAD = `
  const { parentPort, workerData: { xmllint, inputFiles, args } } = require('node:worker_threads');
  const send = (message) => parentPort.postMessage(message);
  require(xmllint)({ inputFiles, arguments: args, print() {}, printErr: send, onExit: send });`;

interface Schema extends NamedFile {
  text: string;
}

/** Validates a document against an XSD 1.0 schema. `name` is the document's name in messages. */
export async function validate(
  name: string,
  xml: AsyncIterable<string>,
  xsd: NamedFile,
  signal?: AbortSignal,
): Promise<void> {
  const schemas = await loadSchemas(xsd);
  const document = await bytesOf(name, xml, signal);
  const issues: Issue[] = [];
  const outputLines: string[] = [];
  const exit = await xmllint(document, schemas, signal, (outputLine) => {
    const [, line, cause] = INVALID.exec(outputLine) ?? [];
    if (cause)
      issues.push({
        code: 'schema_violation',
        message: `Line ${line} of ${name} does not fit ${xsd.shown}: ${simplifyMessage(cause)}`,
      });
    else if (outputLines.length < 1000) outputLines.push(outputLine);
    return issues.length < MAX_ISSUES;
  });
  if (exit === 0 && issues.length === 0) return;
  if (exit === SCHEMA_FAILED) throw new LadingError(schemaIssues(outputLines, schemas, xsd));
  if (outputLines.some((outputLine) => outputLine.endsWith('failed to parse')))
    issues.push(syntaxIssue(name, document));
  if (issues.length > 0) throw new InvalidFileError(issues);
  throw new LadingError(
    'file_unreadable',
    `${name} could not be validated by ${xsd.shown}: ${outputLines[0] ?? `xmllint ended with ${exit}`}`,
  );
}

/** Loads the schema and all that it includes. Each schemaLocation is rewritten to the file name that xmllint is given. */
async function loadSchemas(xsd: NamedFile): Promise<Schema[]> {
  const real = (path: string) => realpath(path).catch(() => path);
  const folder = await real(resolve(dirname(xsd.path)));
  const schemas: Schema[] = [{ ...xsd, path: await real(resolve(xsd.path)), text: '' }];
  for (const schema of schemas) {
    const text = await readMarkup(schema, 'schema');
    let done = 0;
    for (const { location, line, end } of referencesIn(text)) {
      const path = await real(resolve(dirname(schema.path), unescapeUrl(location).replaceAll('\\', '/')));
      const within = relative(folder, path);
      if (/^(?:[a-z][\w+.-]*:|[/\\])/i.test(location) || within.split(sep)[0] === '..' || isAbsolute(within)) {
        const message =
          `A schema can bring in only files in or under the folder of ${xsd.shown}, and no URL. ` +
          'Put a copy there, and give its relative path as the schemaLocation';
        throw new LadingError('invalid_setting', message, { file: schema.shown, line });
      }
      if (!schemas.some((each) => each.path === path))
        schemas.push({ path, shown: join(dirname(xsd.shown), within), text: '' });
      const start = text.lastIndexOf('<', end - 1);
      const known = `$1"schema${schemas.findIndex((each) => each.path === path)}.xsd"`;
      schema.text += text.slice(done, start);
      schema.text += text.slice(start, end).replace(/(\sschemaLocation\s*=\s*)(?:"[^"]*"|'[^']*')/, known);
      done = end;
    }
    schema.text += text.slice(done);
  }
  return schemas;
}

function referencesIn(schema: string): { location: string; line: number; end: number }[] {
  const found: ReturnType<typeof referencesIn> = [];
  const parser = new SaxesParser({ xmlns: true });
  // Leave syntax errors to xmllint, which also reads the entities that some schemas declare.
  parser.on('error', () => {});
  parser.on('opentag', ({ uri, local, attributes }) => {
    const location = attributes.schemaLocation?.value.trim();
    if (uri === XS && ['include', 'import', 'redefine'].includes(local) && location)
      found.push({ location, line: parser.line, end: parser.position });
  });
  parser.write(schema).close();
  return found;
}

/** The bytes are shared with the thread, which saves a copy. */
async function bytesOf(name: string, xml: AsyncIterable<string>, signal?: AbortSignal): Promise<Uint8Array> {
  const chunks: Buffer[] = [];
  let size = 0;
  let buffered = '';
  const keep = (text: string) => {
    const chunk = Buffer.from(size === 0 ? withoutEncoding(text) : text);
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_XSD_INPUT) {
      throw new InvalidFileError(
        'limit_exceeded',
        `${name} is over ${figure(MAX_XSD_INPUT / 1e6)} MB, the most that a schema can check. Split the file, or leave out source.xsd`,
      );
    }
  };
  for await (const chunk of xml) {
    signal?.throwIfAborted();
    buffered += chunk;
    // Neither the declaration nor a surrogate pair may be cut in two.
    if (buffered.length < 4096 || /[\ud800-\udbff]/.test(buffered.slice(-1))) continue;
    keep(buffered);
    buffered = '';
  }
  keep(buffered);
  const bytes = new Uint8Array(new SharedArrayBuffer(size));
  for (const chunk of chunks.reverse()) {
    size -= chunk.length;
    bytes.set(chunk, size);
  }
  return bytes;
}

/** Returns xmllint's exit code, or undefined if `onOutput` stopped it by returning false. */
async function xmllint(
  document: Uint8Array,
  schemas: Schema[],
  signal: AbortSignal | undefined,
  onOutput: (outputLine: string) => boolean,
): Promise<number | undefined> {
  signal?.throwIfAborted();
  const files = schemas.map(({ text }, i) => ({ fileName: `schema${i}.xsd`, contents: text }));
  const workerData = {
    xmllint: join(dirname(createRequire(import.meta.url).resolve('xmllint-wasm')), 'xmllint-node.js'),
    inputFiles: [{ fileName: DOCUMENT, contents: document }, ...files],
    args: ['--nonet', '--noout', '--stream', '--schema', 'schema0.xsd', DOCUMENT],
  };
  const worker = new Worker(THREAD, { eval: true, workerData, execArgv: [] });
  const stop = () => void worker.terminate();
  signal?.addEventListener('abort', stop);
  try {
    return await new Promise((resolve, reject) => {
      const fail = (cause: string) =>
        reject(signal?.aborted ? signal.reason : new LadingError('file_unreadable', `The XSD check failed: ${cause}`));
      worker.on('message', (message: string | number) => {
        if (typeof message === 'string' && onOutput(message)) return;
        worker.removeAllListeners('message');
        resolve(typeof message === 'number' ? message : undefined);
      });
      worker.on('error', (error) => fail(messageOf(error)));
      worker.on('exit', () => fail('xmllint ended without an answer'));
    });
  } finally {
    signal?.removeEventListener('abort', stop);
    await worker.terminate();
  }
}

function schemaIssues(outputLines: string[], schemas: Schema[], xsd: NamedFile): Issue[] {
  const shown = (index: unknown) => schemas[Number(index)]?.shown ?? xsd.shown;
  const describe = (cause: string) =>
    `The schema has a mistake: ${simplifyMessage(cause).replace(/schema(\d+)\.xsd/g, (_, index) => shown(index))}`;
  const issues = outputLines.flatMap((outputLine): Issue[] => {
    const [, index, line, cause] = SCHEMA_ERROR.exec(outputLine) ?? [];
    return cause ? [{ code: 'invalid_setting', file: shown(index), line: Number(line), message: describe(cause) }] : [];
  });
  if (issues.length > 0) return issues.slice(0, MAX_ISSUES);
  return [
    {
      code: 'invalid_setting',
      file: xsd.shown,
      message: describe(outputLines[0]?.replace(/^.*?error : /, '') ?? 'it does not compile'),
    },
  ];
}

/** In streaming mode xmllint does not report where a document is malformed, so saxes finds the place. */
function syntaxIssue(name: string, document: Uint8Array): Issue {
  const parser = new SaxesParser({ xmlns: true });
  const decoder = new StringDecoder();
  try {
    for (let at = 0; at < document.length; at += 1 << 20)
      parser.write(decoder.write(Buffer.from(document.subarray(at, at + (1 << 20)))));
    parser.close();
  } catch (error) {
    const [, line, cause] = /^(\d+):\d+: (.*)/s.exec(messageOf(error)) ?? [];
    return {
      code: 'file_malformed',
      message: `Line ${line} of ${name} is not well-formed XML: ${cause} Export the file again`,
    };
  }
  return {
    code: 'limit_exceeded',
    message: `${name} cannot be validated: it is nested too deeply, or has a value over 10 MB`,
  };
}

/** Takes out the namespaces and the jargon, and cuts long values short. */
function simplifyMessage(cause: string): string {
  const text = cause
    .replace(/(?<=['( ])\{[^{}' ]+\}(?=[\p{L}_])/gu, (uri) => (/not expected|No matching/.test(cause) ? uri : ''))
    .replace(/\[facet '\w+'\] /, '')
    .replace(/(?:local )?atomic type/, 'type')
    .replace('No matching global declaration available for the validation root', 'The schema has no such root element');
  return text.length > 500 ? `${text.slice(0, 200)}...${text.slice(-297)}` : text;
}
