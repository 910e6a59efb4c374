// Helpers for the rows of a batch, which are kept column by column.
import { copyOf } from '../../../core/substrings.js';
import type { Value } from '../../../values/types.js';
import { type RecordRows, TO_RESOLVE } from '../../merge.js';
import type { StagingLayout } from '../stage/layout.js';

export function copyRows(rows: RecordRows): RecordRows {
  const copied = (values: Value[]) => values.map(copyOf);
  return { ...rows, fields: rows.fields.map(copied), inputs: rows.inputs.map(copied) };
}

/** The positions of the rows in which a lookup or a ref has not supplied its value yet. One may be listed twice. */
export function unresolvedRows({ spec }: StagingLayout, { fields }: RecordRows): number[] {
  const positions: number[] = [];
  for (const [f, { ref, lookup }] of spec.fields.entries()) {
    const values = (ref || lookup) && fields[f];
    if (!values) continue;
    for (let row = values.indexOf(TO_RESOLVE); row >= 0; row = values.indexOf(TO_RESOLVE, row + 1)) positions.push(row);
  }
  return positions;
}

export const cellCountOf = (records: RecordRows[]) =>
  records.reduce((sum, { lines, fields }) => sum + (lines.length + 1) * fields.length, 0);
