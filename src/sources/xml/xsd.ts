import { realpath } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { unescape as unescapeUrl } from 'node:querystring';
import { StringDecoder } from 'node:string_decoder';
import { Worker } from 'node:worker_threads';
import { SaxesParser } from 'saxes';
import { InvalidFileError, type Issue, LadingError, messageOf } from '../../core/errors.js';
import { figure } from '../../core/wording.js';
import { type NamedFile, readMarkup, withoutEncoding } from './markup.js';

/** In bytes of UTF-8. xmllint builds no tree, but its files live in memory. */
const MAX_XSD_INPUT = 500_000_000;

const MAX_ISSUES = 100;
const XS = 'http://www.w3.org/2001/XMLSchema';
const DOCUMENT = 'document.xml';
const SCHEMA_FAILED = 5;
const INVALID = /^document\.xml:(\d+): .*?validity error : (?!.*Warning: No precomputed value)(.*)/s;
const SCHEMA_ERROR = /^schema(\d+)\.xsd:(\d+): .*?error : (.*)/s;

// The package's own validateXML() cannot be stopped, and gathers every error of a document before it tells one.
// So its xmllint is started here. That sees only the files that it is handed, and has no network.
const THREAD = `
  const { parentPort, workerData: { xmllint, inputFiles, args } } = require('node:worker_threads');
  const tell = (message) => parentPort.postMessage(message);
  require(xmllint)({ inputFiles, arguments: args, print() {}, printErr: tell, onExit: tell });`;

interface Schema extends NamedFile {
  text: string;
}

/** Validates a document by an XSD 1.0 schema. `name` is what messages call the document. */
export async function validate(
  name: string,
  xml: AsyncIterable<string>,
  xsd: NamedFile,
  signal?: AbortSignal,
): Promise<void> {
  const schemas = await loadSchemas(xsd);
  const document = await bytesOf(name, xml, signal);
  const problems: Issue[] = [];
  const remarks: string[] = [];
  const exit = await xmllint(document, schemas, signal, (remark) => {
    const [, line, cause] = INVALID.exec(remark) ?? [];
    if (cause) problems.push({ message: `Line ${line} of ${name} does not fit ${xsd.shown}: ${readable(cause)}` });
    else if (remarks.length < 1000) remarks.push(remark);
    return problems.length < MAX_ISSUES;
  });
  if (exit === 0 && problems.length === 0) return;
  if (exit === SCHEMA_FAILED) throw new LadingError(schemaIssues(remarks, schemas, xsd));
  if (remarks.some((remark) => remark.endsWith('failed to parse'))) problems.push(syntaxIssue(name, document));
  if (problems.length > 0) throw new InvalidFileError(problems);
  throw new LadingError(
    `${name} could not be validated by ${xsd.shown}: ${remarks[0] ?? `xmllint ended with ${exit}`}`,
  );
}

/** The schema and all that it brings in. Each schemaLocation is changed to the name that xmllint will know. */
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
        throw new LadingError([{ file: schema.shown, line, message }]);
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
  // xmllint is the judge of the schema's form: it also reads the entities that some schemas declare.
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
  let held = '';
  const keep = (text: string) => {
    const chunk = Buffer.from(size === 0 ? withoutEncoding(text) : text);
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_XSD_INPUT) {
      throw new InvalidFileError(
        `${name} is over ${figure(MAX_XSD_INPUT / 1e6)} MB, the most that a schema can check. Split the file, or leave out source.xsd`,
      );
    }
  };
  for await (const piece of xml) {
    signal?.throwIfAborted();
    held += piece;
    // Neither the declaration nor a surrogate pair may be cut in two.
    if (held.length < 4096 || /[\ud800-\udbff]/.test(held.slice(-1))) continue;
    keep(held);
    held = '';
  }
  keep(held);
  const bytes = new Uint8Array(new SharedArrayBuffer(size));
  for (const chunk of chunks.reverse()) {
    size -= chunk.length;
    bytes.set(chunk, size);
  }
  return bytes;
}

/** Gives xmllint's exit code, or nothing if `hear` asked for no more of its remarks. */
async function xmllint(
  document: Uint8Array,
  schemas: Schema[],
  signal: AbortSignal | undefined,
  hear: (remark: string) => boolean,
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
        reject(signal?.aborted ? signal.reason : new LadingError(`The XSD check failed: ${cause}`));
      worker.on('message', (message: string | number) => {
        if (typeof message === 'string' && hear(message)) return;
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

function schemaIssues(remarks: string[], schemas: Schema[], xsd: NamedFile): Issue[] {
  const shown = (index: unknown) => schemas[Number(index)]?.shown ?? xsd.shown;
  const said = (cause: string) =>
    `The schema has a mistake: ${readable(cause).replace(/schema(\d+)\.xsd/g, (_, index) => shown(index))}`;
  const problems = remarks.flatMap((remark) => {
    const [, index, line, cause] = SCHEMA_ERROR.exec(remark) ?? [];
    return cause ? [{ file: shown(index), line: Number(line), message: said(cause) }] : [];
  });
  if (problems.length > 0) return problems.slice(0, MAX_ISSUES);
  return [{ file: xsd.shown, message: said(remarks[0]?.replace(/^.*?error : /, '') ?? 'it does not compile') }];
}

/** When it streams, xmllint says that a document is malformed, but not where. */
function syntaxIssue(name: string, document: Uint8Array): Issue {
  const parser = new SaxesParser({ xmlns: true });
  const decoder = new StringDecoder();
  try {
    for (let at = 0; at < document.length; at += 1 << 20)
      parser.write(decoder.write(Buffer.from(document.subarray(at, at + (1 << 20)))));
    parser.close();
  } catch (error) {
    const [, line, cause] = /^(\d+):\d+: (.*)/s.exec(messageOf(error)) ?? [];
    return { message: `Line ${line} of ${name} is not well-formed XML: ${cause} Export the file again` };
  }
  return { message: `${name} cannot be validated: it is nested too deeply, or has a value over 10 MB` };
}

/** Takes out the namespaces and the jargon, and cuts long values short. */
function readable(cause: string): string {
  const text = cause
    .replace(/(?<=['( ])\{[^{}' ]+\}(?=[\p{L}_])/gu, (uri) => (/not expected|No matching/.test(cause) ? uri : ''))
    .replace(/\[facet '\w+'\] /, '')
    .replace(/(?:local )?atomic type/, 'type')
    .replace('No matching global declaration available for the validation root', 'The schema has no such root element');
  return text.length > 500 ? `${text.slice(0, 200)}...${text.slice(-297)}` : text;
}
