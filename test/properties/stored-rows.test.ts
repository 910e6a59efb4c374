import fc from 'fast-check';
import { expect, test } from 'vitest';
import { openStoredRows, storeRows } from '../../src/sources/stored-rows/file.js';
import { type Cell, TypedValue } from '../../src/values/typed.js';

const short = fc.string({ unit: fc.constantFrom(...'a \\\t\n\rN#@*{é€😀\x01\x7f'), maxLength: 6 });
// Some are longer than a block, and one that is not ASCII is three times as long in bytes.
const text = fc.oneof(
  { arbitrary: short, weight: 30 },
  { arbitrary: short.map((part) => part.repeat(30_000)), weight: 1 },
);
const kind = fc.constantFrom('number', 'date', 'boolean', 'json', 'error');
const cell: fc.Arbitrary<Cell> = fc.oneof(
  text,
  fc.constant(null),
  fc.tuple(kind, text, fc.option(short, { nil: undefined })).map((parts) => new TypedValue(...parts)),
);
const rows = fc
  .integer({ min: 1, max: 4 })
  .chain((width) => fc.array(fc.array(cell, { minLength: width, maxLength: width }), { minLength: 1 }));

test('stored rows read back as they were written', () =>
  fc.assert(
    fc.asyncProperty(rows, async (written) => {
      const input = await storeRows('rows', async (writer) => {
        writer.headings((written[0] ?? []).map((_, i) => `c${i}`));
        for (const cells of written) writer.row(cells);
      });
      const read = { lines: [] as number[], cells: [] as Cell[] };
      for await (const { lines, cells } of (await openStoredRows(input)).batches()) {
        read.lines.push(...lines);
        read.cells.push(...cells);
      }
      await input.close();
      expect(read).toEqual({ lines: written.map((_, i) => i + 1), cells: written.flat() });
    }),
    { seed: 1, numRuns: 300 },
  ));
