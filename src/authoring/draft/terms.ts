// Reduces a heading or a field's name to standard terms: `Cust No` and `customer_number` give the same ones.
import { RELATED, SYNONYMS } from './vocabulary.js';

const LONGEST_PHRASE = 4;
const entriesOf = (table: string) =>
  table
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/[:,] /));

const MEANINGS = new Map(
  entriesOf(SYNONYMS).flatMap((spellings) =>
    spellings.map((spelling) => [spelling.replaceAll(' ', ''), spellings[0]?.split(' ') ?? []] as const),
  ),
);
const RELATED_GROUPS = entriesOf(RELATED);

/** `#` and `%` are words here: `Discount %` is not `discount`. */
export function wordsOf(name: string): string[] {
  const spaced = name
    .normalize('NFKC')
    .replaceAll('#', ' number ')
    .replaceAll('%', ' percent ')
    .replace(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu, ' ');
  return spaced.toLowerCase().match(/[\p{L}\p{M}]+|\p{N}+/gu) ?? [];
}

/** Splits two known words that are written as one, such as `custno`. */
function splitCompound(word: string): string[] {
  if (MEANINGS.has(word) || word.length > 30) return [word];
  for (let split = 3; split < word.length - 1; split++) {
    const parts = [word.slice(0, split), word.slice(split)];
    if (parts.every((part) => MEANINGS.has(part))) return parts;
  }
  return [word];
}

export function termsOf(name: string): string[] {
  const written = wordsOf(name).flatMap(splitCompound);
  const of = written.indexOf('of');
  // `Date of Birth` is `birth date`, but `Number of Orders` is no order number.
  const isReversed = of === 1 && ['date', 'name', 'country', 'place', 'year', 'type'].includes(written[0] ?? '');
  const words = isReversed ? [...written.slice(2), ...written.slice(0, 1)] : written;
  const terms: string[] = [];
  for (let start = 0; start < words.length; ) {
    let length = Math.min(LONGEST_PHRASE, words.length - start);
    const phrase = () => words.slice(start, start + length).join('');
    while (length > 1 && !MEANINGS.has(phrase())) length--;
    terms.push(...(MEANINGS.get(phrase()) ?? [phrase()]));
    start += length;
  }
  return terms;
}

/** The possible singular forms of a table's name, such as `client` for `crm.clients`. */
export function subjectsOf(table: string): string[] {
  const name = wordsOf(table.slice(table.lastIndexOf('.') + 1))
    .filter((word) => word !== 'tbl')
    .join(' ');
  const forms = [name, name.replace(/s$/, ''), name.replace(/es$/, ''), name.replace(/ies$/, 'y')];
  return [...forms, name.replace(/people$/, 'person')].map((form) => termsOf(form).join(''));
}

/** The terms after a leading subject, or all of them if there is none or nothing follows it. */
export function withoutSubject(terms: string[], subjects: string[]): string[] {
  const split = terms.findIndex((_, i) => i > 0 && subjects.includes(terms.slice(0, i).join('')));
  return terms.slice(Math.max(split, 0));
}

export function areRelated(one: string, other: string): boolean {
  return RELATED_GROUPS.some((group) => group.includes(one) && group.includes(other));
}
