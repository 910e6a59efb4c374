export const MAX_FORMULA_LENGTH = 8192;
export const MAX_NESTING = 64;
export const MAX_TEXT_LENGTH = 1_000_000;
export const MAX_DIGITS = 1000;
/** The significant digits of a non-terminating decimal, such as a third. */
export const PRECISION = 34;
/** However large such a number is, it keeps this many decimals. */
export const MIN_DECIMALS = 10;
