import type { RowBatch } from '../../sources/source.js';
import type { RawRows } from '../../targets/target.js';
import { type Cell, TypedValue } from '../../values/typed.js';
import type { Column, ColumnSet } from '../bind/column-set.js';
import { cellReader } from './cells.js';

/** What one column's cells lose as text: which were null or errors, and whether any was a typed number. */
class CellTypes {
  #hasNumbers = false;
  readonly #errors = new Map<number, TypedValue>();
  /** A bit for each line. */
  readonly #nulls: number[] = [];

  record(line: number, cell: TypedValue | null): void {
    if (cell === null) {
      while (this.#nulls.length <= line >> 4) this.#nulls.push(0);
      this.#nulls[line >> 4] = (this.#nulls[line >> 4] ?? 0) | (1 << (line & 15));
    } else if (cell.kind === 'error') this.#errors.set(line, cell);
    else this.#hasNumbers ||= cell.kind === 'number';
  }

  cellOf(line: number, text: string | undefined): Cell {
    if (!text) return this.#errors.get(line) ?? ((this.#nulls[line >> 4] ?? 0) & (1 << (line & 15)) ? null : '');
    return this.#hasNumbers && /^-?\d+\.\d+(?:e[+-]?\d+)?$/i.test(text) ? new TypedValue('number', text) : text;
  }
}

/** The staging table keeps only text. This restores typed numbers, and the nulls and errors that no statement replaced. */
export class StagedCells {
  readonly #columns: { cell: number; types: CellTypes }[];

  constructor(
    readonly columnSet: ColumnSet,
    staged: Column[],
  ) {
    this.#columns = staged.map(({ cell }) => ({ cell, types: new CellTypes() }));
  }

  toStagingRows({ lines, cells }: RowBatch): RawRows {
    const readCell = cellReader({ trim: this.columnSet.settings.trim }, true);
    const width = this.columnSet.headings.length;
    const columns = this.#columns.map(({ cell, types }) =>
      lines.map((line, row) => {
        const value = readCell(cells[row * width + cell] as Cell);
        if (typeof value !== 'object') return value;
        types.record(line, value);
        return value?.kind === 'error' ? undefined : value?.shown;
      }),
    );
    return { lines, columns };
  }

  fromStagingRows({ lines, columns }: RawRows): Pick<RowBatch, 'lines' | 'cells'> {
    const width = this.columnSet.headings.length;
    const cells = Array<Cell>(lines.length * width).fill('');
    for (const [c, { cell, types }] of this.#columns.entries())
      for (const [row, line] of lines.entries()) cells[row * width + cell] = types.cellOf(line, columns[c]?.[row]);
    return { lines, cells };
  }
}
