import { readFileSync } from 'node:fs';

import { posix } from 'node:path';
import { Stream } from 'node:stream';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { TextDecoder, TextEncoder } from 'node:util';
import { compileFunction } from 'node:vm';
import { type DecimalArithmetic, plainText } from './arithmetic.js';
import { STYLESHEET_URI } from './job.js';

/** The part of SaxonJS that is used here. It comes without types. */
export interface Saxon {
  getResource(options: { text: string; type: 'xml'; baseURI?: string }): Promise<unknown>;
  XPath: { evaluate(xpath: string, context: null, options: { params: Record<string, unknown> }): unknown };
  XS: { double: { fromNumber(value: number): { value: number } } };
}

/**
 * Loads Saxon with no access to the outside. It has no setting that forbids files, so it gets stubs for the file
 * system, the HTTP client, the console, the process and the global object (which js: and ixsl: use). The sandbox
 * process cannot evaluate strings as code, so a stylesheet cannot reach the real ones.
 */
export function loadSandboxedSaxon(
  saxonPath: string,
  stylesheet: string,
  { calculate, sum }: DecimalArithmetic,
  onRefusal: () => void,
): Saxon {
  const refuse = () => {
    onRefusal();
    throw new Error('file access is not allowed');
  };
  const denyOthers = (allowed: Record<string | symbol, unknown>) =>
    new Proxy(allowed, { get: (_, key) => allowed[key] ?? refuse });
  // The byte order mark stops Saxon from guessing an encoding from the attributes of xsl:output.
  const readStylesheet = (address: unknown) =>
    String(address) === STYLESHEET_URI ? Buffer.from(`\ufeff${stylesheet}`) : refuse();
  const modules: Record<string, unknown> = {
    fs: denyOthers({ readFileSync: readStylesheet, promises: denyOthers({}) }),
    axios: denyOthers({}),
    path: posix,
    stream: { Stream },
    url: { URL, fileURLToPath, pathToFileURL },
    util: { TextDecoder, TextEncoder },
  };
  const functions = { ladingCalculate: calculate, ladingSum: sum };
  const module = { exports: {} };
  const scope = {
    module,
    require: (name: string) => modules[name],
    global: functions,
    globalThis: functions,
    process: { env: {}, platform: 'linux', cwd: () => '/' },
    console: new Proxy({}, { get: () => () => {} }),
  };
  const source = readFileSync(saxonPath, 'utf8');
  compileFunction(source, Object.keys(scope))(...Object.values(scope));
  return module.exports as Saxon;
}

/** Saxon writes a million as 1.0E6 even in a 1.0 stylesheet, where the standard allows no exponent. */
export function writeNumbersPlainly(saxon: Saxon): void {
  Object.getPrototypeOf(saxon.XS.double.fromNumber(0)).toString = function (this: { value: number }) {
    return plainText(this.value);
  };
}
