import { HashNumbers } from '../../../core/hash-numbers.js';
import { IntArray } from '../../../core/int-array.js';
import { LineSet } from '../../../core/line-set.js';
import type { Value } from '../../../values/types.js';
import { TO_RESOLVE } from '../../merge.js';
import type { RepeatedKeyDetector } from '../stage/repeated-key-detector.js';
import { type Id, IdList } from './id-list.js';

type Cell = Value | number;

/** Both halves of a hash of each row at these positions. A blank differs from a null. */
function hashesOf(columns: Cell[][], positions: number[]): Int32Array {
  const halves = new Int32Array(2 * positions.length).fill(0x011c9dc5);
  for (const cells of columns) {
    for (let place = 0; place < positions.length; place++) {
      const cell = cells[positions[place] as number];
      const length = typeof cell === 'string' ? cell.length : 0;
      const last = typeof cell === 'number' ? cell : cell === null ? -1 : cell === undefined ? -2 : -3 - length;
      let low = halves[2 * place] as number;
      let high = halves[2 * place + 1] as number;
      for (let i = 0; i <= length; i++) {
        const code = i < length ? (cell as string).charCodeAt(i) : last;
        low = Math.imul(low ^ code, 0x9e3779b1);
        low ^= low >>> 15;
        high = Math.imul(high ^ code, 0x85ebca77);
        high ^= high >>> 13;
      }
      halves[2 * place] = low;
      halves[2 * place + 1] = high;
    }
  }
  return halves;
}

/** The positions of the rows that differ from the row before them, or do not follow it in the file. */
function startsOfRuns(lines: number[], columns: Cell[][]): number[] {
  const starts: number[] = [];
  for (let row = 0; row < lines.length; row++) {
    let isSame = row > 0 && lines[row] === (lines[row - 1] as number) + 1;
    for (let c = 0; isSame && c < columns.length; c++) {
      const cells = columns[c] as Cell[];
      isSame = cells[row] === cells[row - 1];
    }
    if (!isSame) starts.push(row);
  }
  return starts;
}

/**
 * A flat file repeats a parent's values on each child row. This numbers the parents by their keys, and keeps the id of each
 * once its record has those values, whether it had them from the start or a chunk has written them.
 */
export class DistinctParents {
  /** The parents whose rows have a blank key, or do not all have the same values. */
  readonly irregular = new LineSet();
  readonly #numbers = new HashNumbers();
  readonly #numberByLine = new IntArray();
  #lastLine = 0;
  /** By number: both halves of a hash of the first row's values. */
  readonly #valueHashes = new IntArray();
  readonly #ids = new IdList();
  /** The parents that equalled their stored records from the start. */
  readonly #unchanged = new LineSet();
  /** By number: the line under which a chunk has journaled the parent. */
  readonly #journaledLines = new IntArray();

  constructor(readonly keys: RepeatedKeyDetector) {}

  /**
   * Numbers a batch's rows. `keyAt` gives the keys at some positions. Returns the positions where a run of equal rows
   * starts, and those of them that are the first with their key.
   */
  add(lines: number[], values: Cell[][], keyAt: (positions: number[]) => Cell[][]) {
    const starts = startsOfRuns(lines, values);
    const [keyHashes, valueHashes] = [this.keys.hashes(keyAt(starts), starts.length), hashesOf(values, starts)];
    const firsts: number[] = [];
    this.#numbers.prefetch(keyHashes, starts.length);
    for (let i = 0; i < starts.length; i++) {
      const row = starts[i] as number;
      const known = this.#numbers.size;
      const number = this.#numbers.add(keyHashes[2 * i] as number, keyHashes[2 * i + 1] as number);
      const low = valueHashes[2 * i] as number;
      const high = valueHashes[2 * i + 1] as number;
      if (number > known) {
        this.#valueHashes.set(2 * number, low);
        this.#valueHashes.set(2 * number + 1, high);
        firsts.push(row);
      }
      const isSame = this.#valueHashes.get(2 * number) === low && this.#valueHashes.get(2 * number + 1) === high;
      if (!isSame || keyHashes[2 * i] === 0) this.irregular.add(number);
      const end = i + 1 < starts.length ? (starts[i + 1] as number) : lines.length;
      for (let each = row; each < end; each++) this.#numberByLine.set(lines[each] as number, number);
    }
    this.#lastLine = lines.at(-1) ?? this.#lastLine;
    return { starts, firsts };
  }

