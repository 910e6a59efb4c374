import { type Charset, charsetValidator } from '../../../../values/charsets.js';
import { integerOf, type TextType, type ValueType } from '../../../../values/types.js';
import type { Column } from '../../schema.js';
import { tokensOf } from '../../syntax/tokens.js';

type ColumnTypeInfo = Pick<
  Column,
  | 'type'
  | 'workType'
  | 'equality'
  | 'parse'
  | 'needsNoParse'
  | 'isAlteredByParse'
  | 'needsWorkTable'
  | 'foldCase'
  | 'caseIgnoredBy'
>;

const INTEGER_BITS: Record<string, number> = { tinyint: 8, smallint: 16, mediumint: 24, int: 32, bigint: 64 };
const LONG_BYTES: Record<string, number> = {
  tiny: 2 ** 8 - 1,
  '': 2 ** 16 - 1,
  medium: 2 ** 24 - 1,
  long: 2 ** 32 - 1,
};
const CHARACTER_SETS: Record<string, Charset> = { utf8mb3: 'bmp', utf8: 'bmp', latin1: 'windows-1252', ascii: 'ascii' };
const GEOMETRY = /^(?:geom\w+|(?:multi)?(?:point|linestring|polygon))$/;
/** Collations known to equate printable ASCII texts only where they differ in case or trailing spaces. */
const PLAIN_COLLATION =
  /^(?:utf8(?:mb[34])?|latin1|ascii)_(?:general|unicode(?:_520)?|0900_a[is]|uca1400_a[is])_(?:nopad_)?c[is]$|^latin1_swedish_ci$/;
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t', 0: '\0', Z: '\x1a' };

function labelsOf(columnType: string): string[] {
  const strings = tokensOf(columnType, { backslashes: true }).filter((token) => token[0] === "'");
  return strings.map((text) => text.slice(1, -1).replace(/''|\\(.)/g, (_, char = "'") => ESCAPES[char] ?? char));
}

function textColumn(
  name: string,
  length: number,
  charset: string,
): Pick<Column, 'type' | 'parse' | 'isAlteredByParse'> {
  const maxBytes = LONG_BYTES[name.replace('text', '')];
  const oneByte = charset === 'latin1' || charset === 'ascii';
  const type: TextType =
    maxBytes === undefined || oneByte ? { kind: 'text', maxChars: maxBytes ?? length } : { kind: 'text', maxBytes };
  const characterSet = CHARACTER_SETS[charset];
  if (characterSet || charset === 'utf8mb4')
    return { type: { ...type, validate: characterSet && charsetValidator(characterSet, charset) } };
  const parse = (text: string) => `CONVERT(${text} USING ${charset})`;
  return {
    type,
    parse,
    isAlteredByParse: (text) => `CAST(CONVERT(${parse(text)} USING utf8mb4) AS BINARY) <> CAST(${text} AS BINARY)`,
  };
}

/** LOWER takes its letters from a collation, and this is the newest that both servers have. */
const caseFolderOf = (charset: string, collation: string) => (value: string) =>
  `(CONVERT(REPLACE(LOWER(CONVERT(${value} USING utf8mb4) COLLATE utf8mb4_unicode_520_ci), 'ς', 'σ') USING ${charset}) COLLATE ${collation})`;

function plainType(
  name: string,
  columnType: string,
  length: number | undefined,
  scale: number | undefined,
): ValueType | undefined {
  const unsigned = columnType.includes('unsigned');
  const fractionDigits = length ?? 0;
  const bits = INTEGER_BITS[name];
  if (bits) return { ...integerOf(bits, unsigned), flag: columnType.startsWith('tinyint(1)') };
  if (name.endsWith('blob')) return { kind: 'binary', maxBytes: LONG_BYTES[name.replace('blob', '')] };
  switch (name) {
    case 'decimal':
      return { kind: 'decimal', digits: { precision: length ?? 10, scale: scale ?? 0 }, unsigned };
    case 'float':
    case 'double': {
      const digits = scale === undefined ? undefined : { precision: length ?? 0, scale };
      return { kind: 'float', bits: name === 'float' ? 32 : 64, unsigned, digits };
    }
    case 'year':
      return { kind: 'integer', min: 1901n, max: 2155n };
    case 'date':
    case 'json':
      return { kind: name };
    case 'time':
      return { kind: 'time', fractionDigits, variant: 'duration' };
    case 'datetime':
      return { kind: 'datetime', fractionDigits };
    case 'timestamp':
      return { kind: 'datetime', fractionDigits, utcSuffix: '', range: ['1970-01-01 00:00:01', '2038-01-19 03:14:07'] };
    case 'enum':
    case 'set':
      return { kind: name, labels: labelsOf(columnType) };
    case 'binary':
    case 'varbinary':
      return { kind: 'binary', maxBytes: length, fixed: name === 'binary' };
    default:
      return undefined;
  }
}

