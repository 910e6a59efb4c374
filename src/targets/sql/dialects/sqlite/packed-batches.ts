// Packs batches to send to another thread. Copying one long string is much quicker than copying many short ones.
import type { LoadBatch } from '../../session.js';

type List = LoadBatch['columns'][number];

/** A null has the length -1. */
type JoinedColumn = { text: string; lengths: Int32Array };

export interface PackedBatch {
  count: number;
  parts: (JoinedColumn | { list: List })[];
}

function joinColumn(list: List): PackedBatch['parts'][number] {
  if (!Array.isArray(list)) return { list };
  const lengths = new Int32Array(list.length);
  for (let i = 0; i < list.length; i++) {
    const value: List[number] = list[i];
    if (typeof value === 'number') return { list };
    lengths[i] = typeof value === 'string' ? value.length : -1;
  }
  return { text: list.join(''), lengths };
}

function splitColumn({ text, lengths }: JoinedColumn): List {
  const values = new Array<string | null>(lengths.length);
  for (let i = 0, start = 0; i < lengths.length; i++) {
    const length = lengths[i] as number;
    values[i] = length < 0 ? null : text.slice(start, start + length);
    start += Math.max(length, 0);
  }
  return values;
}

export const packBatch = ({ count, columns }: LoadBatch): PackedBatch => ({ count, parts: columns.map(joinColumn) });

export const unpackBatch = ({ count, parts }: PackedBatch): LoadBatch => ({
  count,
  columns: parts.map((part) => ('list' in part ? part.list : splitColumn(part))),
});
