// What a step puts in a set's cell. A value that cannot be had is an error there, so that the import accounts for its row.

import type { FieldTemplate } from '../../config/template/schema.js';
import { LadingError } from '../../core/errors.js';
import { describeIssue } from '../../core/remedies.js';
import { quoted } from '../../core/wording.js';
import { FormulaFailure } from '../../formula/index.js';
import type { Field } from '../../targets/target.js';
import { isDate, isInPoints, isNumber, readerFor } from '../../values/readers.js';
import { type Cell, TypedValue } from '../../values/typed.js';
import { AmbiguousValue, type Notation } from '../../values/types.js';
import { constantOf, type Getter, type Scope } from './scope.js';

const MISSING = new TypedValue('error', 'stands where a value is required. Fill it in', '#BLANK');
const FAILED = '#ERROR';

/** A failed row's message, as it reads where no file with such a cell is in sight. */
export const withoutMarker = (message: string) =>
  message.replace(`"${FAILED}" stands for a formula that`, 'The formula').replace('"#BLANK" stands where a', 'A');

export const required =
  (get: Getter<Cell>): Getter<Cell> =>
  (frame) =>
    get(frame) || MISSING;

/** One service counts 7% as 7, and another as 0.07. */
function inUnitsOf(to: Field, from: Field | undefined, get: Getter<Cell>): Getter<Cell> {
  if (from?.typeName !== 'percent' || to.typeName !== 'percent' || isInPoints(from.type) === isInPoints(to.type))
    return get;
  const shift = isInPoints(to.type) ? 2 : -2;
  return (frame) => {
    const cell = get(frame);
    if (!(cell instanceof TypedValue) || cell.kind !== 'number') return cell;
    const [digits, exponent = 0] = cell.text.split(/e/i);
    return new TypedValue('number', `${digits}e${Number(exponent) + shift}`);
  };
}

export function cellFor(
  { from, value, formula }: FieldTemplate,
  field: Field,
  scope: Scope,
  notation: Notation,
): Getter<Cell> {
  if (value !== undefined) {
    const cell = constantOf(value);
    return () => cell;
  }
  if (formula === undefined) {
    if (from === undefined) throw new LadingError(`${quoted(field.name)} needs "from", "value", "formula" or "lookup"`);
    const get = scope.cell(from);
    return inUnitsOf(field, scope.fieldAt(from), get);
  }
  const get = scope.formula(formula, notation);
  return (frame) => {
    const result = get(frame);
    return result instanceof FormulaFailure
      ? new TypedValue('error', `stands for a formula that fails: ${result.message}`, FAILED)
      : result;
  };
}

/** A batch is no whole column, so what its other rows happen to show must not settle how a text is read. */
export function readAlone(get: Getter<Cell>, { type }: Field, notation: Notation): Getter<Cell> {
  if (!isNumber(type) && !isDate(type)) return get;
  const read = readerFor(type, notation);
  return (frame) => {
    const cell = get(frame);
    const value = typeof cell === 'string' && cell !== '' ? read(cell.trim()) : undefined;
    if (!(value instanceof AmbiguousValue)) return cell;
    // An error cell holds only text, so the remedy is worded here, as a setting of the step.
    const reason = describeIssue(
      { message: value.reason, remedy: value.remedy },
      ({ setting, value }) => `set source.${setting}${value ? ` to ${value}` : ''}`,
    );
    return new TypedValue('error', reason, cell as string);
  };
}
