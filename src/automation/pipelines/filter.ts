// A step's `where` and `sort`. A value is only ever compared, and one that is missing matches nothing.

import type { Operand, SearchSettings } from '../../config/pipeline/schema.js';
import { placeholderNames, splitPlaceholders } from '../../config/template/placeholders.js';
import { LadingError } from '../../core/errors.js';
import { quoted } from '../../core/wording.js';
import { isParameter } from '../../mapping/compile/fixed-values.js';
import type { Comparison, Search } from '../../targets/search.js';
import type { Field } from '../../targets/target.js';
import { readerFor, typedReaderFor } from '../../values/readers.js';
import { type Cell, shownText } from '../../values/typed.js';
import { type Notation, ParseError, type ValueType } from '../../values/types.js';
import type { Context } from './context.js';
import { cellOf, opened } from './data.js';
import type { Projection } from './projection.js';
import type { Getter } from './scope.js';

const MAX_LISTED_VALUES = 10_000;

type Condition = Search['where'][number];

/** A value to compare with need not fit the field: `1.005` can be a bound for amounts in cents. */
function relaxed(type: ValueType): ValueType {
  if (type.kind === 'text') return { kind: 'text', validate: type.validate };
  if (type.kind === 'decimal') return { kind: 'decimal' };
  return type.kind === 'datetime' ? { ...type, fractionDigits: 6 } : type;
}

/** Gives a function from a cell to the text that a field is searched by. It gives nothing for a blank or null. */
export function searchValueReader(
  { type }: Field,
  notation: Notation = {},
): (cell: Cell) => string | ParseError | undefined {
  const [read, readTyped] = [readerFor(relaxed(type), notation), typedReaderFor(relaxed(type), notation)];
  return (cell) => {
    if (cell === null || cell === '') return undefined;
    if (typeof cell === 'string') return read(cell);
    return cell.kind === 'json' && type.kind !== 'json' && type.kind !== 'array'
      ? new ParseError('is not one value')
      : readTyped(cell);
  };
}

const isComputed = (operand: unknown): operand is { from: string } | { formula: string } =>
  typeof operand === 'object' && operand !== null && ('from' in operand || 'formula' in operand);

function conditionOf(field: Field, is: Comparison, written: Operand | Operand[], context: Context): Getter<Condition> {
  const { scope, notation, state } = context;
  const read = searchValueReader(field, notation);
  const getters = [written].flat().map((operand): Getter<(string | null)[]> => {
    const get = scope.operand(operand, notation);
    if (typeof operand === 'string' && operand.includes('.') && scope.has(operand.replace(/^\{/, '')))
      throw new LadingError(
        'invalid_step',
        `${quoted(operand)} would be compared as text. Write {from: ${operand.replace(/[{}]/g, '')}} for the field, or {value: …} for the text`,
      );
    if (typeof operand === 'string' && placeholderNames(splitPlaceholders(operand)).some(isParameter))
      throw new LadingError(
        'invalid_step',
        `${quoted(operand)} would be compared as text. Write {from: trigger.NAME} for an input, or {value: …} for the text`,
      );
    if (!isComputed(operand)) {
      const cell = cellOf(get(undefined as never));
      const value = cell === '' ? (field.type.kind === 'text' ? '' : null) : (read(cell) ?? null);
      if (value instanceof ParseError)
        throw new LadingError([value.toIssue(`The value for ${field.name}, ${quoted(shownText(cell))},`)]);
      if (value === null && /^[gl]t/.test(is))
        throw new LadingError(
          'invalid_step',
          `Nothing is above or below null. Give ${field.name} a value to compare with`,
        );
      return () => [value];
    }
    return (frame) => {
      const data = is === 'in' && operand === written ? opened(get(frame)) : get(frame);
      const cells = (is === 'in' && Array.isArray(data) ? data : [data]).map(cellOf);
      if (cells.length > MAX_LISTED_VALUES)
        throw new LadingError(
          'limit_exceeded',
          `The list for ${field.name} has more than the limit of 10,000 values. Loop over it instead`,
        );
      return cells.flatMap((cell) => {
        const value = read(cell);
        if (!(value instanceof ParseError)) return value ?? [];
        const text = quoted(shownText(cell));
        // No record can equal what its field cannot hold. As a bound, though, it would silently lose records.
        if (/^[gl]t/.test(is)) throw new LadingError([value.toIssue(`The bound for ${field.name}, ${text}`)]);
        frame.execution.warn(state, value.toIssue(`No ${field.name} can match, since ${text}`));
        return [];
      });
    };
  });
  return (frame) => ({ field, is, values: getters.flatMap((get) => get(frame)) });
}

export interface Filter {
  /** Gives nothing where no record can match. */
  where: Getter<Condition[] | undefined>;
  sort: Search['sort'];
}

export async function filterOf(
  { where = {}, sort = [] }: SearchSettings,
  projection: Projection,
  context: Context,
): Promise<Filter> {
  const conditions: Getter<Condition>[] = [];
  for (const [name, written] of Object.entries(where)) {
    await context.attempt(['where', name], () => {
      const isPlain = typeof written !== 'object' || written === null || isComputed(written) || 'value' in written;
      const comparisons = Array.isArray(written) ? { in: written } : isPlain ? { eq: written } : written;
      for (const [is, operand] of Object.entries(comparisons)) {
        conditions.push(conditionOf(projection.fieldOf(name), is as Comparison, operand, context));
      }
    });
  }
  const order = await context.attempt(['sort'], () =>
    [sort].flat().map((written) => {
      const [, minus, name = '', direction = ''] = /^(-?)(.*?)(?: +(asc|desc))?$/is.exec(written) ?? [];
      return { field: projection.fieldOf(name), descending: minus === '-' || /desc/i.test(direction) };
    }),
  );
  return {
    where: (frame) => {
      const all = conditions.map((get) => get(frame));
      return all.some(({ values }) => values.length === 0) ? undefined : all;
    },
    sort: order,
  };
}
