import { at } from '../../lists.js';
import type { Value } from '../../values/types.js';

const MAX_REMEMBERED = 200_000;

type Cell = Value | number;

/**
 * A flat file says the same about a client on each of its order's rows. Only the first of such twins is staged, and it
 * stands for the others. A row is a twin only of the latest row that may have its key, so the last word stays the last.
 */
export class Twins {
  /** By line: the staged line that stands for it, and the next twin. */
  #staged = new Int32Array(1024);
  #next = new Int32Array(1024);
  /** By a key's hash: what its latest row said, and that row's line. */
  readonly #latest = new Map<number, { said: string; line: number }>();
  #previous: { cells: Cell[]; line: number; entry?: { line: number } } | undefined;

  /** Gives the positions of the rows to stage. `hashOf` gives 0 for a row that is no one's twin, and -1 if it cannot tell. */
  sift(lines: number[], columns: Cell[][], hashOf: (row: number) => number): number[] {
    this.#reserve(lines.at(-1) ?? 0);
    const kept: number[] = [];
    for (let row = 0; row < lines.length; row++) {
      const line = at(lines, row);
      let previous = this.#previous;
      let twin: number | undefined;
      if (previous && columns.every((column, c) => column[row] === previous?.cells[c])) {
        twin = previous.line;
      } else {
        const hash = hashOf(row);
        previous = hash === 0 ? undefined : { cells: columns.map((column) => column[row]), line };
        if (previous && hash > 0) {
          const said = previous.cells
            .map((cell) => (typeof cell === 'string' ? `${cell.length}:${cell}` : String(cell)))
            .join();
          const latest = this.#latest.get(hash);
          if (latest?.said === said) twin = latest.line;
          else if (this.#latest.size === MAX_REMEMBERED) this.#latest.clear();
          previous.entry = twin === undefined ? { said, line } : latest;
          if (twin === undefined) this.#latest.set(hash, previous.entry as { said: string; line: number });
        }
        this.#previous = previous;
      }
      if (previous) previous.line = line;
      if (previous?.entry) previous.entry.line = line;
      this.#staged[line] = twin === undefined ? line : at(this.#staged, twin);
      if (twin === undefined) kept.push(row);
      else this.#next[twin] = line;
    }
    return kept;
  }

  /** Lets go of what only `sift` needs. */
  close(): void {
    this.#latest.clear();
    this.#previous = undefined;
  }

  /** Gives 0 for a line that does not have this record. */
  stagedAs(line: number): number {
    return this.#staged[line] ?? 0;
  }

  /** The lines that a staged line stands for, in order. */
  *linesOf(staged: number): Generator<number> {
    for (let line = staged; line !== 0; line = this.#next[line] ?? 0) yield line;
  }

  #reserve(line: number): void {
    if (line < this.#staged.length) return;
    const grown = (list: Int32Array) => {
      const larger = new Int32Array(line * 2);
      larger.set(list);
      return larger;
    };
    this.#staged = grown(this.#staged);
    this.#next = grown(this.#next);
  }
}
