// Any SQLite column can hold a value of any kind, so a text that is to bring one back must sometimes say which.
import type { Database } from 'better-sqlite3';
import { TYPE_TAG } from '../../../journal.js';
import type { Column } from '../../schema.js';

/** Text that is not valid in the database's encoding cannot pass through a string. It travels as these bytes and its own. */
const RAW_TEXT = '016c6164696e67007261770001';

function tagged(value: unknown): string | null {
  if (value === null) return null;
  if (value instanceof Uint8Array) return `${TYPE_TAG}b${Buffer.from(value).toString('hex')}`;
  return `${TYPE_TAG}${{ bigint: 'i', number: 'r' }[String(typeof value)] ?? 't'}${value}`;
}

/** A value that one of Lading's own queries gave. Those spell out the bytes that they expect, so any others are tagged. */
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

/** Text stays as it is, and so does an integer where the column's affinity will turn it back. */
export function exactText(value: string, { workType, untyped }: Column): string {
  const isPlainInteger = !untyped && /^(?:INT|NUMERIC)/.test(workType) ? `OR typeof(${value}) = 'integer'` : '';
  const isRaw = `${value} GLOB '*[^ -~]*' AND ${value} COLLATE BINARY <> lading_same(${value})`;
  return `CASE WHEN typeof(${value}) = 'text' AND ${isRaw} THEN char(1) || 'b${RAW_TEXT}' || hex(${value})
    WHEN typeof(${value}) = 'text' AND unicode(${value}) IS NOT 1 ${isPlainInteger} THEN ${value} ELSE lading_tagged(${value}) END`;
}

/** SQL that turns raw text back, given SQL for what `untagged` gave. */
export const decodeRawText = (value: string) =>
  `(SELECT iif(substr(v, 1, ${RAW_TEXT.length / 2}) = x'${RAW_TEXT}', CAST(substr(v, ${RAW_TEXT.length / 2 + 1}) AS TEXT), v) FROM (SELECT ${value} AS v))`;

/** The text travels as bytes, since a statement cannot hold a NUL. */
export function fromExactText(text: string): string {
  const value = `lading_untagged(x'${Buffer.from(text).toString('hex')}')`;
  return text.startsWith(`${TYPE_TAG}b${RAW_TEXT}`) ? decodeRawText(value) : value;
}
