import type { LineSet } from '../../../core/line-set.js';
import { at } from '../../../core/lists.js';
import type { Value } from '../../../values/types.js';
import type { Journal } from '../../journal.js';
import { isMade } from '../../made-values.js';
import { type RecordRows, TO_RESOLVE } from '../../merge.js';
import { pickRows } from '../../record-rows.js';
import { supportsRowHash } from '../journal/row-hash.js';
import { foldedInputs, uniquelyFound } from '../resolve/lookups.js';
import type { Column, SqlTable } from '../schema.js';
import { hasMoreRows, type Session } from '../session.js';
import type { StagingLayout } from '../stage/layout.js';
import { RepeatedKeyDetector } from '../stage/repeated-key-detector.js';
import { TsvEncoder } from '../stage/tsv.js';
import { all } from '../work-tables.js';
import { copiesAsText } from './conditions.js';
import { DistinctParents } from './distinct-parents.js';
import { KeyJournal } from './key-journal.js';
import { RecordIndex } from './record-index.js';
import { unresolvedRows } from './rows.js';

type Cell = Value | number;

/** A generated id or a stamp is new in each run, and is never a change by itself. */
export const hashedSlots = ({ slots }: StagingLayout) => slots.filter((slot) => !isMade(slot));

/** What Node knows of one record of the template while the file is read: its keys, its lookups' answers and its parents' ids. */
export class StreamedRecord {
  /** Present if other records refer to this one. */
  readonly parents: DistinctParents | undefined;
  /** It hashes a key by a lookup's inputs and by a parent's number, so that no id need be known. */
  readonly keys: RepeatedKeyDetector;
  /** How many of its rows have passed the filter. */
  takenCount = 0;
  /** By the position of a field with a lookup. */
  readonly #answers = new Map<number, RecordIndex>();
  #storedParents: RecordIndex | undefined;
  #keyJournal: KeyJournal | undefined;
  #hasBlankKey = false;
  readonly #encoder = new TsvEncoder();

  /** `referenced` is the column that other records take by `ref`, if they do. */
  constructor(
    readonly position: number,
    readonly layout: StagingLayout,
    readonly earlier: StreamedRecord[],
    readonly referenced: Column | undefined,
  ) {
    const lookups = layout.key.map((slot) => layout.fieldOf(slot).lookup);
    const folded = lookups.flatMap((lookup) => (lookup ? foldedInputs(lookup) : []));
    this.keys = new RepeatedKeyDetector(
      layout.key.flatMap(({ column }, k) => lookups[k]?.by.map(({ field }) => field as Column) ?? column),
      layout.keyComparesAsColumns,
      (column) => layout.isFolded(column) || folded.includes(column),
    );
    this.parents = referenced && new DistinctParents(this.keys);
  }

  /** Whether two rows may stand for one record with different values, or a row's key cannot be told. */
  get hasIrregularKeys(): boolean {
    const { keys, parents } = this;
    return keys.isUnreliable || keys.flaggedCount > 0 || this.#hasBlankKey || Boolean(parents?.irregular.size);
  }

  /** Reads each lookup's table, unless that has more than `maxRecords`. Returns whether it has read them all. */
  async readLookups(session: Session, maxRecords: number): Promise<boolean> {
    let hasAll = true;
    for (const [f, { lookup, field }] of this.layout.spec.fields.entries()) {
      if (!lookup) continue;
      const [by, returns] = [lookup.by.map(({ field }) => field as Column), lookup.returns as Column];
      const isReadable = by.length > 0 && by.every(supportsRowHash) && copiesAsText(returns, field as Column);
      if (!isReadable || (await hasMoreRows(session, `FROM ${(lookup.table as SqlTable).sql}`, maxRecords))) {
        hasAll = false;
        continue;
      }
      const answers = new RecordIndex(session, by, returns);
      await answers.scan(uniquelyFound(lookup, session.dialect));
      this.#answers.set(f, answers);
    }
    return hasAll;
  }

  /** For a parent: reads its table, so that `identify` finds the unchanged parents. */
  async readParents(session: Session): Promise<void> {
    const { table, matchFilter } = this.layout;
    const columns = hashedSlots(this.layout).map(({ column }) => column);
    this.#storedParents = new RecordIndex(session, columns, this.referenced as Column);
    await this.#storedParents.scan(`FROM ${table.sql} t WHERE ${all(matchFilter)}`);
  }

