// The edits that a form makes. Each is read back, and refused unless it says just what was meant.
import { isMap, isSeq } from 'yaml';
import { endOf, indexIn, itemSpan, nodeAt, startOf } from './places.js';
import { inline } from './print.js';
import { add, put, spliced } from './splice.js';
import { isSame, listOf, type Path, readYaml, valueAt, withValue } from './values.js';

export type Edit = (text: string) => string;

const UNSAFE =
  'A form cannot make this change safely, as when the setting is shared through an anchor (& and *). Make it in the YAML view';

export function checked(meant: (whole: unknown) => unknown, edit: (text: string, whole: unknown) => string): Edit {
  return (text) => {
    const { value, syntaxError } = readYaml(text);
    const edited = syntaxError ? text : edit(text, value);
    const found = readYaml(edited);
    if (found.syntaxError || !isSame(found.value ?? {}, meant(value) ?? {})) throw new Error(UNSAFE);
    return edited;
  };
}

/** `undefined` takes out the setting, or the list's item. What is missing above it is made. */
export const setAt = (path: Path, value: unknown): Edit =>
  checked(
    (whole) => (isSame(valueAt(whole, path), value) ? whole : withValue(whole, path, value)),
    (text) => put(text, path, value),
  );

export const insertAt = (path: Path, index: number, value: unknown): Edit =>
  checked(
    (whole) => withValue(whole, path, listOf(valueAt(whole, path)).toSpliced(index, 0, value)),
    (text) => {
      const list = nodeAt(text, path);
      return isSeq(list) && list.items.length > 0 ? add(text, list, [...path, index], value) : put(text, path, [value]);
    },
  );

const moved = <Item>(items: Item[], from: number, to: number) =>
  items.toSpliced(from, 1).toSpliced(to, 0, ...items.slice(from, from + 1));

/** Moves an item within its list, with its comments. */
export const moveIn = (path: Path, from: number, to: number): Edit =>
  checked(
    (whole) => withValue(whole, path, moved(listOf(valueAt(whole, path)), from, to)),
    (text) => {
      const list = nodeAt(text, path);
      if (!isSeq(list)) return text;
      const spans = list.items.map((each, i): [number, number] =>
        list.flow ? [startOf(each), endOf(text, each)] : itemSpan(text, list, i),
      );
      const pieces = moved(spans, from, to).map((span) => text.slice(...span));
      return spans.reduceRight((sum, span, i) => spliced(sum, ...span, pieces[i]), text);
    },
  );

export const renameAt = (path: Path, name: string): Edit =>
  checked(
    (whole) => withValue(withValue(whole, path, undefined), [...path.slice(0, -1), name], valueAt(whole, path)),
    (text) => {
      const map = nodeAt(text, path.slice(0, -1));
      const key = isMap(map) && map.items[indexIn(map, path.at(-1))]?.key;
      return key ? spliced(text, startOf(key), endOf(text, key), inline(name)) : text;
    },
  );
