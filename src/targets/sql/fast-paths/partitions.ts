import { at } from '../../../core/lists.js';
import { copyOf } from '../../../core/substrings.js';
import type { Value } from '../../../values/types.js';
import type { RecordRows, RecordSpec } from '../../merge.js';

const MAX_CACHED_PARTITIONS = 100_000;

/** `retire.within` reaches the partitions that the staged rows have, so the first unchanged row of each is staged too. */
export class Partitions {
  /** The values of `retire.within` for which an unchanged row has been kept. */
  readonly #seen = new Set<Value>();

  /** Adds to the positions of the rows that are kept. */
  withFirstRows(spec: RecordSpec, { lines, fields }: RecordRows, kept: number[]): number[] {
    const within = fields.filter((_, f) => spec.retire?.within.includes(at(spec.fields, f).field));
    if (within.length === 0) return kept;
    const staged: number[] = [];
    for (let row = 0, next = 0; row < lines.length; row++) {
      if (kept[next] === row) next++;
      else {
        const partition = within.length === 1 ? at(within, 0)[row] : within.map((values) => values[row]).join('\0');
        if (this.#seen.has(partition)) continue;
        if (this.#seen.size === MAX_CACHED_PARTITIONS) this.#seen.clear();
        this.#seen.add(copyOf(partition));
      }
      staged.push(row);
    }
    return staged;
  }
}
