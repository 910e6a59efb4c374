import { at } from '../../core/lists.js';
import { counted, quoted } from '../../core/wording.js';
import { asString, charactersOf } from './records.js';

export interface FixedColumn {
  name: string | null;
  width: number;
}

/** Splits lines into cells by width, and detects lines whose values may have shifted. */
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
   * Checks a line whose length is not the sum of the widths. Editors drop trailing spaces, so a short line is valid
   * unless there is evidence that its values have shifted. `fullLine` is an earlier line of the full length.
   */
  alignmentError(line: string, fullLine: string | undefined): string | undefined {
    const { length } = this;
    const text = charactersOf(line);
    const size = text.length;
    if (size > length) {
      const message = `The line has ${counted(size, 'character')} where ${length} belong. Check for a value that is too wide`;
      return asString(text.slice(length)).trim() === '' ? undefined : message;
    }
    if (line.includes('\t')) return 'The line has a tab, so its columns cannot be counted. Put spaces in its place';
    const cells = this.split(text);
    if (Buffer.byteLength(line) === length && this.#differsByBytes(line, cells))
      return 'The line is padded by bytes, and widths count characters. Have it padded by characters';
    const last = this.#ends.findIndex((end) => end > size);
    const cell = at(cells, last);
    const isPaddedWithZeros =
      /^[-+]?0[\d.,]*$/.test(cell) && /^[-+]?0[\d.,]+$/.test(at(this.split(fullLine ?? ''), last));
    if (!isPaddedWithZeros && !/^ +[-+]?[\d.,]+$/.test(cell)) return undefined;
    return `The line ends in the middle of ${quoted(at(this.columns, last).name ?? `column ${last + 1}`)}. Check for a missing character`;
  }

  #differsByBytes(line: string, cells: string[]): boolean {
    const bytes = Buffer.from(line);
    return this.#ends.some(
      (end, c) => bytes.toString('utf8', this.#ends[c - 1] ?? 0, end).trim() !== at(cells, c).trim(),
    );
  }
}
