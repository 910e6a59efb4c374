import { type Charset, charsetValidator } from '../../../../values/charsets.js';
import { integerOf, type TextType, type ValueType } from '../../../../values/types.js';
import type { Column } from '../../schema.js';

/** A type that is not a domain, with the modifier that a column or a domain gives it. */
export interface BaseType {
  name: string;
  modifier: number;
  /** The type in SQL, with and without the modifier. */
  sql: string;
  bareSql: string;
  labels?: string[] | null;
  element?: BaseType;
}

export interface Database {
  encoding: string;
  moneyScale: number;
  /** A collation, quoted, under which `lower` knows every letter. */
  unicodeCollation: string | null;
}

const CHARACTER_SETS: Record<string, Charset> = { LATIN1: 'iso-8859-1', WIN1252: 'windows-1252' };
/** A length modifier includes the four bytes of a value's header. */
const HEADER = 4;

function textType({ encoding }: Database, limits?: Partial<TextType>): TextType {
  const characterSet = CHARACTER_SETS[encoding];
  const checkCharacters = characterSet && charsetValidator(characterSet, encoding);
  const validate = (text: string) =>
    text.includes('\0') ? 'has a NUL character, which PostgreSQL cannot keep. Remove it' : checkCharacters?.(text);
  return { kind: 'text', validate, ...limits };
}

/** Returns undefined for a type that only the database can parse. */
function knownType({ name, modifier, labels, element }: BaseType, database: Database): ValueType | undefined {
  if (labels) return { kind: 'enum', labels };
  if (element) return { kind: 'array', element: knownType(element, database) ?? textType(database) };
  const fractionDigits = modifier < 0 ? 6 : modifier;
  switch (name) {
    case 'text':
    case 'citext':
      return textType(database);
    case 'varchar':
    case 'bpchar':
      return textType(
        database,
        modifier < 0 ? {} : { [database.encoding === 'SQL_ASCII' ? 'maxBytes' : 'maxChars']: modifier - HEADER },
      );
    case 'name':
    case 'char':
      return textType(database, { maxBytes: name === 'name' ? 63 : 1 });
    case 'int2':
    case 'int4':
    case 'int8':
      return integerOf(Number(name.slice(3)) * 8);
    case 'numeric': {
      // The scale takes the low 11 bits, and can be negative.
      const digits = { precision: (modifier - HEADER) >> 16, scale: (((modifier - HEADER) & 0x7ff) ^ 1024) - 1024 };
      return modifier < 0 ? { kind: 'decimal' } : { kind: 'decimal', digits };
    }
    case 'money':
      return { kind: 'decimal', digits: { precision: 19, scale: database.moneyScale } };
    case 'float4':
    case 'float8':
      return { kind: 'float', bits: name === 'float4' ? 32 : 64 };
    case 'bool':
      return { kind: 'boolean' };
    case 'date':
    case 'uuid':
      return { kind: name };
    case 'time':
    case 'timetz':
      return { kind: 'time', fractionDigits, variant: name === 'timetz' ? 'zoned' : undefined };
    case 'timestamp':
    case 'timestamptz':
      return { kind: 'datetime', fractionDigits, utcSuffix: name === 'timestamptz' ? '+00' : undefined };
    case 'json':
    case 'jsonb':
      return { ...textType(database), kind: 'json' };
    case 'bytea':
      return { kind: 'binary' };
    default:
      return undefined;
  }
}

/** Of valid JSON, jsonb refuses only some `\u` escapes, very large exponents and very deep nesting. */
const isPlainJson = (json: string) => json.length <= 2000 && !/\\u|\d[eE]/.test(json);

export function describeType(
  base: BaseType,
  database: Database,
): Pick<Column, 'type' | 'equality' | 'parse' | 'needsNoParse' | 'isAlteredByParse' | 'needsWorkTable'> {
  const type = knownType(base, database);
  const parse = (text: string) => `CAST(${base.name === 'money' ? `CAST(${text} AS numeric)` : text} AS ${base.sql})`;
  if (!knownType(base.element ?? base, database)) {
    // A cast to bit(3) or interval day truncates silently, so compare it with a cast that has no modifier.
    const isAlteredByParse = (text: string) => `${parse(text)}::text <> CAST(${text} AS ${base.bareSql})::text`;
    const needsWorkTable = base.sql !== base.bareSql;
    return { type: type ?? textType(database), equality: 'unknown', parse, isAlteredByParse, needsWorkTable };
  }
  if (type && !base.element && !['jsonb', 'money'].includes(base.name)) {
    return { type, equality: base.name === 'citext' ? 'caseless' : 'exact' };
  }
  // A load would read money by the server's locale.
  const needsWorkTable = (base.element ?? base).name === 'money';
  const needsNoParse = base.name === 'jsonb' ? isPlainJson : undefined;
  return { type: type ?? textType(database), equality: 'unknown', parse, needsNoParse, needsWorkTable };
}
