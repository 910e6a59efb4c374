import { quoted } from '../../core/wording.js';
import { type Cell, TypedValue } from '../../values/typed.js';
import { type Epoch, isoCell, serialCell } from './dates.js';
import { damaged } from './errors.js';
import { textCell } from './escapes.js';
import { GENERAL, type NumberFormat } from './formats.js';
import { isNumber, numberText } from './numbers.js';
import { referenceTo, wholeNumber } from './references.js';
import type { SharedStrings } from './strings.js';

/** The workbook-wide data that is needed to read a sheet's cells. */
export interface WorkbookContext {
  epoch: Epoch;
  uncalculated: boolean;
  /** Undefined if the workbook has no styles part. */
  formats: NumberFormat[] | undefined;
  strings: SharedStrings;
}

/** A `<c>` element as it is written. */
export interface StoredCell {
  line: number;
  column: number;
  type: string;
  style: string | undefined;
  hasFormula: boolean;
  value: string | undefined;
  inline: string | undefined;
}

const [TRUE, FALSE] = [new TypedValue('boolean', 'true'), new TypedValue('boolean', 'false')];
const NO_RESULT = new TypedValue(
  'error',
  'is a formula with no saved result. Open the workbook in Excel and save it again',
  '=...',
);

const cellError = (cell: StoredCell, what: string) => damaged(`cell ${referenceTo(cell.column, cell.line)} ${what}`);
const unreadable = (kind: string, value: string) => new TypedValue('error', `is not ${kind}. Type it again`, value);

function formatOf(cell: StoredCell, { formats }: WorkbookContext): NumberFormat {
  const index = cell.style === undefined ? 0 : wholeNumber(cell.style.trim() || '0');
  const format = formats?.[index];
  // Without its style, a date would be read as a number.
  if (!format && formats && index !== 0) throw cellError(cell, 'has a style that the workbook lacks');
  return format ?? GENERAL;
}

function numberCell(value: string, { kind, formatCode, isPercentage }: NumberFormat, epoch: Epoch): TypedValue {
  if (kind !== 'number' && isNumber(value)) return serialCell(value, kind, epoch);
  const text = numberText(value);
  return text === undefined
    ? unreadable('a number', value)
    : new TypedValue('number', text, formatCode?.(text), isPercentage);
}

export function cellOf(cell: StoredCell, context: WorkbookContext): Cell {
  const { type, hasFormula } = cell;
  if (type === 'inlineStr' || type === 'str' || (cell.inline !== undefined && !cell.value)) {
    const text = type === 'str' ? (cell.value ?? cell.inline) : cell.inline;
    return text === undefined && hasFormula ? NO_RESULT : textCell(text ?? '');
  }
  const value = cell.value?.trim() ?? '';
  if (value === '' && type !== 'e') return hasFormula ? NO_RESULT : '';
  switch (type) {
    case 'n':
      // Libraries such as XlsxWriter do not calculate: they save 0 for every formula, and Excel recalculates on
      // opening.
      if (hasFormula && context.uncalculated && value === '0') return NO_RESULT;
      return numberCell(value, formatOf(cell, context), context.epoch);
    case 's': {
      const index = wholeNumber(value);
      const text = index < 0 ? undefined : context.strings.at(index);
      if (text === undefined)
        throw cellError(cell, `refers to shared string ${quoted(value)}, which the workbook lacks`);
      return textCell(text);
    }
    case 'b':
      if (value === '1' || value === 'true') return TRUE;
      return value === '0' || value === 'false' ? FALSE : unreadable('true or false', value);
    case 'd':
      return isoCell(value, formatOf(cell, context).kind);
    case 'e':
      return new TypedValue('error', 'is an error in the workbook. Correct its formula', value || '#ERROR');
    default:
      throw cellError(cell, `has the unknown type ${quoted(type)}`);
  }
}
