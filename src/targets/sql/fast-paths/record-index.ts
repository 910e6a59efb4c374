import { randomInt } from 'node:crypto';
import { HashNumbers } from '../../../core/hash-numbers.js';
import type { Value } from '../../../values/types.js';
import { decodeCells, TYPE_TAG } from '../../journal.js';
import { RowHasher } from '../journal/row-hash.js';
import { TsvHasher } from '../journal/tsv-hasher.js';
import type { Column } from '../schema.js';
import type { Session } from '../session.js';
import { type Id, IdList } from './id-list.js';

/** Whether Node can copy a value of the column as text. A SQLite column can hold one of another type. */
export const isCopyable = (value: string | null | undefined, { type }: Column): value is string =>
  !!value && (type.kind === 'integer' ? /^-?\d+$/.test(value) : value[0] !== TYPE_TAG);

function idIn(cell: Id, column: Column): Id | undefined {
  if (typeof cell === 'number') return cell;
  const text = cell.includes('\\') ? decodeCells(cell)[0] : cell;
  return isCopyable(text, column) ? text : undefined;
}

/** Finds a stored record's value in one column by its values in some others, without asking the database. */
export class RecordIndex {
  readonly #hasher: RowHasher;
  readonly #numbers = new HashNumbers();
  readonly #values = new IdList();

  constructor(
    readonly session: Session,
    by: Column[],
    readonly returns: Column,
  ) {
    // With a new seed each time, a hash collision does not recur in the next run.
    this.#hasher = new RowHasher(by, session.dialect, randomInt(2 ** 31));
  }

  /** Reads the records `t` of a FROM clause. */
  async scan(from: string): Promise<void> {
    const { session, returns } = this;
    const cells: Id[] = [];
    const hasher = new TsvHasher(this.#hasher.seed, (cell) => cells.push(cell));
    const value = session.dialect.exactText(`t.${returns.sql}`, returns);
    await session.dump(`SELECT ${value}, ${this.#hasher.printed} ${from}`, (chunk) => {
      const halves = hasher.push(chunk);
      this.#numbers.prefetch(halves, cells.length);
      for (let i = 0; i < cells.length; i++) {
        const known = this.#numbers.size;
        const number = this.#numbers.add(halves[2 * i] as number, halves[2 * i + 1] as number);
        this.#values.set(number, number > known ? idIn(cells[i] as Id, returns) : undefined);
      }
      cells.length = 0;
    });
  }

  /** Takes a list for each column. Gives a value only where a record is spelled exactly as the row is. */
  find(lists: Value[][], count: number): (Id | undefined)[] {
    return this.#find(lists, count, (number) => this.#values.get(number));
  }

  findTexts(lists: Value[][], count: number): (string | undefined)[] {
    return this.#find(lists, count, (number) => this.#values.textAt(number));
  }

  #find<T>(lists: Value[][], count: number, valueAt: (number: number) => T): T[] {
    const halves = this.#hasher.hashColumns(lists, count);
    const values = new Array<T>(count);
    this.#numbers.prefetch(halves, count);
    for (let row = 0; row < count; row++)
      values[row] = valueAt(this.#numbers.find(halves[2 * row] as number, halves[2 * row + 1] as number));
    return values;
  }
}
