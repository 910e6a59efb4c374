import { at } from '../../core/lists.js';
import { counted, quoted } from '../../core/wording.js';
import { asString, charactersOf } from './records.js';

export interface FixedColumn {
  name: string | null;
  width: number;
}

/** Cuts lines into cells, and tells which lines cannot be trusted to stand in their columns. */
export class LineSplitter {
  readonly length: number;
  readonly #ends: number[] = [];

  constructor(readonly columns: FixedColumn[]) {
    for (const { width } of columns) this.#ends.push((this.#ends.at(-1) ?? 0) + width);
    this.length = this.#ends.at(-1) ?? 0;
  }

  /** Adds a cell for each column to `cells`. */
  split(text: string | string[], cells: string[] = []): string[] {
    let start = 0;
    for (const end of this.#ends) {
      cells.push(asString(text.slice(start, end)));
      start = end;
    }
    return cells;
  }

  /**
   * For a line of another length than the widths add up to. Editors drop the spaces that end a line, so a short one is
   * sound unless something shows that its values have moved. `model` is an earlier line of the full length.
   */
  alignmentError(written: string, model: string | undefined): string | undefined {
    const { length } = this;
    const text = charactersOf(written);
    const size = text.length;
    if (size > length) {
      const message = `The line has ${counted(size, 'character')} where ${length} belong. Check for a value that is too wide`;
      return asString(text.slice(length)).trim() === '' ? undefined : message;
    }
    if (written.includes('\t')) return 'The line has a tab, so its columns cannot be counted. Put spaces in its place';
    const cells = this.split(text);
    if (Buffer.byteLength(written) === length && this.#differsByBytes(written, cells))
      return 'The line is padded by bytes, and widths count characters. Have it padded by characters';
    const last = this.#ends.findIndex((end) => end > size);
    const cell = at(cells, last);
    const isPaddedWithZeros = /^[-+]?0[\d.,]*$/.test(cell) && /^[-+]?0[\d.,]+$/.test(at(this.split(model ?? ''), last));
    if (!isPaddedWithZeros && !/^ +[-+]?[\d.,]+$/.test(cell)) return undefined;
    return `The line ends in the middle of ${quoted(at(this.columns, last).name ?? `column ${last + 1}`)}. Check for a missing character`;
  }

  #differsByBytes(written: string, cells: string[]): boolean {
    const bytes = Buffer.from(written);
    return this.#ends.some(
      (end, c) => bytes.toString('utf8', this.#ends[c - 1] ?? 0, end).trim() !== at(cells, c).trim(),
    );
  }
}
