import type { SourceSettings } from '../config/schemas/source.js';
import type { Issue } from '../core/errors.js';
import type { Cell } from '../values/typed.js';
import type { Notation } from '../values/types.js';
import type { ItemKinds } from './items.js';

export const MAX_COLUMNS = 2000;
export const MAX_ROW_LENGTH = 16_000_000;

/** A row that goes no further. `cells` is what could be made of it. With `skipped`, it is no data and no fault. */
export type ExcludedRow = Issue & { line: number; cells: Cell[]; skipped?: boolean };

/** Consecutive rows of a file. */
export interface RowBatch {
  /** The line on which each row starts, or an item's position. The nested items of import XML repeat their row's. */
  lines: number[];
  /** The rows' cells, row after row, one for each heading. */
  cells: Cell[];
  /** They are not in `lines`. */
  failures: ExcludedRow[];
  /** How much of the file has been read, from 0 to 1. */
  fraction: number;
}

/** What a mapping needs to know of a source before its first row. */
export interface SourceColumns {
  /** One for each cell of a row; `null` for a column that the settings skip. */
  headings: (string | null)[];
  /** Some cells may be errors. */
  hasErrorCells?: boolean;
  /** What the file or its schema says of how values are written. */
  notation?: Notation;
  /** The headings of nested objects, which their members' columns repeat. */
  objectColumns?: Set<string>;
  /** Present for import XML. */
  items?: ItemKinds;
}

/** A file seen as a table. It knows nothing of targets. */
export interface Source extends SourceColumns {
  /** The header as it is written, if it is a table that has one. */
  header?: string[];
  /** Its headings come from the settings, so they say nothing of whether the file is the right one. */
  hasNoHeader?: boolean;
  /** It holds only the failed rows of another file. */
  isRejects?: boolean;
  /** For such a file: the position of `_error`. */
  errorCell?: number;
  /** The settings that the file itself showed. */
  detectedSettings?: SourceSettings;
  /** Reading the rows may add some. */
  warnings?: Issue[];
  /** Reads the rows from the start. It can be called again. */
  batches(): AsyncIterable<RowBatch>;
}

/** What opening a file goes by, besides its settings. */
export interface SourceContext {
  /** Where the settings' paths start. */
  folder?: string;
  /** The names that columns are hoped to have. They tell the header from the titles. */
  expected?: string[];
  /** For a stylesheet. */
  parameters?: Record<string, string>;
  signal?: AbortSignal;
}
