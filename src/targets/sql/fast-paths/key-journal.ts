import type { Value } from '../../../values/types.js';
import { type PartWriter, TYPE_TAG } from '../../journal.js';
import type { Column } from '../schema.js';
import { TsvEncoder } from '../stage/tsv.js';

const SPACE = 32;

/** Whether the database returns a value of the column exactly as it was loaded. */
export const roundTrips = ({ type, workType, parse, normalize }: Column) =>
  !parse &&
  !normalize &&
  (type.kind === 'text' ? /^\w*(?:text|char)/i.test(workType) : /^(?:integer|date|uuid)$/.test(type.kind));

/** A `char` column drops spaces at the end, and the type tag has a meaning in a journal. */
const isAltered = (value: Value) =>
  typeof value === 'string' && (value.charCodeAt(value.length - 1) === SPACE || value[0] === TYPE_TAG);

/** Writes each row's key to the journal as it is staged, so that the database need not send back those of unchanged rows. */
export class KeyJournal {
  /** It has every row so far, each with its key as the database would return it. */
  isComplete = true;
  readonly #encoder = new TsvEncoder();

  constructor(readonly part: PartWriter) {}

  add(lines: number[], keys: Value[][]): void {
    this.isComplete &&= !keys.some((values) => values.some(isAltered));
    if (this.isComplete) this.part.write(this.#encoder.add({ count: lines.length, columns: [lines, ...keys] }).take());
  }

  end(): void {
    this.part.end();
  }
}
