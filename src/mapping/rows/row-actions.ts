import type { RowFailure } from '../../targets/target.js';
import type { Cell } from '../../values/typed.js';

/** What the mapping needs of rows mode, where a row may call a method in place of saving its records. */
export interface RowActionChooser {
  /** The methods that the file's rows can call. */
  readonly methods: { name: string }[];
  /** Gives the action of each of `rows`, by its position in the batch. A row with a method makes no records. */
  assign(
    lines: number[],
    cells: Cell[],
    rows: number[],
    onFailure: (row: number, failure: Omit<RowFailure, 'line'>) => void,
  ): { method?: unknown }[];
}
