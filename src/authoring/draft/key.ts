import type { Table } from '../../targets/target.js';
import { shownText } from '../../values/typed.js';
import type { Link } from './links.js';

const MAX_SUGGESTIONS = 5;

export interface KeyChoice {
  /** Absent if a person has to choose. Empty to append. */
  key?: string[];
  /** Other keys that could serve. */
  alternatives: string[][];
}

/** Only a key that the table declares is chosen: a column that is unique in the sample may not be unique in the next file. */
export function suggestKey(table: Table, links: Link[], rows: number): KeyChoice {
  const valuesOf = new Map(links.map(({ field, column }) => [field.name, column.values]));
  const declared = [...(table.primaryKey ? [table.primaryKey] : []), ...table.uniqueKeys];
  const covered = declared.filter((names) => names.every((name) => valuesOf.has(name)));
  const hasBlanks = (names: string[]) => Number(names.some((name) => valuesOf.get(name)?.length !== rows));
  const distinct = new Map(covered.map((names) => [names.toSorted().join(), names]));
  const [key, ...alternatives] = [...distinct.values()].sort((a, b) => hasBlanks(a) - hasBlanks(b));
  if (key) return { key, alternatives };
  const isPossible = ({ field }: Link) => table.possibleKeys?.some((names) => names.join() === field.name) ?? true;
  const unique = links
    .filter(isPossible)
    .filter(({ column }) => rows > 0 && new Set(column.values.map(shownText)).size === rows);
  return { alternatives: unique.slice(0, MAX_SUGGESTIONS).map(({ field }) => [field.name]) };
}
