import { type Cell, TypedValue } from '../../values/typed.js';
import { mapBatches } from '../batches.js';
import type { Source } from '../source.js';

const WITH_POINT = /^-?(\d+\.\d+)$/;

/**
 * Records the decimal numbers in the input's texts. A stylesheet writes computed and typed numbers with a decimal
 * point, whatever the file uses. So an output number is read by the file's notation only if it also occurs in the
 * input.
 */
export class InputNumbers {
  readonly #seen = new Set<string>();

  readonly observe = <T extends Cell>(cell: T): T => {
    if (typeof cell === 'string' && cell.includes('.'))
      for (const [number] of cell.matchAll(/(?<!\d)\d+\.\d+/g)) this.#seen.add(number);
    return cell;
  };

  withTypedNumbers(output: Source): Source {
    const typedOf = (cell: Cell) => {
      const digits = typeof cell === 'string' ? WITH_POINT.exec(cell) : null;
      return digits && !this.#seen.has(digits[1] ?? '') ? new TypedValue('number', digits[0]) : cell;
    };
    return mapBatches(output, async function* (batches) {
      for await (const batch of batches) yield { ...batch, cells: batch.cells.map(typedOf) };
    });
  }
}
