import type { Problem } from '../problems.js';

export const MAX_COLUMNS = 2000;

/** Consecutive rows of a file. */
export interface RowBatch {
  /** The line on which each row starts. */
  lines: number[];
  /** The rows' cells, row after row, one for each heading. */
  cells: string[];
  /** Rows that could not be read as rows. They are not in `lines`. `cells` is what could be made of one. */
  failures: (Problem & { line: number; cells: string[] })[];
  /** How much of the file has been read, from 0 to 1. */
  fraction: number;
}

/** A file seen as a table. It knows nothing of targets. */
export interface Source {
  /** One for each cell of a row; `null` for a column that the settings skip. */
  headings: (string | null)[];
  /** It holds only the failed rows of another file. */
  isRejects?: boolean;
  /** What separates its fields, if it is delimited text. */
  delimiter?: string;
  /** Reads the rows from the start. It can be called again. */
  batches(): AsyncIterable<RowBatch>;
}

export interface SourceSettings {
  format?: 'csv';
  encoding?: string;
  delimiter?: string;
  quote?: string;
  escape?: string;
  header?: boolean | number;
  columns?: (string | null)[];
}
