// Writing in runs, to find what the database refuses.
import type { Rejection, Session } from '../session.js';

/** A statement succeeded, and wrote fewer records than it was given. */
export class RowsDiscardedError extends Error {}

export const refusedRow = ({ message }: Rejection) => `The database refused the row: ${message}`;

export function refusalOf(session: Session, error: unknown): Rejection | undefined {
  if (error instanceof RowsDiscardedError)
    return { kind: 'relation', message: 'a trigger or a policy discarded it without a word' };
  const refusal = session.rejectionOf(error);
  return refusal?.kind === 'denied' ? undefined : refusal;
}

/** The first position at or after `wanted` at which a run can end. Items that share a turn cannot be parted. */
export function endOfRange({ positions }: { positions: ArrayLike<number> }, wanted: number): number {
  let end = Math.min(wanted, positions.length);
  while (end < positions.length && positions[end] === positions[end - 1]) end++;
  return end;
}

/**
 * Writes items in order. A refused run is halved, and a run that lands lets the next be longer,
 * so the cost follows the number of refusals rather than of items.
 */
export async function writeBisecting(
  session: Session,
  positions: ArrayLike<number>,
  write: (from: number, to: number) => Promise<void>,
  onRefusal: (from: number, to: number, refusal: Rejection) => Promise<void> | void,
): Promise<void> {
  let length = positions.length;
  let suspectUntil = 0;
  for (let from = 0; from < positions.length; ) {
    const to = endOfRange({ positions }, from + length);
    try {
      await session.withSavepoint(() => write(from, to));
      length = to < suspectUntil ? Math.ceil((suspectUntil - to) / 2) : length * 2;
    } catch (error) {
      const refusal = refusalOf(session, error);
      if (!refusal) throw error;
      if (positions[from] !== positions[to - 1]) {
        suspectUntil = to;
        length = Math.ceil(Math.min(length, to - from) / 2);
        continue;
      }
      await onRefusal(from, to, refusal);
      [length, suspectUntil] = [4, 0];
    }
    from = to;
  }
}
