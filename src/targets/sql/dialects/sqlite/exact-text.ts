// Any SQLite column can hold a value of any type, so a text that restores a value sometimes needs a tag for the type.
import type { Database } from 'better-sqlite3';
import { TYPE_TAG } from '../../../journal.js';
import type { Column } from '../../schema.js';

/** Invalidly encoded text cannot pass through a JavaScript string. It is sent as bytes, after this prefix. */
const RAW_TEXT = '016c6164696e67007261770001';

function tagged(value: unknown): string | null {
  if (value === null) return null;
  if (value instanceof Uint8Array) return `${TYPE_TAG}b${Buffer.from(value).toString('hex')}`;
  return `${TYPE_TAG}${{ bigint: 'i', number: 'r' }[String(typeof value)] ?? 't'}${value}`;
}

/**
 * A value from one of Lading's own queries, as text. Those queries convert the blobs that they expect, so others are
 * tagged.
 */
export const internalText = (value: unknown) =>
  typeof value === 'string' ? value : typeof value === 'object' ? tagged(value) : String(value);

export function untagged(text: string): unknown {
  if (text[0] !== TYPE_TAG) return text;
  const rest = text.slice(2);
  return text[1] === 'b'
    ? Buffer.from(rest, 'hex')
    : text[1] === 'i'
      ? BigInt(rest)
      : text[1] === 'r'
        ? Number(rest)
        : rest;
}

export function addExactFunctions(db: Database): void {
  db.function('lading_tagged', { deterministic: true, safeIntegers: true }, tagged);
  db.function('lading_same', { deterministic: true }, (text) => text);
  db.function('lading_untagged', { deterministic: true }, (bytes) => untagged(String(bytes)));
}

/** Text needs no tag, and nor does an integer that the column's affinity will convert back. */
export function exactText(value: string, { workType, untyped }: Column): string {
  const isPlainInteger = !untyped && /^(?:INT|NUMERIC)/.test(workType) ? `OR typeof(${value}) = 'integer'` : '';
  const isRaw = `${value} GLOB '*[^ -~]*' AND ${value} COLLATE BINARY <> lading_same(${value})`;
  return `CASE WHEN typeof(${value}) = 'text' AND ${isRaw} THEN char(1) || 'b${RAW_TEXT}' || hex(${value})
    WHEN typeof(${value}) = 'text' AND unicode(${value}) IS NOT 1 ${isPlainInteger} THEN ${value} ELSE lading_tagged(${value}) END`;
}

/** SQL that restores invalidly encoded text, given SQL for the result of `untagged`. */
export const decodeRawText = (value: string) =>
  `(SELECT iif(substr(v, 1, ${RAW_TEXT.length / 2}) = x'${RAW_TEXT}', CAST(substr(v, ${RAW_TEXT.length / 2 + 1}) AS TEXT), v) FROM (SELECT ${value} AS v))`;

/** The text is sent as bytes, because a statement cannot contain a NUL. */
export function fromExactText(text: string): string {
  const value = `lading_untagged(x'${Buffer.from(text).toString('hex')}')`;
  return text.startsWith(`${TYPE_TAG}b${RAW_TEXT}`) ? decodeRawText(value) : value;
}
