// What a pipeline is started with: JSON whose numbers keep their digits.

import { InvalidFileError, LadingError } from '../../core/errors.js';
import { looseName } from '../../core/names.js';
import { ARRAY, JsonScanner, OBJECT } from '../../sources/json/scanner.js';
import { type Cell, TypedValue } from '../../values/typed.js';

export type Data = Cell | Data[] | Map<string, Data>;

function read(scanner: JsonScanner, depth: number): Data {
  const opener = scanner.peek();
  if (opener !== OBJECT && opener !== ARRAY) return scanner.scalar();
  const entries: [string, Data][] = [];
  for (let more = scanner.enter(depth); more; more = scanner.next(opener))
    entries.push([opener === OBJECT ? scanner.key() : '', read(scanner, depth + 1)]);
  return opener === OBJECT ? new Map(entries) : entries.map(([, value]) => value);
}

export function parseData(json: string, name: string): Data {
  const scanner = new JsonScanner(name);
  scanner.add(json);
  scanner.isLast = true;
  try {
    const data = read(scanner, 1);
    if (!Number.isNaN(scanner.peek())) throw scanner.syntaxError('the end');
    return data;
  } catch (error) {
    throw error instanceof InvalidFileError ? new LadingError(error.issues) : error;
  }
}

export function jsonOf(data: Data): string {
  if (data instanceof Map)
    return `{${[...data].map(([key, value]) => `${JSON.stringify(key)}:${jsonOf(value)}`).join()}}`;
  if (Array.isArray(data)) return `[${data.map(jsonOf).join()}]`;
  if (!(data instanceof TypedValue)) return JSON.stringify(data);
  const isBare =
    data.kind === 'json' ||
    data.kind === 'boolean' ||
    (data.kind === 'number' && /^-?(?:0|[1-9]\d*)(?:[.e]|$)/i.test(data.text));
  return isBare ? data.text : JSON.stringify(data.shown);
}

export const cellOf = (data: Data): Cell =>
  data instanceof Map || Array.isArray(data) ? new TypedValue('json', jsonOf(data)) : data;

/** A JSON column's value is parsed, so that paths work inside it. */
export const opened = (data: Data): Data =>
  data instanceof TypedValue && data.kind === 'json' ? parseData(data.text, 'A JSON value') : data;

/** The value at a path such as `client.name`, or a blank. A key may have dots of its own. */
export function dataAt(whole: Data, path: string): Data {
  const data = path === '' ? whole : opened(whole);
  if (path === '' || !(data instanceof Map)) return path === '' ? data : '';
  const exact = data.get(path);
  if (exact !== undefined) return exact;
  const [first = '', ...rest] = path.split('.');
  const key = data.has(first) ? first : [...data.keys()].find((each) => looseName(each) === looseName(first));
  return key === undefined ? '' : dataAt(data.get(key) as Data, rest.join('.'));
}
