import type { RowBatch } from '../../sources/source.js';
import type { RawRows } from '../../targets/target.js';
import { type Cell, TypedValue } from '../../values/typed.js';
import type { Column, ColumnSet } from '../bind/column-set.js';
import { cellReader } from './cells.js';

/** What one column's cells were, as far as their text does not tell. */
class CellTypes {
  #hasNumbers = false;
  readonly #errors = new Map<number, TypedValue>();
  /** A bit for each line. */
  readonly #nulls: number[] = [];

  note(line: number, cell: TypedValue | null): void {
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

/** The staging table keeps only text. This gives its rows back their typed numbers, and their nulls and errors where no statement has filled those in. */
export class StagedCells {
  readonly #columns: { cell: number; memory: CellTypes }[];

  constructor(
    readonly sheet: ColumnSet,
    staged: Column[],
  ) {
    this.#columns = staged.map(({ cell }) => ({ cell, memory: new CellTypes() }));
  }

  toStagingRows({ lines, cells }: RowBatch): RawRows {
    const says = cellReader({ trim: this.sheet.settings.trim }, true);
    const width = this.sheet.headings.length;
    const columns = this.#columns.map(({ cell, memory }) =>
      lines.map((line, row) => {
        const value = says(cells[row * width + cell] as Cell);
        if (typeof value !== 'object') return value;
        memory.note(line, value);
        return value?.kind === 'error' ? undefined : value?.shown;
      }),
    );
    return { lines, columns };
  }

  fromStagingRows({ lines, columns }: RawRows): Pick<RowBatch, 'lines' | 'cells'> {
    const width = this.sheet.headings.length;
    const cells = Array<Cell>(lines.length * width).fill('');
    for (const [c, { cell, memory }] of this.#columns.entries())
      for (const [row, line] of lines.entries()) cells[row * width + cell] = memory.cellOf(line, columns[c]?.[row]);
    return { lines, cells };
  }
}