  numberOf(line: number): number {
    return this.#numberByLine.get(line);
  }

  /** Replaces the values that are still to resolve with the ids of the parents on these lines, where those have one. */
  resolve(values: Value[], lines: number[]): Value[] {
    const resolved = values.slice();
    let [number, id]: [number, string | undefined] = [0, undefined];
    for (let row = 0; row < values.length; row++) {
      if (values[row] !== TO_RESOLVE) continue;
      const next = this.numberOf(lines[row] as number);
      if (next !== number) id = this.#ids.textAt(next);
      number = next;
      if (id !== undefined) resolved[row] = id;
    }
    return resolved;
  }

  /** The same with the parents' numbers, which are known before their ids. */
  numbered(values: Value[], lines: number[]): Cell[] {
    const numbers = new Array<Cell>(values.length);
    for (let row = 0; row < values.length; row++)
      numbers[row] = values[row] === TO_RESOLVE ? this.numberOf(lines[row] as number) : values[row];
    return numbers;
  }

  /** The positions of the lines whose parents have no id yet. With `seen`, which takes parents' numbers, only the first of each. */
  unmerged(lines: number[], seen?: LineSet): number[] {
    const positions: number[] = [];
    for (let row = 0; row < lines.length; row++) {
      const number = this.numberOf(lines[row] as number);
      if (seen?.has(number) || this.#unchanged.has(number) || this.#journaledLines.get(number) !== 0) continue;
      seen?.add(number);
      positions.push(row);
    }
    return positions;
  }

  get unchangedCount(): number {
    return this.#unchanged.size;
  }

  isUnchanged(line: number): boolean {
    return this.#unchanged.has(this.numberOf(line));
  }

  /** Takes the id of each line's parent, where that equals its stored record. */
  setUnchanged(lines: number[], ids: (Id | undefined)[]): void {
    for (let row = 0; row < lines.length; row++) {
      if (ids[row] === undefined) continue;
      const number = this.numberOf(lines[row] as number);
      this.#unchanged.add(number);
      this.#ids.set(number, ids[row]);
    }
  }

  /** The line that stands for this line's parent in the journal, or 0 if no chunk has merged the parent. */
  journaledAs(line: number): number {
    return this.#journaledLines.get(this.numberOf(line));
  }

  /** With no id, it takes back an earlier call, whose write was rolled back. */
  setMerged(line: number, id: string | undefined): void {
    const number = this.numberOf(line);
    this.#journaledLines.set(number, id === undefined ? 0 : line);
    this.#ids.set(number, id);
  }

  /** How many unchanged parents have a line that has landed, and none that the database has counted them for. */
  countUnchanged(hasLanded: (line: number) => boolean, isCounted: (line: number) => boolean): number {
    const [landed, counted] = [new LineSet(), new LineSet()];
    for (let line = 1; line <= this.#lastLine; line++) {
      const number = this.numberOf(line);
      if (!this.#unchanged.has(number) || !hasLanded(line)) continue;
      landed.add(number);
      if (isCounted(line)) counted.add(number);
    }
    return landed.size - counted.size;
  }

  *linesOf(which: 'all' | 'irregular'): Generator<number> {
    if (which === 'irregular' && this.irregular.size === 0) return;
    for (let line = 1; line <= this.#lastLine; line++) {
      const number = this.numberOf(line);
      if (which === 'all' ? number !== 0 : this.irregular.has(number)) yield line;
    }
  }
}