/** MariaDB refuses only some UUIDs whose version is 8 or more. */
const hasUsualVersion = (uuid: string) => uuid.charAt(14) < '8';

/** `columnType` is as the catalogue shows it, such as `decimal(10,2) unsigned`. */
export function describeType(columnType: string, charset: string | null, collation: string | null): ColumnTypeInfo {
  const [, name = '', first, second] = /^(\w+)(?:\((\d+)(?:,(\d+))?\))?/.exec(columnType) ?? [];
  const [length, scale] = [first, second].map((digits) => (digits === undefined ? undefined : Number(digits)));
  const workType = `${columnType.replace(/\s*\/\*.*\*\//, '')}${charset ? ` CHARACTER SET ${charset}` : ''}${collation ? ` COLLATE ${collation}` : ''}`;

  if (name === 'bit')
    return {
      type: { ...integerOf(length ?? 1, true), flag: length === 1 },
      workType: 'bigint unsigned',
      needsWorkTable: true,
      equality: 'exact',
    };
  if (/char$|text$/.test(name)) {
    const equality = collation?.endsWith('_bin')
      ? 'exact'
      : PLAIN_COLLATION.test(collation ?? '')
        ? 'caseless'
        : 'unknown';
    return {
      ...textColumn(name, length ?? 1, charset ?? 'utf8mb4'),
      workType,
      equality,
      foldCase: caseFolderOf(charset ?? 'utf8mb4', collation ?? 'utf8mb4_bin'),
      caseIgnoredBy: collation?.endsWith('_ci') ? 'collation' : undefined,
    };
  }
  const type = plainType(name, columnType, length, scale);
  if (type) return { type, workType, equality: name === 'json' ? 'unknown' : 'exact' };

  if (GEOMETRY.test(name)) {
    const parse = (text: string) => `ST_GeomFromText(${text})`;
    const isAlteredByParse =
      name === 'geometry'
        ? undefined
        : (text: string) => `ST_GeometryType(${parse(text)}) NOT LIKE '${name.replace(/^geom.*coll/, 'geom%coll')}'`;
    return {
      type: { kind: 'text' },
      workType: 'geometry',
      equality: 'unknown',
      parse,
      isAlteredByParse,
      needsWorkTable: true,
    };
  }
  const parse = (text: string) => `CAST(${text} AS ${name})`;
  return name === 'uuid'
    ? { type: { kind: 'uuid' }, workType, equality: 'exact', parse, needsNoParse: hasUsualVersion }
    : { type: { kind: 'text' }, workType, equality: 'unknown', parse, needsWorkTable: true };
}

export const SIZED_TYPE = /^(?:var)?(char|binary)\((\d+)\)/;
export const LONG_TYPE = /^\w*(?:text|blob)\b/;

export const isInstant = ({ type }: Column) => type.kind === 'datetime' && type.utcSuffix !== undefined;

/** Stored fingerprints depend on this, so it must never change. */
export function valueText(value: string, column: Column): string {
  const { kind } = column.type;
  if (kind === 'binary' || column.workType === 'geometry') return `CONCAT('\\\\x', LOWER(HEX(${value})))`;
  if (isInstant(column))
    return `CAST(TIMESTAMP '1970-01-01 00:00:00' + INTERVAL UNIX_TIMESTAMP(${value}) SECOND AS CHAR)`;
  // A float prints only six digits unless it is made a double.
  if (kind === 'float') return `CAST(CAST(${value} AS DOUBLE) AS CHAR)`;
  return `CAST(${value}${kind === 'integer' ? ' + 0' : ''} AS CHAR)`;
}

/** Old tables use zero for "no timestamp", which would otherwise print as the start of 1970. */
export const exactText = (value: string, column: Column) =>
  isInstant(column)
    ? `IF(UNIX_TIMESTAMP(${value}) > 0, ${valueText(value, column)}, CAST(${value} AS CHAR))`
    : valueText(value, column);
