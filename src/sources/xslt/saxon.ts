import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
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
 * Loads Saxon with nothing to reach. It has no setting that forbids files, so it gets stand-ins for the file system,
 * the HTTP client, the console, the process and the global object (which is where js: and ixsl: look). The process
 * around it cannot turn text into code, so there is no way back to the real ones.
 */
export function loadSandboxedSaxon(
  stylesheet: string,
  { calculate, sum }: DecimalArithmetic,
  onRefusal: () => void,
): Saxon {
  const refuse = () => {
    onRefusal();
    throw new Error('closed');
  };
  const closed = (open: Record<string | symbol, unknown>) => new Proxy(open, { get: (_, key) => open[key] ?? refuse });
  // The byte order mark keeps Saxon from guessing an encoding from the words of xsl:output.
  const readOwn = (address: unknown) =>
    String(address) === STYLESHEET_URI ? Buffer.from(`\ufeff${stylesheet}`) : refuse();
  const modules: Record<string, unknown> = {
    fs: closed({ readFileSync: readOwn, promises: closed({}) }),
    axios: closed({}),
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
  const source = readFileSync(createRequire(import.meta.url).resolve('saxon-js'), 'utf8');
  compileFunction(source, Object.keys(scope))(...Object.values(scope));
  return module.exports as Saxon;
}

/** Saxon writes a million as 1.0E6 even in a 1.0 stylesheet, where the standard allows no exponent. */
export function writeNumbersPlainly(saxon: Saxon): void {
  Object.getPrototypeOf(saxon.XS.double.fromNumber(0)).toString = function (this: { value: number }) {
    return plainText(this.value);
  };
}
