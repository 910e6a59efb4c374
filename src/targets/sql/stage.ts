import { at } from '../../lists.js';
import type { Value } from '../../values/types.js';
import { KeyWatch } from './key-watch.js';
import type { LoadBatch, WorkColumn } from './session.js';
import type { Shape, Slot } from './shape.js';
import type { Verdicts } from './verdicts.js';
import { GROUP, integer, LINE, type WorkTable, type WorkTables } from './work.js';

/** Set on a staged row whose key may be an earlier row's. */
export const AGAIN = 'lading_again';

const textOf = (slot: Slot) => `${slot.name}_text`;

/** The work table that a record's rows are loaded into. */
export class Stage {
  /** How many rows it holds that stand for a record by themselves. */
  singles = 0;
  readonly keys: KeyWatch;
  readonly #unparsed: Slot[];
  readonly #loaded: WorkColumn[];

  private constructor(
    readonly table: WorkTable,
    readonly shape: Shape,
    readonly work: WorkTables,
  ) {
    this.keys = new KeyWatch(
      shape.key.map((slot) => slot.column),
      shape.keyComparesAsColumns,
    );
    this.#unparsed = shape.slots.filter((slot) => slot.column.parse);
    this.#loaded = [
      integer(LINE),
      integer(AGAIN),
      ...shape.slots.map(
        (slot): WorkColumn => (slot.column.parse ? Stage.#asText(slot) : { name: slot.name, like: slot.column }),
      ),
      ...shape.masks.map(integer),
    ];
  }

  /** It has a candidate's columns too, so that where nothing can match, it serves as the changes with no copy. */
  static async create(shape: Shape, work: WorkTables): Promise<Stage> {
    const texts = shape.slots.filter((slot) => slot.column.parse).map(Stage.#asText);
    return new Stage(await work.create('stage', [...shape.candidateColumns, integer(AGAIN), ...texts]), shape, work);
  }

  static #asText(slot: Slot): WorkColumn {
    return { name: textOf(slot), like: 'text' };
  }

  load(batches: AsyncIterable<LoadBatch> | LoadBatch[]): Promise<void> {
    return this.work.session.load(this.table.sql, this.#loaded, batches);
  }

  /** Lays rows out for `load`, and notes what their fields hold. */
  layOut(lines: number[], fields: Value[][]): LoadBatch {
    const { slots, masks, spec } = this.shape;
    const count = lines.length;
    const bits = new Map(masks.map((mask) => [mask, new Int32Array(count)]));
    slots.forEach(({ seen, mask, bit }, f) => {
      const values = at(fields, f);
      const cleared = bits.get(mask);
      for (let row = 0; row < count; row++) {
        const value = values[row];
        if (value === undefined) seen.blank = true;
        else if (value !== null) seen.value = true;
        else {
          seen.clear = true;
          if (cleared) cleared[row] = at(cleared, row) | bit;
        }
      }
    });
    this.singles += count;
    const key = spec.key.map((f) => at(fields, f));
    return { count, columns: [lines, key.length > 0 ? this.keys.look(key, count) : [], ...fields, ...bits.values()] };
  }

  /** Has the database read the values that only it can, and fails the rows where it cannot. */
  async finish(verdicts: Verdicts): Promise<void> {
    const { session } = this.work;
    for (const slot of this.#unparsed.filter(({ seen }) => seen.value)) {
      const text = textOf(slot);
      const lines: number[] = [];
      await session.findUnreadable?.(this.table.sql, text, slot.column, ([line, value = null, reason]) => {
        lines.push(Number(line));
        verdicts.fail(Number(line), { slots: [slot], message: (shown) => `${shown} does not fit: ${reason}` }, [value]);
      });
      const bad = await this.work.fill('unreadable', { [LINE]: lines.sort((a, b) => a - b) });
      await session.run(
        `UPDATE ${this.table.sql} SET ${slot.name} = ${slot.column.parse?.(text)}
         WHERE ${text} IS NOT NULL AND NOT EXISTS (SELECT 1 FROM ${bad.sql} b WHERE b.${LINE} = ${this.table.name}.${LINE})`,
      );
      await this.work.drop(bad);
    }
    await this.work.analyze(this.table, [LINE, GROUP, 'lading_id0', ...this.shape.key.map((slot) => slot.name)]);
  }
}
