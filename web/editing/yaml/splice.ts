// Changes only the characters of what is edited. Printing the document anew would respell `007` and move comments.
import { isCollection, isMap, isPair, isSeq } from 'yaml';
import {
  type Collection,
  depthAt,
  endOf,
  entryStart,
  indexIn,
  itemSpan,
  lineEnd,
  lineStart,
  nodeAt,
  startOf,
} from './places.js';
import { block, indented, inline, item, setting } from './print.js';
import { isSame, isSettings, listOf, type Path, readYaml, settingsOf, valueAt, withValue } from './values.js';

export const spliced = (text: string, from: number, to: number, put = '') => text.slice(0, from) + put + text.slice(to);

const below = (lines: string[], depth: number) => ['', ...indented(lines, depth)].join('\n');

/** Just after the colon or the dash. */
function markEnd(text: string, parent: Collection, index: number): number {
  const entry = parent.items[index];
  return isPair(entry) ? text.indexOf(':', endOf(text, entry.key)) + 1 : entryStart(text, parent, index) + 1;
}

function replace(text: string, parent: Collection, index: number, path: Path, value: unknown): string {
  const entry = parent.items[index];
  const node = isPair(entry) ? entry.value : entry;
  const end = endOf(text, entry);
  if (parent.flow && !isPair(entry)) return spliced(text, startOf(node), end, inline(value));
  const mark = markEnd(text, parent, index);
  if (parent.flow) return spliced(text, mark, end, ` ${inline(value)}`);
  const depth = depthAt(text, entryStart(text, parent, index));
  // A block of text would take in a comment that is indented below it.
  const isCommented = new RegExp(`^\\s*\\n {${depth + 1},}#`).test(text.slice(lineEnd(text, end)));
  const [head, lines] = typeof value === 'string' && isCommented ? [inline(value), []] : block(value, path);
  if (!isPair(entry) && !head) return spliced(text, mark - 1, end, below(item(value, path), depth).trimStart());
  const isOneLine = end <= lineEnd(text, mark);
  const comment = isOneLine
    ? text.slice(end, lineEnd(text, end))
    : (/^(?: +[|>][-+\d]*)?( +#.*)/.exec(text.slice(mark))?.[1] ?? '');
  const gap = (isOneLine && /^ +/.exec(text.slice(mark, end))?.[0]) || ' ';
  return spliced(text, mark, lineEnd(text, end), (head && gap + head) + comment + below(lines, depth + 2));
}

/** `path` ends with the new name, or with the position that the new item takes. */
export function add(text: string, parent: Collection, path: Path, value: unknown): string {
  const step = path.at(-1);
  const isBefore = typeof step === 'number' && step < parent.items.length;
  const last = parent.items.at(-1);
  if (parent.flow) {
    const written = isMap(parent) ? `${inline(step)}: ${inline(value)}` : inline(value);
    const at = isBefore ? startOf(parent.items[step]) : last ? endOf(text, last) : startOf(parent) + 1;
    return spliced(text, at, at, isBefore ? `${written}, ` : last ? `, ${written}` : written);
  }
  const depth = depthAt(text, entryStart(text, parent, 0));
  const written = below(isMap(parent) ? setting(value, path) : item(value, path), depth);
  if (isSeq(parent) && isBefore) {
    const [at] = itemSpan(text, parent, step);
    return spliced(text, at, at, `${written.trimStart()}\n${' '.repeat(depth)}`);
  }
  // The comments that are indented further belong to the last entry.
  const end = lineEnd(text, endOf(text, last));
  const at = end + (new RegExp(`^(?:\\s*\\n {${depth + 1},}#.*)+`).exec(text.slice(end))?.[0].length ?? 0);
  return spliced(text, at, at, written);
}

function remove(text: string, parent: Collection, index: number, path: Path): string {
  const { items } = parent;
  const [start, end] = [entryStart(text, parent, index), endOf(text, items[index])];
  if (parent.flow) {
    const comma = /^\s*,\s*/.exec(text.slice(end))?.[0];
    if (comma) return spliced(text, start, end + comma.length);
    return text.slice(0, start).replace(/,[ ]*$/, '') + text.slice(end);
  }
  const [from, to] = isSeq(parent) ? itemSpan(text, parent, index) : [start, lineEnd(text, end)];
  const empty = isMap(parent) ? '{}' : '[]';
  // The first setting of a list's item shares its line with the dash, which the next one takes over.
  if (text.slice(lineStart(text, from), from).trim())
    return items.length > 1 ? text.slice(0, from) + text.slice(to).trimStart() : spliced(text, from, to, empty);
  const rest = spliced(text, lineStart(text, from), to + 1);
  const outer = nodeAt(text, path.slice(0, -2));
  if (items.length > 1 || path.length < 2 || !isCollection(outer)) return rest;
  const mark = markEnd(text, outer, indexIn(outer, path.at(-2)));
  return spliced(rest, mark, mark, ` ${empty}`);
}

/** Keeps the items that both lists start and end with, as they are written. */
function putItems(text: string, path: Path, old: unknown[], items: unknown[]): string {
  const differs = old.findIndex((each, i) => !isSame(each, items[i]));
  const at = differs < 0 ? old.length : differs;
  if (old.length === items.length) return items.reduce<string>((sum, each, i) => put(sum, [...path, i], each), text);
  const list = nodeAt(text, path) as Collection;
  const next =
    old.length > items.length ? put(text, [...path, at], undefined) : add(text, list, [...path, at], items[at]);
  return listOf(valueAt(readYaml(next).value, path)).length === old.length ? next : put(next, path, items);
}

/** `undefined` takes the setting out. */
export function put(text: string, path: Path, value: unknown): string {
  const whole = readYaml(text).value;
  const old = valueAt(whole, path);
  if (isSame(old, value)) return text;
  const node = nodeAt(text, path);
  if (isMap(node) && node.items.length > 0 && isSettings(value))
    return Object.keys({ ...value, ...settingsOf(old) }).reduce(
      (sum, name) => put(sum, [...path, name], valueAt(value, [name])),
      text,
    );
  if (isSeq(node) && node.items.length > 0 && Array.isArray(value)) return putItems(text, path, listOf(old), value);
  if (path.length === 0)
    return `${[text.replace(/^\{\s*\}/m, '').trimEnd(), ...block(value, path)[1]].join('\n').trimStart()}\n`;
  const outer = path.slice(0, -1);
  const parent = nodeAt(text, outer);
  if (!isCollection(parent) || parent.items.length === 0)
    return put(text, outer, withValue(undefined, path.slice(-1), value));
  const index = indexIn(parent, path.at(-1));
  if (index < 0) return add(text, parent, path, value);
  return value === undefined ? remove(text, parent, index, path) : replace(text, parent, index, path, value);
}
