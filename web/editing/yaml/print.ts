// How a value that a form sets is written.
import { isSettings, type Path } from './values.js';

const entriesOf = (value: object) => Object.entries(value).filter(([, each]) => each !== undefined);
const isPlain = (value: unknown) => typeof value !== 'object' || value === null;

const BARE = /^(?!(?:null|true|false)$)[\p{L}_](?:[\p{L}\p{N}_ ./()-]*[\p{L}\p{N}_.)])?$/iu;
/** These could end a line, or hide in one. */
const UNSEEN = /[\p{Cc}\u2028-\u202e\u2066-\u2069\ufeff\ufffe\uffff]/gu;

function scalar(value: unknown): string {
  if (typeof value === 'string' && BARE.test(value)) return value;
  return JSON.stringify(value).replace(UNSEEN, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function inline(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inline).join(', ')}]`;
  if (!isSettings(value)) return scalar(value);
  return `{${entriesOf(value)
    .map(([name, each]) => `${scalar(name)}: ${inline(each)}`)
    .join(', ')}}`;
}

/** What follows the colon, and the lines below it. `path` is the value's own. */
export function block(value: unknown, path: Path): [head: string, lines: string[]] {
  if (typeof value === 'string' && /^\S.*(?:\n.*)*\n.*\S\n?$/.test(value) && !/[^\P{Cc}\n]|\n +$/mu.test(value))
    return value.endsWith('\n') ? ['|', value.slice(0, -1).split('\n')] : ['|-', value.split('\n')];
  if (Array.isArray(value) && !value.every(isPlain)) return ['', value.flatMap((each, i) => item(each, [...path, i]))];
  if (!isSettings(value) || entriesOf(value).length === 0 || path.at(-2) === 'fields') return [inline(value), []];
  return ['', entriesOf(value).flatMap(([name, each]) => setting(each, [...path, name]))];
}

export const indented = (lines: string[], depth: number) => lines.map((line) => line && ' '.repeat(depth) + line);

export function setting(value: unknown, path: Path): string[] {
  const [head, lines] = block(value, path);
  return [`${scalar(String(path.at(-1)))}: ${head}`.trimEnd(), ...indented(lines, 2)];
}

export function item(value: unknown, path: Path): string[] {
  const [head, lines] = block(value, path);
  const [first, ...rest] = head ? [head, ...lines] : lines;
  return [`- ${first}`, ...indented(rest, 2)];
}
