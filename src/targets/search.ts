// A filtered read of a table, in terms that any target can answer.
import type { Cell } from '../values/typed.js';
import type { Field, Table } from './tables.js';

export type Comparison = 'eq' | 'ne' | 'gt' | 'gte' | 'lt' | 'lte' | 'in';

export interface Search {
  table: Table;
  fields: Field[];
  /** All must hold. A value is canonical text, or `null` for empty. Each has one value, except `in`, which has any number. */
  where: {
    field: Field;
    is: Comparison;
    values: (string | null)[];
    /** The key that the field points at, whose collation then decides. */
    key?: Field;
  }[];
  sort?: { field: Field; descending: boolean }[];
  limit?: number;
}

/** A page of records, with one cell for each of the search's `fields`. */
export type SearchPage = Cell[][];
