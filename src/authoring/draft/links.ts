// Decides which column feeds which field. A wrong link puts wrong values in silently, so a doubt is never a link.

import { isChangeStamp, isCreationStamp, looseName } from '../../core/names.js';
import { labelsOf } from '../../mapping/field-names.js';
import type { Field, Table } from '../../targets/target.js';
import type { Notation } from '../../values/types.js';
import type { SampleColumn } from './sample.js';
import { areRelated, subjectsOf, termsOf, withoutSubject, wordsOf } from './terms.js';
import { typeMismatchOf } from './type-check.js';

export interface Link {
  column: SampleColumn;
  field: Field;
}

export interface Linking {
  links: Link[];
  /** Pairs that a person has to judge. */
  doubts: (Link & { reason: string })[];
}

const MAX_GUESSES = 3;

interface ParsedName<T> {
  item: T;
  text: string;
  letters: string;
  meaning: string;
  /** The terms, without the table's own name before them. */
  own: string[];
  ownMeaning: string;
}

type Pair = [column: ParsedName<SampleColumn>, field: ParsedName<Field>];

/** From the surest likeness to the least sure that still makes a link. */
const MATCH_LEVELS = ['text', 'letters', 'meaning', 'ownMeaning'] as const;

function parseName<T>(item: T, text: string, subjects: string[]): ParsedName<T> {
  const terms = termsOf(text);
  const letters = wordsOf(text).join('') || text;
  // `Company Name` is the one term `company`, which in a table of companies is their `name`.
  const isOwnName = subjects.includes(terms.join('')) && letters.endsWith('name');
  const own = isOwnName ? ['name'] : withoutSubject(terms, subjects);
  return { item, text, letters, meaning: terms.join('') || text, own, ownMeaning: own.join('') || text };
}

/** Why a field is not for a file to fill, if it is not. */
export function whyReserved(field: Field, table: string): string | undefined {
  if (field.readOnly) return field.typeName ? 'it is read-only' : 'the database computes it';
  if (field.generatedId) return `the ${field.typeName ? 'service' : 'database'} makes up these ids`;
  const own = withoutSubject(termsOf(field.name), subjectsOf(table)).join('');
  const isStamp =
    field.type.kind !== 'boolean' && [field.name, own].some((name) => isCreationStamp(name) || isChangeStamp(name));
  return isStamp ? 'it tells when the record was created or modified' : undefined;
}

function overlaps(one: string[], other: string[]): boolean {
  const within = (few: string[], many: string[]) => few.length > 0 && few.every((term) => many.includes(term));
  const alike = one.length > 0 && one.every((term, i) => term === other[i] || areRelated(term, other[i] ?? ''));
  return within(one, other) || within(other, one) || (alike && one.length === other.length);
}

/** `wanted` are fields that the user named, which are linked even if they are reserved. */
export function linkColumns(
  sample: SampleColumn[],
  table: Pick<Table, 'name' | 'fields'>,
  notation: Notation = {},
  wanted: Field[] = [],
): Linking {
  const subjects = subjectsOf(table.name);
  const columns = new Set(sample.map((column) => parseName(column, column.heading, subjects)));
  // A field with several names goes by the one that a column has, and else by its label, which is written for people.
  const headings = new Set(sample.map(({ heading }) => looseName(heading)));
  const titleOf = (field: Field) => {
    const [{ name }, labels] = [field, labelsOf(field)];
    return [name, ...labels].find((each) => headings.has(looseName(each))) ?? labels[0] ?? name;
  };
  // Reserved fields take part, so that a column which is theirs does not fall to the next best.
  const fields = new Set(table.fields.map((field) => parseName(field, titleOf(field), subjects)));
  const { links, doubts }: Linking = { links: [], doubts: [] };
  const reserved = (field: Field) => (wanted.includes(field) ? undefined : whyReserved(field, table.name));

  for (const likeness of MATCH_LEVELS) {
    const pairs = [...columns].flatMap((column) =>
      [...fields].filter((field) => field[likeness] === column[likeness]).map((field): Pair => [column, field]),
    );
    const rivalry = ([column, field]: Pair) => {
      if (pairs.some(([c, f]) => f === field && c !== column)) return 'another column fits as well';
      // `Date` is an order's `order_date` only while there is no `ship_date` to feed.
      const isVague = likeness === 'ownMeaning' && column.meaning === column.ownMeaning;
      const rivals = isVague
        ? [...fields].filter((f) => !reserved(f.item) && column.own.every((term) => f.own.includes(term)))
        : pairs.flatMap(([c, f]) => (c === column ? f : []));
      return rivals.some((f) => f !== field) ? 'another field fits as well' : undefined;
    };
    for (const pair of pairs) {
      const link = { column: pair[0].item, field: pair[1].item };
      const isSameName = pair[0].letters === pair[1].letters;
      const reason =
        reserved(link.field) ?? rivalry(pair) ?? typeMismatchOf(link.column, link.field, notation, isSameName);
      if (reason) doubts.push({ ...link, reason });
      else links.push(link);
    }
    for (const [column, field] of pairs) {
      columns.delete(column);
      fields.delete(field);
    }
  }

  const open = [...fields].filter(({ item }) => !reserved(item));
  for (const { item: column, own, meaning } of columns) {
    const terms = subjects.includes(meaning) ? ['name'] : own;
    const guesses = open.filter((field) => overlaps(terms, field.own)).slice(0, MAX_GUESSES);
    for (const { item: field } of guesses) doubts.push({ column, field, reason: 'the names are only partly alike' });
  }
  links.sort((a, b) => sample.indexOf(a.column) - sample.indexOf(b.column));
  return { links, doubts };
}
