// Removes a setting by editing the YAML text. Printing the document again would change other values: `007` would become `7`.
import { isCollection, isMap, isNode, isScalar, parseDocument } from 'yaml';

const isComment = (line: string) => line.trimStart().startsWith('#');
const depthOf = (line: string) => line.search(/\S/);
const linesOf = (text: string) => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

/** The length of a setting's continuation lines: those indented deeper than `depth`, with the blank lines and comments between them. */
function bodyLength(after: string, depth: number): number {
  const lines = linesOf(after);
  const next = lines.findIndex((line) => line.trim() !== '' && !isComment(line) && depthOf(line) <= depth);
  const before = next < 0 ? lines : lines.slice(0, next);
  return before.slice(0, before.findLastIndex((line) => depthOf(line) > depth) + 1).join('').length;
}

/** The length of the comment directly above a setting. A comment at the top of the file is about the whole file, and is kept. */
function commentLength(before: string, depth: number): number {
  const lines = linesOf(before);
  const other = lines.findLastIndex((line) => !isComment(line) || depthOf(line) !== depth);
  return other < 0 ? 0 : lines.slice(other + 1).join('').length;
}

/** Removes the setting `name`, with its comments, from the map at `path`. */
export function removeSetting(text: string, path: (string | number)[], name: string): string {
  const map = parseDocument(text).getIn(path, true);
  if (!isMap(map)) return text;
  const { key, value } = map.items.find((pair) => isScalar(pair.key) && pair.key.value === name) ?? {};
  if (!isNode(key) || !key.range) return text;
  const [start, keyEnd] = key.range;
  const valueEnd = (isNode(value) && value.range?.[1]) || keyEnd;

  if (map.flow) {
    const comma = /^\s*,\s*/.exec(text.slice(valueEnd))?.[0];
    if (comma) return text.slice(0, start) + text.slice(valueEnd + comma.length);
    return text.slice(0, start).replace(/(?<=[^\s#]),\s*$/, '') + text.slice(valueEnd);
  }
  const lineStart = text.lastIndexOf('\n', start) + 1;
  const lead = text.slice(lineStart, start);
  const depth = lead.replace('\ufeff', '').length;
  const lineEnd = text.indexOf('\n', isCollection(value) && value.flow ? valueEnd : keyEnd) + 1 || text.length;
  const rest = text.slice(lineEnd + bodyLength(text.slice(lineEnd), depth));
  // The first setting of a list item shares its line with the dash, so the next setting moves up to that line.
  if (lead.trim() !== '') return text.slice(0, start) + rest.trimStart();
  return text.slice(0, lineStart - commentLength(text.slice(0, lineStart), depth)) + rest;
}
