// An imprint is a hash of values as the database prints them. A row has the imprint of its record without going there.
import type { Value } from '../../../values/types.js';
import type { Column } from '../schema.js';
import type { Dialect } from '../session.js';
import { TsvEncoder } from '../stage/tsv.js';
import { TsvHasher } from './tsv-hasher.js';

const POINT = 46;
/** Every number of so few digits is told apart by a double. */
const SURE_LENGTH = 15;

type Respell = (text: string) => string;

function padded(digits: number): Respell {
  return (text) => {
    if (text.charCodeAt(text.length - digits - 1) === POINT) return text;
    const point = text.indexOf('.');
    return point < 0 ? `${text}.${'0'.repeat(digits)}` : text.padEnd(point + 1 + digits, '0');
  };
}

function shortest(keepsIntegers = false): Respell {
  return (text) => {
    if (text.length > SURE_LENGTH && keepsIntegers && /^-?\d+$/.test(text)) return text;
    const isShortest = text.length <= SURE_LENGTH && /^[1-9]\d*(?:\.\d*[1-9])?$/.test(text);
    return isShortest ? text : String(Number(text));
  };
}

/** Turns canonical text into the database's, where they differ. It changes no value, and leaves its own result alone. */
function respellerOf({ type, workType }: Column, { capabilities }: Dialect): Respell | undefined {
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
    default:
      return undefined;
  }
}

/** Whether it is known how the database prints each value that the column is given. */
export function supportsRowHash({ type, workType, parse, untyped }: Column): boolean {
  if (parse || untyped || /zerofill/.test(workType)) return false;
  if (type.kind === 'float') return !type.digits;
  if (type.kind === 'time') return type.variant !== 'zoned';
  return type.kind !== 'json' && type.kind !== 'array';
}

export class RowHasher {
  readonly #respellers: (Respell | undefined)[];
  readonly #hasher: TsvHasher;
  readonly #encoder = new TsvEncoder();

  constructor(
    readonly columns: Column[],
    readonly dialect: Dialect,
    readonly seed = 0,
  ) {
    this.#hasher = new TsvHasher(seed);
    this.#respellers = columns.map((column) => respellerOf(column, dialect));
  }

  /** SQL for the values of the stored record `t`. */
  get printed(): string {
    return this.columns.map((column) => this.dialect.canonicalText(`t.${column.sql}`, column)).join(', ');
  }

  /** Takes a list of values for each column. Gives two halves for each row, which are good until the next call. */
  hashColumns(lists: Value[][], count: number): Int32Array {
    const columns = lists.map((values, c) => {
      const respell = this.#respellers[c];
      return respell ? values.map((value) => value && respell(value)) : values;
    });
    return this.#hasher.push(this.#encoder.add({ count, columns }).take());
  }

  /** The same for rows that a query of `printed` gave, after `skipped` other values. */
  hashPrintedRows(rows: Value[][], skipped = 0): Int32Array {
    return this.hashColumns(
      this.columns.map((_, c) => rows.map((row) => row[skipped + c])),
      rows.length,
    );
  }
}
