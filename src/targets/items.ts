// An item is the unit that a merge writes: a whole row, or one of the parts that a row is split into.
// A merge knows each item by a number, which it stores and reports as `line`. Only `Items` knows the file's line.
import { at } from '../core/lists.js';

/** The line of an item that no row of the file gave. */
export const NO_LINE = 0;

export interface Items {
  /** Whether an item's number can differ from its line. */
  readonly areNumbered: boolean;
  /** Takes the line of each new item, in the order of the file, and returns their numbers. */
  add(lines: number[]): number[];
  lineOf(item: number): number;
  /** All the items of the same row, the given one included. They land or fail together. */
  siblingsOf(item: number): number[];
}

/** Each row is one item, and its line is its number, so nothing is kept in memory. */
export const WHOLE_ROWS: Items = {
  areNumbered: false,
  add: (lines) => lines,
  lineOf: (item) => item,
  siblingsOf: (item) => [item],
};

/** Numbers items from 1, so that a row can have several, and an item can have no row. */
export class NumberedItems implements Items {
  readonly areNumbered = true;
  readonly #lines: number[] = [];

  add(lines: number[]): number[] {
    return lines.map((line) => this.#lines.push(line));
  }

  lineOf(item: number): number {
    return at(this.#lines, item - 1);
  }

  siblingsOf(item: number): number[] {
    const line = this.lineOf(item);
    if (line === NO_LINE) return [item];
    let [first, last] = [item, item];
    while (this.#lines[first - 2] === line) first--;
    while (this.#lines[last] === line) last++;
    return Array.from({ length: last - first + 1 }, (_, i) => first + i);
  }
}
