import { LineSet } from '../../core/line-set.js';
import { at } from '../../core/lists.js';
import type { Value } from '../../values/types.js';
import { ASKED, type Field, type RecordRows } from '../target.js';
import { comesBackAsGiven, type KeyList } from './fast-paths/key-list.js';
import { KeyWatch } from './key-watch.js';
import type { Column } from './schema.js';
import type { LoadBatch, LoadBatches, WorkColumn } from './session.js';
import { carrier, type Shape, type Slot, workColumns } from './shape.js';
import { AGAIN, type Stage, stageColumns } from './stage.js';
import { Twins } from './twins.js';
import { type Fail, failureOf, type Verdicts } from './verdicts.js';
import { GROUP, integer, LINE, type WorkTable, type WorkTables } from './work.js';

const textOf = ({ name }: Slot): WorkColumn => ({ name: `${name}_text`, like: 'text' });

/** Set where a row asks for a field's `ref` or `lookup`. For a `ref`, it is the line that the other record is staged under. */
export const askOf = ({ name }: Slot) => `${name}_ask`;

const isIntegerIdOf = ({ identity, urn }: Shape, field: Field) =>
  !urn && identity.length === 1 && identity[0]?.column === field && field.type.kind === 'integer';

/** A record's rows as they were loaded. Each pass starts from them. */
export class Intake {
  /** The slots whose values come from other records or tables, each with what its lookup searches by. */
  readonly derived = new Map<Slot, Slot[]>();
  readonly twins: Twins | undefined;
  /** The lines that were laid out. */
  readonly lines = new LineSet();
  keyList: KeyList | undefined;
  /** How many rows were not staged, because their records already held what they say. */
  spared = 0;
  #table: WorkTable | undefined;
  #count = 0;
  readonly #keys: KeyWatch;
  readonly #knownKey: Slot[];
  /** The parts of the key that are a parent's id. The line that the parent is staged under stands in for it. */
  readonly #parentsInKey = new Map<Slot, Intake>();
  /** The slots that are loaded, in the order of their lists. */
  readonly #given: Slot[];

  /** `parents` has the intake of each record that this one refers to. With `isParent`, twins are staged once. */
  constructor(
    readonly shape: Shape,
    readonly work: WorkTables,
    readonly verdicts: Verdicts,
    readonly parents: Map<number, Intake>,
    isParent: boolean,
  ) {
    const { spec, slots, key, urn } = shape;
    for (const [f, { ref, lookup }] of spec.fields.entries()) {
      const inputs = lookup?.by.map(({ field, column }, i) => carrier(`lading_f${f}_by${i}`, field as Column, column));
      if (ref || lookup) this.derived.set(at(slots, f), inputs ?? []);
    }
    this.#given = [...slots, ...[...this.derived.values()].flat(), ...(urn ? [urn.name] : [])];
    this.#knownKey = urn ? [] : key.filter((slot) => !this.derived.has(slot));
    for (const slot of urn ? [] : key) {
      const { ref } = at(spec.fields, slots.indexOf(slot));
      const parent = ref && parents.get(ref.record);
      if (parent && isIntegerIdOf(parent.shape, ref.returns) && slot.column.type.kind === 'integer')
        this.#parentsInKey.set(slot, parent);
    }
    this.#keys = new KeyWatch(
      [...this.#knownKey, ...this.#parentsInKey.keys()].map(({ column }) => column),
      shape.keyComparesAsColumns && !urn,
    );
    // A row that repeats a new parent is the first to write its `on: update` fields, so it has to be staged.
    this.twins = isParent && !slots.some(({ on }) => on === 'update') ? new Twins() : undefined;
  }

  get table(): WorkTable {
    return this.#table as WorkTable;
  }

  /** The rows as a stage. They can serve as one as they are, unless they have values still to be found. */
  get stage(): Stage {
    const { alarms } = this.#keys;
    // Two lines are two ids only if no two of the parent's staged rows are one record.
    const blind = this.#keys.blind || [...this.#parentsInKey.values()].some(({ stage }) => stage.repeats !== 'none');
    const repeats = blind || this.#knownKey.length < this.shape.key.length ? 'unknown' : 'flagged';
    return {
      table: this.table,
      singles: this.#count,
      repeats: this.shape.key.length > 0 && (blind || alarms > 0) ? repeats : 'none',
    };
  }

  /** Whether each row is staged, with a key that is known as it streams past. */
  get canListKeys(): boolean {
    const { key } = this.shape;
    const isKnown = key.length > 0 && this.#knownKey.length === key.length;
    return isKnown && !this.twins && key.every(({ column }) => comesBackAsGiven(column));
  }

  /** Whether all keys so far can be told apart by their hashes, and are spelled as their records would spell them. */
  get knowsKeys(): boolean {
    return !this.#keys.blind && this.keyList?.isWhole !== false;
  }

  expect(rows: number): void {
    if (this.shape.key.length > 0 && !this.twins) this.#keys.expect(rows);
  }

