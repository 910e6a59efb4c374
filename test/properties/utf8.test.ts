import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Utf8Decoder } from '../../src/sources/utf8.js';

const character = fc.constantFrom('a', 'é', '€', '😀', '\ufeff', '\n').map((text) => [...Buffer.from(text)]);
const stray = fc.constantFrom([0x80], [0xc3], [0xc0, 0xaf], [0xed, 0xa0, 0x80], [0xf0, 0x9f], [0xff]);
const bytes = fc
  .array(fc.oneof({ arbitrary: character, weight: 20 }, { arbitrary: stray, weight: 1 }), { minLength: 1 })
  .map((parts) => Buffer.from(parts.flat()));

function outcomeOf(decode: () => string): string | undefined {
  try {
    return decode();
  } catch {
    return undefined;
  }
}

test('UTF-8 is read or refused as the standard decoder does it, wherever it is cut', () => {
  const property = fc.property(bytes, fc.array(fc.nat()), (whole, cuts) => {
    const ends = [0, ...cuts.map((cut) => cut % whole.length).sort((a, b) => a - b), whole.length];
    const decoder = new Utf8Decoder();
    const piece = (end: number, i: number) =>
      decoder.decode(whole.subarray(ends[i], end), { stream: end < whole.length });
    expect(outcomeOf(() => ends.slice(1).map(piece).join(''))).toBe(
      outcomeOf(() => new TextDecoder('utf-8', { fatal: true }).decode(whole)),
    );
  });
  fc.assert(property, { seed: 20_261_231, numRuns: 3000 });
});
