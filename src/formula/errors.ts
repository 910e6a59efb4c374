import type { IssueCode } from '../core/codes/index.js';
import type { Remedy } from '../core/remedies.js';
import { figure } from '../core/wording.js';
import { MAX_DIGITS, MAX_TEXT_LENGTH } from './limits.js';

const EXCERPT_RADIUS = 40;

function excerpt(text: string, offset: number): string {
  if (text.length <= 2 * EXCERPT_RADIUS) return text;
  const [start, end] = [Math.max(offset - EXCERPT_RADIUS, 0), offset + EXCERPT_RADIUS];
  return `${start > 0 ? '...' : ''}${text.slice(start, end)}${end < text.length ? '...' : ''}`;
}

/** A mistake in the formula itself. `offset` is its index in the formula's text. */
export class FormulaError extends Error {
  override readonly name = 'FormulaError';
  readonly offset: number;

  /** `advice` is one or more whole sentences. */
  constructor(cause: string, text: string, offset: number, advice = '') {
    const character = figure([...text.slice(0, offset)].length + 1);
    const shown = excerpt(text, offset).replace(/\s*\n\s*/g, ' ');
    const position = text.trim() ? `, at character ${character} of ${shown.trim()}` : '';
    super(`${cause}${position}${advice && `. ${advice}`}`);
    this.offset = offset;
  }
}

/** Why a row has no result. It is returned and never thrown, because a file may have very many. */
export class FormulaFailure {
  constructor(
    readonly message: string,
    /** The column whose value caused it, if one did, as named in the formula. */
    readonly column?: string,
    readonly value?: string,
    readonly code: IssueCode = 'formula_failed',
    readonly remedy?: Remedy,
  ) {}
}

/** A value that may be correct, but can be read in several ways. IFERROR does not catch it, or good data would be replaced. */
export class AmbiguityFailure extends FormulaFailure {}

export const TEXT_TOO_LONG = new FormulaFailure(
  `The formula makes a text of more than ${figure(MAX_TEXT_LENGTH)} characters. Check its counts and lengths`,
);
export const TOO_MANY_DIGITS = new FormulaFailure(
  `The formula needs a number of more than ${figure(MAX_DIGITS)} digits. Check the values, or ROUND a part of it`,
);
export const DIVISION_BY_ZERO = new FormulaFailure(
  'The formula divides by zero. Correct the value, or test for zero with IF',
);