  /** Numbers a parent's rows. Call it once for each batch, after the same call for the earlier records. */
  identify(rows: RecordRows): void {
    const { parents, layout } = this;
    if (!parents) return;
    const values = hashedSlots(layout).map((slot) => this.#withParentNumbers(rows, layout.slots.indexOf(slot)));
    const keyAt = (positions: number[]) => this.keyOf(pickRows(rows, positions));
    const { starts, firsts: positions } = parents.add(rows.lines, [...values, ...rows.inputs], keyAt);
    if (!this.#storedParents || this.keys.isUnreliable) return;
    const firsts = this.resolve(pickRows(rows, positions));
    const ids = this.#storedParents.find(this.hashedFields(firsts), firsts.lines.length);
    for (const row of unresolvedRows(layout, firsts)) ids[row] = undefined;
    parents.setUnchanged(firsts.lines, ids);
    const lastLines = starts.map((_, i) => at(rows.lines, (starts[i + 1] ?? rows.lines.length) - 1));
    this.#keyJournal?.add(this.resolve(pickRows(rows, starts), layout.key), lastLines);
  }

  /** Notes the rows that have passed the filter. */
  addTaken(rows: RecordRows): void {
    this.takenCount += rows.lines.length;
    if (this.parents || this.layout.key.length === 0) return;
    const key = this.keyOf(rows);
    this.#hasBlankKey ||= key.some((cells) => cells.includes(undefined));
    this.keys.flagRepeats(key, rows.lines.length);
  }

  /** Call it before the first row, if unchanged rows will be kept from the database. */
  openKeyJournal(journal: Journal | undefined): void {
    if (journal) this.#keyJournal = new KeyJournal(this.layout, journal.open(`keys-${this.position}`));
  }

  get listsKeys(): boolean {
    return this.#keyJournal !== undefined;
  }

  listKeys(resolved: RecordRows): void {
    this.#keyJournal?.add(resolved);
  }

  endKeyJournal(): void {
    this.#keyJournal?.part.end();
  }

  /** The rows that the database must still get, resolved. A parent that has its id is not among them. */
  unmergedRows(rows: RecordRows): RecordRows {
    const { parents } = this;
    return this.resolve(parents ? pickRows(rows, parents.unmerged(rows.lines)) : rows);
  }

  /** The same with only its lookups resolved, and with only the first row of each parent that is not in `seen` yet. */
  newRows(rows: RecordRows, seen: LineSet): RecordRows {
    const { parents, layout } = this;
    const lookups = layout.slots.filter((slot) => layout.fieldOf(slot).lookup);
    return {
      ...this.resolve(parents ? pickRows(rows, parents.unmerged(rows.lines, seen)) : rows, lookups),
      inputs: [],
    };
  }

  resolveRefs(rows: RecordRows): RecordRows {
    const { layout } = this;
    return this.resolve(
      rows,
      layout.slots.filter((slot) => layout.fieldOf(slot).ref),
    );
  }

  /** The lists that `keys` hashes. */
  keyOf(rows: RecordRows): Cell[][] {
    const { key, slots, spec } = this.layout;
    return key.flatMap((slot): Cell[][] => {
      const f = slots.indexOf(slot);
      return at(spec.fields, f).lookup ? this.#inputsOf(rows, f) : [this.#withParentNumbers(rows, f)];
    });
  }

  hashedFields({ fields }: RecordRows): Value[][] {
    return fields.filter((_, f) => !isMade(at(this.layout.slots, f)));
  }

  /** Fills in the lookups and refs whose values are known. The database resolves the others. */
  resolve(rows: RecordRows, slots = this.layout.slots): RecordRows {
    const count = rows.lines.length;
    const fields = this.layout.spec.fields.map(({ ref }, f) => {
      const values = at(rows.fields, f);
      if (!slots.includes(at(this.layout.slots, f))) return values;
      const answers: Value[] | undefined = this.#answers.get(f)?.findTexts(this.#inputsOf(rows, f), count);
      if (answers) {
        for (let row = 0; row < count; row++)
          if (values[row] !== TO_RESOLVE || answers[row] === undefined) answers[row] = values[row];
        return answers;
      }
      return ref ? this.#parentsOf(ref.record).resolve(values, rows.refLines?.[f] ?? rows.lines) : values;
    });
    return { ...rows, fields };
  }

  /** For a parent: the journal's `twins` for the rows whose record was merged for an earlier row. */
  *repeatedParents(batches: number[][]): Generator<Buffer> {
    for (const lines of batches) {
      const [twins, firsts]: [number[], number[]] = [[], []];
      for (const line of lines) {
        const first = this.parents?.journaledAs(line);
        if (!first || first === line) continue;
        twins.push(line);
        firsts.push(first);
      }
      yield this.#encoder.add({ count: twins.length, columns: [twins, firsts] }).take();
    }
  }

  #parentsOf(record: number): DistinctParents {
    return at(this.earlier, record).parents as DistinctParents;
  }

  #inputsOf({ inputs }: RecordRows, position: number): Value[][] {
    const widths = this.layout.spec.fields.map(({ lookup }) => lookup?.by.length ?? 0);
    const start = widths.slice(0, position).reduce((sum, width) => sum + width, 0);
    return inputs.slice(start, start + at(widths, position));
  }

  #withParentNumbers(rows: RecordRows, position: number): Cell[] {
    const [{ ref }, values] = [at(this.layout.spec.fields, position), at(rows.fields, position)];
    return ref ? this.#parentsOf(ref.record).numbered(values, rows.refLines?.[position] ?? rows.lines) : values;
  }
}
