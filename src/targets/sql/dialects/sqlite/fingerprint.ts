// SQLite has no hash function of its own.
import type { Database } from 'better-sqlite3';
import type { Dialect } from '../../session.js';

const MAX_FUNCTION_ARGUMENTS = 100;
const [NULL, NUMBER, LONG_INTEGER, TEXT, BYTES] = [1, 2, 3, 4, 5];
const DIGITS = Array.from('ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_', (digit) =>
  digit.charCodeAt(0),
);
const double = new DataView(new ArrayBuffer(8));

const mixLow = (state: number, word: number) => {
  const mixed = Math.imul(state ^ word, 0x85ebca6b);
  return mixed ^ (mixed >>> 15);
};
const mixHigh = (state: number, word: number) => {
  const mixed = Math.imul((state + word) | 0, 0x27d4eb2f);
  return mixed ^ (mixed >>> 13);
};
const digit = (bits: number) => DIGITS[bits & 63] as number;

/**
 * A 64-bit hash of values, with each one's type and length. Numbers are hashed as bits, because printing them is slow.
 */
export function digest(...values: unknown[]): string {
  let [low, high] = [0x011c9dc5, 0x1e3779b9];
  for (const given of values) {
    const value = typeof given === 'bigint' && Number.isSafeInteger(Number(given)) ? Number(given) : given;
    let tag = NULL;
    if (typeof value === 'number') {
      double.setFloat64(0, value);
      low = mixLow(mixLow(low, double.getInt32(0)), double.getInt32(4));
      high = mixHigh(mixHigh(high, double.getInt32(0)), double.getInt32(4));
      tag = NUMBER;
    } else if (value !== null) {
      const kind = typeof value === 'string' ? TEXT : typeof value === 'bigint' ? LONG_INTEGER : BYTES;
      const text =
        typeof value === 'string' ? value : kind === BYTES ? (value as Buffer).toString('latin1') : String(value);
      for (let i = 0; i < text.length; i += 2) {
        const pair = text.charCodeAt(i) | (i + 1 < text.length ? text.charCodeAt(i + 1) << 16 : 0);
        low = mixLow(low, pair);
        high = mixHigh(high, pair);
      }
      tag = kind | (text.length << 3);
    }
    low = mixLow(low, tag);
    high = mixHigh(high, tag);
  }
  // biome-ignore format: one half to a line
  return String.fromCharCode(
    digit(low), digit(low >>> 6), digit(low >>> 12), digit(low >>> 18), digit(low >>> 24),
    digit(high), digit(high >>> 6), digit(high >>> 12), digit(high >>> 18), digit(high >>> 24),
    digit((low >>> 30) | ((high >>> 30) << 2)),
  );
}

export function addFingerprintFunctions(db: Database): void {
  db.function('lading_digest', { deterministic: true, safeIntegers: true, varargs: true }, digest);
}

function digestOf(values: string[]): string {
  if (values.length <= MAX_FUNCTION_ARGUMENTS) return `lading_digest(${values})`;
  return digestOf([digestOf(values.slice(0, MAX_FUNCTION_ARGUMENTS)), ...values.slice(MAX_FUNCTION_ARGUMENTS)]);
}

export const fingerprint: Dialect['fingerprint'] = (values) => digestOf(values.map(([value]) => value));