  /** Call it for every row of the file, whether or not that is laid out. */
  list(rows: RecordRows): void {
    this.keyList?.add(rows.lines, this.#keyOf(rows.fields));
  }

  hashKeys({ lines, fields }: RecordRows): Int32Array {
    return this.#keys.hashes(this.#keyOf(fields), lines.length);
  }

  /** Whether a row that was laid out has a key with this hash. */
  hasKey(low: number, high: number): boolean {
    return this.#keys.has(low, high);
  }

  async open(): Promise<void> {
    const extra = [...workColumns([...this.derived.values()].flat()), ...this.#asks, ...this.#unparsed.map(textOf)];
    this.#table = await this.work.create('intake', [...stageColumns(this.shape), ...extra]);
  }

  load(batches: LoadBatches): Promise<void> {
    const values = this.#given.flatMap((slot) => (slot.column.parse ? textOf(slot) : workColumns([slot])));
    const columns = [integer(LINE), integer(AGAIN), ...values, ...this.#asks, ...this.shape.masks.map(integer)];
    return this.work.session.load(this.table.sql, columns, batches);
  }

  /** Lays rows out for `load`, and notes what their fields hold. */
  layOut(rows: RecordRows): LoadBatch {
    const { slots, masks, spec, key } = this.shape;
    let { lines } = rows;
    let lists: (Value | number)[][] = [...rows.fields, ...rows.inputs, ...(rows.urns ? [rows.urns] : [])];
    for (const slot of this.derived.keys()) {
      const f = slots.indexOf(slot);
      const { ref, lookup } = at(spec.fields, f);
      const twins = ref && this.parents.get(ref.record)?.twins;
      lists.push(
        at(rows.fields, f).map((value, row) => {
          if (value !== ASKED) return undefined;
          const line = ref ? at(rows.refLines?.[f] ?? lines, row) : 1;
          return twins ? this.#parentOf(twins, line, slot) : line;
        }),
      );
      // A default of null clears. The bit that says so is read only where nothing is found.
      lists[f] = at(rows.fields, f).map((value) =>
        value === ASKED ? (lookup?.default === null ? null : undefined) : value,
      );
      slot.seen.value = true;
    }
    if (this.twins) {
      const known = this.#keyOf(lists);
      const hashOf = (row: number) => {
        const hash = key.length === 0 ? 0 : this.#keys.hash(known, row);
        return hash !== 0 && this.#keys.blind ? -1 : hash;
      };
      const kept = this.twins.sift(lines, lists, hashOf);
      lines = kept.map((row) => at(lines, row));
      lists = lists.map((list) => kept.map((row) => list[row]));
    }

    const count = lines.length;
    const bits = new Map(masks.map((mask) => [mask, new Int32Array(count)]));
    slots.forEach(({ seen, mask, bit }, f) => {
      const values = at(lists, f);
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
    this.#count += count;
    for (const line of lines) this.lines.add(line);
    const parentLines = [...this.#parentsInKey.keys()].map((slot) =>
      at(lists, this.#given.length + [...this.derived.keys()].indexOf(slot)).map((line) => line?.toString()),
    );
    return {
      count,
      columns: [
        lines,
        key.length > 0 ? this.#keys.look([...this.#keyOf(lists), ...parentLines], count) : [],
        ...lists,
        ...bits.values(),
      ],
    };
  }

  readonly fail: Fail = (staged, charge, values) => {
    const failure = failureOf(charge, values);
    for (const line of this.twins?.linesOf(staged) ?? [staged]) this.verdicts.add({ line, ...failure });
  };

  /** Has the database read the values that only it can, and fails the rows where it cannot. */
  async finish(): Promise<void> {
    const { table, work } = this;
    this.twins?.close();
    this.#keys.close();
    for (const slot of this.#unparsed.filter((each) => each.seen.value && !this.derived.has(each))) {
      const text = textOf(slot).name;
      const lines: number[] = [];
      await work.session.findUnreadable?.(table.sql, text, slot.column, ([line, value = null, reason]) => {
        lines.push(Number(line));
        // What a lookup cannot even read, it will not find.
        if (!this.shape.slots.includes(slot)) return;
        this.fail(Number(line), { slots: [slot], message: (shown) => `${shown} does not fit: ${reason}` }, [value]);
      });
      const bad = await work.fill('unreadable', { [LINE]: lines.sort((a, b) => a - b) });
      await work.session.run(
        `UPDATE ${table.sql} SET ${slot.name} = ${slot.column.parse?.(text)}
         WHERE ${text} IS NOT NULL AND NOT EXISTS (SELECT 1 FROM ${bad.sql} b WHERE b.${LINE} = ${table.name}.${LINE})`,
      );
      await work.drop(bad);
    }
    const joined = [...this.shape.key, ...[...this.derived.values()].flat(), ...this.#asks];
    await work.analyze(table, [LINE, GROUP, 'lading_id0', ...joined.map(({ name }) => name)]);
  }

  #keyOf(lists: (Value | number)[][]): Value[][] {
    return this.#knownKey.map((slot) => at(lists, this.shape.slots.indexOf(slot)) as Value[]);
  }

  #parentOf(twins: Twins, line: number, slot: Slot): number {
    const staged = twins.stagedAs(line);
    // This happens only where a statement changed the staging table between the two merges.
    if (staged === 0)
      this.verdicts.add({
        line,
        message: `The row had no record for ${slot.column.name} to refer to when that was merged`,
      });
    return staged;
  }

  get #asks(): WorkColumn[] {
    return [...this.derived.keys()].map((slot) => integer(askOf(slot)));
  }

  get #unparsed(): Slot[] {
    return this.#given.filter((slot) => slot.column.parse);
  }
}
