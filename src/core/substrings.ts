/** V8 copies a shorter substring by itself. */
const MIN_SHARED_LENGTH = 13;

/** A substring that is held would keep its whole chunk of the file in memory. */
export const copyOf = <T extends string | null | undefined>(value: T): T =>
  value && value.length >= MIN_SHARED_LENGTH ? (` ${value}`.slice(1) as T) : value;
