// SQLite has no hash function of its own.
import type { Database } from 'better-sqlite3';
import type { Dialect } from '../../session.js';

/** SQLite limits the arguments of a function. */
const MOST_ARGUMENTS = 100;
const [NULL, NUMBER, LONG_INTEGER, TEXT, BYTES] = [1, 2, 3, 4, 5];
const DIGITS = Array.from('ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_', (digit) =>
  digit.charCodeAt(0),
);
const double = new DataView(new ArrayBuffer(8));

const stirLow = (state: number, word: number) => {
  const mixed = Math.imul(state ^ word, 0x85ebca6b);
  return mixed ^ (mixed >>> 15);
};
const stirHigh = (state: number, word: number) => {
  const mixed = Math.imul((state + word) | 0, 0x27d4eb2f);
  return mixed ^ (mixed >>> 13);
};
const digit = (bits: number) => DIGITS[bits & 63] as number;

/** A 64-bit hash of values, with the kind and the length of each. It takes them as they are, as printing them costs more than all the rest. */
export function digest(...values: unknown[]): string {
  let [low, high] = [0x011c9dc5, 0x1e3779b9];
  for (const given of values) {
    const value = typeof given === 'bigint' && Number.isSafeInteger(Number(given)) ? Number(given) : given;
    let tag = NULL;
    if (typeof value === 'number') {
      double.setFloat64(0, value);
      low = stirLow(stirLow(low, double.getInt32(0)), double.getInt32(4));
      high = stirHigh(stirHigh(high, double.getInt32(0)), double.getInt32(4));
      tag = NUMBER;
    } else if (value !== null) {
      const kind = typeof value === 'string' ? TEXT : typeof value === 'bigint' ? LONG_INTEGER : BYTES;
      const text =
        typeof value === 'string' ? value : kind === BYTES ? (value as Buffer).toString('latin1') : String(value);
      for (let i = 0; i < text.length; i += 2) {
        const pair = text.charCodeAt(i) | (i + 1 < text.length ? text.charCodeAt(i + 1) << 16 : 0);
        low = stirLow(low, pair);
        high = stirHigh(high, pair);
      }
      tag = kind | (text.length << 3);
    }
    low = stirLow(low, tag);
    high = stirHigh(high, tag);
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
  if (values.length <= MOST_ARGUMENTS) return `lading_digest(${values})`;
  return digestOf([digestOf(values.slice(0, MOST_ARGUMENTS)), ...values.slice(MOST_ARGUMENTS)]);
}

export const fingerprint: Dialect['fingerprint'] = (values) => digestOf(values.map(([value]) => value));
