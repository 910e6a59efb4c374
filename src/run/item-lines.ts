import { at } from '../core/lists.js';

/**
 * A merge knows a row by its line, and a row of import XML can hold many items of one record. So each item is numbered as a
 * line of its own, and this leads back from those numbers to the rows.
 */
export class ItemLines {
  /** By number, less one. */
  readonly #rows: number[] = [];

  number(lines: number[]): number[] {
    return lines.map((line) => this.#rows.push(line));
  }

  readonly rowOf = (item: number): number => at(this.#rows, item - 1);

  readonly groupOf = (item: number): number[] => {
    const row = this.rowOf(item);
    let first = item;
    while (this.#rows[first - 2] === row) first--;
    const group: number[] = [];
    while (this.#rows[first + group.length - 1] === row) group.push(first + group.length);
    return group;
  };
}
