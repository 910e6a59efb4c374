import { type Cell, TypedValue } from '../../values/typed.js';
import { mapBatches } from '../batches.js';
import type { Source } from '../source.js';

const WITH_POINT = /^-?(\d+\.\d+)$/;

/**
 * A stylesheet writes what it computes, and the typed numbers that it is given, with a decimal point, whatever the file's
 * texts have. So in its output only a number that some text had too is left to the file's notation.
 */
export class InputNumbers {
  readonly #seen = new Set<string>();

  readonly see = <T extends Cell>(cell: T): T => {
    if (typeof cell === 'string' && cell.includes('.'))
      for (const [number] of cell.matchAll(/(?<!\d)\d+\.\d+/g)) this.#seen.add(number);
    return cell;
  };

  typed(output: Source): Source {
    const typedOf = (cell: Cell) => {
      const digits = typeof cell === 'string' ? WITH_POINT.exec(cell) : null;
      return digits && !this.#seen.has(digits[1] ?? '') ? new TypedValue('number', digits[0]) : cell;
    };
    return mapBatches(output, async function* (batches) {
      for await (const batch of batches) yield { ...batch, cells: batch.cells.map(typedOf) };
    });
  }
}
