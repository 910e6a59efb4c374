// A row hash is a hash of values as the database prints them. Node can compute it for a row without sending the row.
import type { Value } from '../../../values/types.js';
import type { Column } from '../schema.js';
import type { Dialect } from '../session.js';
import { TsvEncoder } from '../stage/tsv.js';
import { jsonbText } from './jsonb-text.js';
import { TsvHasher } from './tsv-hasher.js';

const POINT = 46;
/** A double represents every number with this many digits distinctly. */
const EXACT_DIGITS = 15;

type Formatter = (text: string) => string;

function padded(digits: number): Formatter {
  return (text) => {
    if (text.charCodeAt(text.length - digits - 1) === POINT) return text;
    const point = text.indexOf('.');
    return point < 0 ? `${text}.${'0'.repeat(digits)}` : text.padEnd(point + 1 + digits, '0');
  };
}

function shortest(keepsIntegers = false): Formatter {
  return (text) => {
    if (text.length > EXACT_DIGITS && keepsIntegers && /^-?\d+$/.test(text)) return text;
    const isShortest = text.length <= EXACT_DIGITS && /^[1-9]\d*(?:\.\d*[1-9])?$/.test(text);
    return isShortest ? text : String(Number(text));
  };
}

/** PostgreSQL quotes an array's item only where it must. */
const withoutNeedlessQuotes: Formatter = (array) =>
  array.replace(/"((?:[^"\\]|\\.)*)"/gs, (quoted, item: string) =>
    /^(?!null$)[\w.:@+-]+$/i.test(item) ? item : quoted,
  );

/** Converts canonical text to the database's format, if they differ. It keeps the value, and is idempotent. */
function formatterOf({ type, workType }: Column, { capabilities }: Dialect): Formatter | undefined {
  switch (type.kind) {
    case 'decimal':
      return type.digits && type.digits.scale > 0 ? padded(type.digits.scale) : undefined;
    case 'time':
    case 'datetime':
      return capabilities.padsSeconds && type.fractionDigits > 0 ? padded(type.fractionDigits) : undefined;
    case 'float':
      return type.bits === 64 ? shortest(type.keepsIntegers) : (text) => String(Math.fround(Number(text)));
    case 'text':
      return /^(?:char|character)\(|^bpchar/.test(workType) ? (text) => text.replace(/(?<! ) +$/, '') : undefined;
    case 'json':
      return workType === capabilities.reprintedJson ? jsonbText : undefined;
    case 'array':
      return withoutNeedlessQuotes;
    default:
      return undefined;
  }
}

/** Whether Lading knows how the database prints every value of the column. */
export function supportsRowHash({ type, workType, parse, untyped }: Column): boolean {
  if ((parse && type.kind !== 'uuid') || untyped || /zerofill/.test(workType)) return false;
  if (type.kind === 'float') return !type.digits;
  if (type.kind === 'time') return type.variant !== 'zoned';
  return type.kind !== 'json' && type.kind !== 'array';
}

/** Whether a value is sure to be unchanged if its hash is that of the stored one. An unchanged one may still have another. */
export function supportsRowMatch(column: Column): boolean {
  const { type, parse, workType } = column;
  // A database reads back what it has printed, but prints a geometry as bytes.
  const isReadAsPrinted = parse && type.kind === 'text' && workType !== 'geometry';
  return supportsRowHash(column) || type.kind === 'json' || type.kind === 'array' || Boolean(isReadAsPrinted);
}

/** Whether a value as `RowHasher` prints it is the text that a journal has for it. */
export function printsAsExactText(column: Column): boolean {
  const { type, workType } = column;
  if (!supportsRowHash(column)) return false;
  if (type.kind === 'text') return /^\w*(?:text|char)/i.test(workType);
  return type.kind === 'datetime' ? !type.utcSuffix : /^(?:integer|decimal|date|uuid|enum)$/.test(type.kind);
}

/** A row's hash as a journal keeps it: 31 bits of each half. The space tells it from a fingerprint. */
export const rowHashText = (halves: Int32Array, row: number) =>
  `${(halves[2 * row] as number) >>> 1} ${(halves[2 * row + 1] as number) >>> 1}`;

export class RowHasher {
  readonly #formatters: (Formatter | undefined)[];
  readonly #hasher: TsvHasher;
  readonly #encoder = new TsvEncoder();

  constructor(
    readonly columns: Column[],
    readonly dialect: Dialect,
    readonly seed = 0,
  ) {
    this.#hasher = new TsvHasher(seed);
    this.#formatters = columns.map((column) => formatterOf(column, dialect));
  }

  /** SQL for the values of the stored record `t`. */
  get printed(): string {
    return this.columns.map((column) => this.dialect.canonicalText(`t.${column.sql}`, column)).join(', ');
  }

  /** Takes a list of values for each column, and gives them as the database prints them. */
  print(lists: Value[][]): Value[][] {
    return lists.map((values, c) => {
      const format = this.#formatters[c];
      return format ? values.map((value) => value && format(value)) : values;
    });
  }

  /** Takes a list of values for each column. Returns two 32-bit halves for each row, valid until the next call. */
  hashColumns(lists: Value[][], count: number): Int32Array {
    return this.#hasher.push(this.#encoder.add({ count, columns: this.print(lists) }).take());
  }

  /** Hashes rows from a query of `printed`, ignoring the first `skipped` values of each. */
  hashPrintedRows(rows: Value[][], skipped = 0): Int32Array {
    return this.hashColumns(
      this.columns.map((_, c) => rows.map((row) => row[skipped + c])),
      rows.length,
    );
  }
}
