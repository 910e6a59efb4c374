// Links columns to fields by their names. A wrong link would write wrong values silently, so an uncertain pair is only suggested.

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
  /** Uncertain pairs, which a person has to confirm. */
  doubts: (Link & { reason: string })[];
}

const MAX_GUESSES = 3;

interface ParsedName<T> {
  item: T;
  text: string;
  letters: string;
  /** The terms joined, with each synonym in its standard spelling. */
  canonical: string;
  /** The terms, without the table's own name before them. */
  shortTerms: string[];
  shortCanonical: string;
}

type Pair = [column: ParsedName<SampleColumn>, field: ParsedName<Field>];

/** The forms of a name that are compared, from the most certain match to the least. */
const MATCH_LEVELS = ['text', 'letters', 'canonical', 'shortCanonical'] as const;

function parseName<T>(item: T, text: string, subjects: string[]): ParsedName<T> {
  const terms = termsOf(text);
  const letters = wordsOf(text).join('') || text;
  // `Company Name` is the one term `company`, which in a table of companies is their `name`.
  const isOwnName = subjects.includes(terms.join('')) && letters.endsWith('name');
  const shortTerms = isOwnName ? ['name'] : withoutSubject(terms, subjects);
  return {
    item,
    text,
    letters,
    canonical: terms.join('') || text,
    shortTerms,
    shortCanonical: shortTerms.join('') || text,
  };
}

/** Why a file should not fill this field, or `undefined` if it may. */
export function whyReserved(field: Field, table: string): string | undefined {
  if (field.readOnly) return field.typeName ? 'it is read-only' : 'the database computes it';
  if (field.generatedId) return `the ${field.typeName ? 'service' : 'database'} generates these ids`;
  const shortName = withoutSubject(termsOf(field.name), subjectsOf(table)).join('');
  const isStamp =
    field.type.kind !== 'boolean' &&
    [field.name, shortName].some((name) => isCreationStamp(name) || isChangeStamp(name));
  return isStamp ? 'it holds the time when the record was created or modified' : undefined;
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
  // A field with several names is compared by the one that a column has, or else by its label, which is written for people.
  const headings = new Set(sample.map(({ heading }) => looseName(heading)));
  const titleOf = (field: Field) => {
    const [{ name }, labels] = [field, labelsOf(field)];
    return [name, ...labels].find((each) => headings.has(looseName(each))) ?? labels[0] ?? name;
  };
  // Reserved fields are included, so that a column that matches one is not linked to the next best field.
  const fields = new Set(table.fields.map((field) => parseName(field, titleOf(field), subjects)));
  const { links, doubts }: Linking = { links: [], doubts: [] };
  const reserved = (field: Field) => (wanted.includes(field) ? undefined : whyReserved(field, table.name));

  for (const level of MATCH_LEVELS) {
    const pairs = [...columns].flatMap((column) =>
      [...fields].filter((field) => field[level] === column[level]).map((field): Pair => [column, field]),
    );
    const ambiguityOf = ([column, field]: Pair) => {
      if (pairs.some(([c, f]) => f === field && c !== column)) return 'another column fits as well';
      // `Date` matches `order_date` only if there is no other field such as `ship_date`.
      const isVague = level === 'shortCanonical' && column.canonical === column.shortCanonical;
      const candidates = isVague
        ? [...fields].filter((f) => !reserved(f.item) && column.shortTerms.every((term) => f.shortTerms.includes(term)))
        : pairs.flatMap(([c, f]) => (c === column ? f : []));
      return candidates.some((f) => f !== field) ? 'another field fits as well' : undefined;
    };
    for (const pair of pairs) {
      const link = { column: pair[0].item, field: pair[1].item };
      const isSameName = pair[0].letters === pair[1].letters;
      const reason =
        reserved(link.field) ?? ambiguityOf(pair) ?? typeMismatchOf(link.column, link.field, notation, isSameName);
      if (reason) doubts.push({ ...link, reason });
      else links.push(link);
    }
    for (const [column, field] of pairs) {
      columns.delete(column);
      fields.delete(field);
    }
  }

  const available = [...fields].filter(({ item }) => !reserved(item));
  for (const { item: column, shortTerms, canonical } of columns) {
    const terms = subjects.includes(canonical) ? ['name'] : shortTerms;
    const guesses = available.filter((field) => overlaps(terms, field.shortTerms)).slice(0, MAX_GUESSES);
    for (const { item: field } of guesses) doubts.push({ column, field, reason: 'the names are only partly similar' });
  }
  links.sort((a, b) => sample.indexOf(a.column) - sample.indexOf(b.column));
  return { links, doubts };
}
