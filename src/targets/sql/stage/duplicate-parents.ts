import { at } from '../../../core/lists.js';
import type { Value } from '../../../values/types.js';

const MAX_REMEMBERED = 200_000;
/** If so many keys go by and none comes back, the file keeps its twins together, and remembering is not worth its cost. */
const PATIENCE = 50_000;

type Cell = Value | number;

/** Rows that say the same, and the line of the latest. */
interface Run {
  line: number;
  said?: string;
}

/**
 * A flat file says the same about a client on each of its order's rows. Only the first of such twins is staged, and it
 * stands for the others. A row is a twin only of the latest row that may have its key, so the last word stays the last.
 */
export class DuplicateParents {
  /** By line: the staged line that stands for it, and the next twin. */
  #staged = new Int32Array(1024);
  #next = new Int32Array(1024);
  /** By a key's hash. */
  #latest: Map<number, Run> | undefined = new Map();
  #hasPaid = false;
  #previous: Run | undefined;
  readonly #previousCells: Cell[] = [];

  /** Gives the positions of the rows to stage. `hashOf` gives 0 for a row that is no one's twin, and -1 if it cannot tell. */
  deduplicate(lines: number[], columns: Cell[][], hashOf: (row: number) => number): number[] {
    this.#reserve(lines.at(-1) ?? 0);
    const cells = this.#previousCells;
    const kept: number[] = [];
    for (let row = 0; row < lines.length; row++) {
      const line = at(lines, row);
      let isNext = this.#previous !== undefined;
      for (let c = 0; c < columns.length; c++) {
        const cell = at(columns, c)[row];
        isNext &&= cell === cells[c];
        cells[c] = cell;
      }
      if (!isNext) this.#previous = this.#runFor(hashOf(row), line);
      const twin = this.#previous?.line ?? line;
      if (this.#previous) this.#previous.line = line;
      this.#staged[line] = twin === line ? line : at(this.#staged, twin);
      if (twin === line) kept.push(row);
      else this.#next[twin] = line;
    }
    return kept;
  }

  /** Lets go of what only `sift` needs. */
  close(): void {
    this.#latest = undefined;
  }

  /** Gives 0 for a line that does not have this record. */
  stagedAs(line: number): number {
    return this.#staged[line] ?? 0;
  }

  /** The lines that a staged line stands for, in order. */
  *linesOf(staged: number): Generator<number> {
    for (let line = staged; line !== 0; line = this.#next[line] ?? 0) yield line;
  }

  /** Each line that was not staged itself, with the line that stands for it. */
  *pairs(): Generator<[line: number, staged: number]> {
    for (let line = 0; line < this.#staged.length; line++)
      if (this.stagedAs(line) !== 0 && this.stagedAs(line) !== line) yield [line, this.stagedAs(line)];
  }

  /** The run that the row in `previousCells` carries on, or else a new one. */
  #runFor(hash: number, line: number): Run | undefined {
    const latest = this.#latest;
    if (hash <= 0 || !latest) return hash === 0 ? undefined : { line };
    // Each text has its length before it, so that two rows cannot read alike by accident.
    const said = this.#previousCells
      .map((cell) => (typeof cell === 'string' ? `${cell.length}:${cell}` : String(cell)))
      .join();
    let run = latest.get(hash);
    if (run?.said === said) {
      this.#hasPaid = true;
      return run;
    }
    if (latest.size === MAX_REMEMBERED) latest.clear();
    if (latest.size === PATIENCE && !this.#hasPaid) this.close();
    run = { line, said };
    latest.set(hash, run);
    return run;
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
