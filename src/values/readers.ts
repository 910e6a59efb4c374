import { counted, figure, listed } from '../core/wording.js';
import { booleanOf } from './booleans.js';
import { DIGITS_LOST, isShortened } from './codes.js';
import { ColumnFormat } from './column-format.js';
import { dateReader, dateTimeReader, timeReader } from './dates.js';
import { arrayReader, readJson } from './json.js';
import { decimalReader, floatReader, integerReader } from './numbers.js';
import type { TypedValue } from './typed.js';
import { type Notation, ParseError, type Reader, type TextType, type ValueType } from './types.js';

const UUID = /^\{?([\da-f]{8})-?([\da-f]{4})-?([\da-f]{4})-?([\da-f]{4})-?([\da-f]{12})\}?$/;
const CANONICAL_UUID = /^[\da-f]{8}-[\da-f]{4}-[\da-f]{4}-[\da-f]{4}-[\da-f]{12}$/;

const readUuid: Reader = (text) => {
  const lower = text.toLowerCase();
  if (CANONICAL_UUID.test(lower)) return lower;
  return UUID.exec(lower)?.slice(1).join('-') ?? new ParseError('is not a UUID');
};

function inSequence(first: Reader, second: Reader): Reader {
  return (text) => {
    const value = first(text);
    return value instanceof ParseError ? value : second(value);
  };
}

function tooLong(length: number, unit: string, max: number): ParseError {
  return new ParseError(
    `has ${counted(length, unit)}, and the column takes ${figure(max)}. Shorten it`,
    'value_too_long',
  );
}

function textReader({ maxChars = Infinity, maxBytes = Infinity, validate, needsAllDigits }: TextType): Reader {
  return (text) => {
    if (needsAllDigits && isShortened(text)) return DIGITS_LOST;
    if (text.length > maxChars) {
      const length = text.length - (text.match(/[\udc00-\udfff]/g)?.length ?? 0);
      if (length > maxChars) return tooLong(length, 'character', maxChars);
    }
    if (text.length * 3 > maxBytes && Buffer.byteLength(text) > maxBytes) {
      return tooLong(Buffer.byteLength(text), 'byte', maxBytes);
    }
    const reason = validate?.(text);
    return reason === undefined ? text : new ParseError(reason);
  };
}

/** Bytes are written in hexadecimal after `0x` or `\x`; any other text stands for its own bytes in UTF-8. */
function binaryReader(maxBytes = Infinity, fixed = false): Reader {
  return (text) => {
    const hex = /^[0\\]x/.test(text) ? text.slice(2).toLowerCase() : Buffer.from(text).toString('hex');
    if (hex.length % 2 === 1 || /[^\da-f]/.test(hex)) return new ParseError('is not whole bytes in hexadecimal');
    const length = hex.length / 2;
    if (length > maxBytes) return tooLong(length, 'byte', maxBytes);
    if (fixed && length < maxBytes)
      return new ParseError(`has ${counted(length, 'byte')}, and the column needs ${maxBytes}`);
    return `\\x${hex}`;
  };
}

function labelReader(labels: string[], several: boolean): Reader {
  const known = new Set(labels);
  const unknown = new ParseError(
    `is not ${several ? 'a list made of' : 'one of'}: ${listed(labels, 20)}`,
    'value_not_allowed',
  );
  if (!several) return (text) => (known.has(text) ? text : unknown);
  return (text) => {
    const chosen = text.split(',').map((label) => label.trim());
    return chosen.every((label) => known.has(label))
      ? labels.filter((label) => chosen.includes(label)).join()
      : unknown;
  };
}

export const isInPoints = (type: ValueType) => 'points' in type && type.points;

/** Compiles the reader of one column. Without `columnFormat`, each value is read by itself. */
export function readerFor(
  type: ValueType,
  notation: Notation,
  columnFormat = new ColumnFormat(notation, false),
): Reader {
  const round = notation.round ?? false;
  if (isInPoints(type)) {
    const read = readerFor({ ...type, points: false } as ValueType, notation, columnFormat);
    return (text) => read(text.replace(/\s*%\s*/, ''));
  }
  switch (type.kind) {
    case 'text':
      return textReader(type);
    case 'integer': {
      const read = integerReader(type, columnFormat, round);
      return type.flag ? (text) => booleanOf(text) ?? read(text) : read;
    }
    case 'decimal':
      return decimalReader(type, columnFormat, round);
    case 'float': {
      if (!type.digits) return floatReader(type, columnFormat, round);
      const asDecimal = decimalReader({ ...type, kind: 'decimal' }, columnFormat, round);
      return inSequence(asDecimal, floatReader(type, new ColumnFormat({ decimal: '.' }, false), round));
    }
    case 'boolean':
      return (text) => booleanOf(text) ?? new ParseError('is not true or false, yes or no, 1 or 0');
    case 'date':
      return dateReader(notation, columnFormat);
    case 'datetime':
      return dateTimeReader(type, notation, columnFormat);
    case 'time':
      return timeReader(type, notation);
    case 'uuid':
      return readUuid;
    case 'enum':
    case 'set':
      return labelReader(type.labels, type.kind === 'set');
    case 'binary':
      return binaryReader(type.maxBytes, type.fixed);
    case 'json':
      return inSequence(textReader({ ...type, kind: 'text' }), readJson);
    case 'array':
      return arrayReader(type.element, readerFor(type.element, { ...notation, decimal: '.' }));
  }
}

export const isNumber = ({ kind }: Pick<ValueType, 'kind'>) => ['integer', 'decimal', 'float'].includes(kind);
export const isDate = ({ kind }: Pick<ValueType, 'kind'>) => kind === 'date' || kind === 'datetime';

/** Compiles the reader of a column's typed values, which are written one way whatever the file's notation is. */
export function typedReaderFor(type: ValueType, notation: Notation): (value: TypedValue) => string | ParseError {
  // JSON may write an exact number as 1.5E+12. Its `text` has a small e, so only a workbook's number counts as shortened.
  const anyDigits = { ...type, needsAllDigits: false } as ValueType;
  const read = readerFor(anyDigits, { ...notation, decimal: '.', dateFormat: undefined });
  const needsAllDigits = type.kind === 'decimal' || type.kind === 'float' ? type.needsAllDigits : true;
  // A number in a column of dates is a serial, or digits such as 20250309, which only the file's notation can read.
  const readNumber = isDate(type) ? readerFor(type, notation) : read;
  const takesShown = ['text', 'enum', 'set', 'binary', 'uuid'].includes(type.kind);
  const takesNumber = isNumber(type);
  return (cell) => {
    const { kind, text, shown, isPercentage } = cell;
    if (kind === 'error') return new ParseError(text, 'error_cell', cell.remedy);
    if (needsAllDigits && kind === 'number' && isShortened(text)) return DIGITS_LOST;
    if (takesShown) return read(shown);
    if (isPercentage && isInPoints(type)) return read(`${text}e2`);
    if (kind === 'boolean' && takesNumber) return read(text === 'true' ? '1' : '0');
    return kind === 'number' ? readNumber(text) : read(text);
  };
}
