import type { Remedy } from '../core/remedies.js';

/** A value whose type the source knows, so that it is never ambiguous. */
export class TypedValue {
  /** For an error that a setting would avoid. `declare` keeps the field off the many values that have none. */
  declare remedy?: Remedy;

  constructor(
    /** `json` is an array or an object. `error` is a cell such as `#N/A`, which fails any row that uses it. */
    readonly kind: 'number' | 'date' | 'boolean' | 'json' | 'error',
    /**
     * A number has a point and no separators. A date is `2025-03-09`, `2025-03-09 14:05:00.25` or `14:05:00`, perhaps with
     * an offset. A boolean is `true` or `false`. For an error, this continues a sentence that starts with `shown`.
     */
    readonly text: string,
    /** What a text field gets, such as `00501` for the number 501. */
    readonly shown = text,
    /** A spreadsheet shows the number as a percentage: 0.07 as 7%. */
    readonly isPercentage = false,
  ) {}
}

/** A string is text, to be read by the file's notation; an empty one is blank. `null` clears. */
export type Cell = string | TypedValue | null;

export const shownText = (cell: Cell): string => (typeof cell === 'string' ? cell : (cell?.shown ?? ''));
