import type { Input } from '../../sources/input/input.js';
import { type RowWriter, storeRows } from '../../sources/stored-rows/file.js';
import type { Cell } from '../../values/typed.js';

/** Stored rows that are added at any time, with no wait. The first are kept in memory until their file is open. */
export class RowStore {
  readonly #input: Promise<Input>;
  readonly #early: Cell[][] = [];
  #writer: RowWriter | undefined;
  #end = () => {};

  constructor(name: string, headings: string[]) {
    const ended = new Promise<void>((end) => {
      this.#end = end;
    });
    this.#input = storeRows(name, (writer) => {
      writer.headings(headings);
      for (const cells of this.#early.splice(0)) writer.row(cells);
      this.#writer = writer;
      return ended;
    });
    // It is awaited by `finish`. Until then, a failure must not count as unhandled.
    this.#input.catch(() => {});
  }

  row(cells: Cell[]): void {
    if (this.#writer) this.#writer.row(cells);
    else this.#early.push(cells);
  }

  finish(): Promise<Input> {
    this.#end();
    return this.#input;
  }
}
