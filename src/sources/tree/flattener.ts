// Makes rows of nested items and the fields of the items around them.
import { at } from '../../core/lists.js';
import { looseName } from '../../core/names.js';
import { MAX_COLUMNS, type RowBatch } from '../source.js';
import { ChildlessItems } from './childless.js';
import { ItemSchema, type ItemValues } from './item-schema.js';

/** Rows wait for the end of the items around them, whose fields may come last. Around more rows than this, the survey keeps those fields. */
const MAX_WAITING = 1000;
/** These many rows of one name show what it stands for. */
const SAMPLED_ROWS = 100;

/** What a first reading of the whole file finds. */
export class TreeStructure {
  /** One for each level, from the root down to the items that are rows. */
  readonly schemas: ItemSchema[];
  /** The fields of the enclosing items that hold many rows, by the order in which those start. */
  readonly largeParents = new Map<number, ItemValues>();
  rows = 0;
  /** The last row's position among the items, where null and empty ones count too. */
  lastLine = 0;
  /** By level: how many enclosing items there are. */
  readonly parentCounts: number[];
  readonly childless: ChildlessItems;
  /** Some of them are objects, and not bare values. */
  hasObjects = false;
  /** Why the file is no table, should it turn out to have no columns. */
  firstError: string | undefined;
  /** The paths of the lists of objects that the rows hold. */
  readonly lists = new Set<string>();
  readonly emptyLists = new Set<string>();
  /** Where there is no path: how many rows have each element's name, and the cells that they fill. JSON's have no name. */
  readonly kinds = new Map<string, { rows: number; cells: Set<number> }>();
  /** What ended the reading early, where there is no path. The item that was too long may be an envelope. */
  overflow: Error | undefined;
  /** How many steps of the path were found. */
  stepsFound = 0;
  /** By level: the names of what stands there beside the path. */
  readonly siblingNames: Set<string>[];

  constructor(
    file: string,
    readonly path: string[] | undefined,
    levels: number,
  ) {
    this.schemas = Array.from({ length: levels }, () => new ItemSchema(file));
    this.siblingNames = this.schemas.map(() => new Set());
    this.parentCounts = this.schemas.map(() => 0);
    this.childless = new ChildlessItems(path ?? []);
  }

  addRow(name: string, values: ItemValues, line: number): void {
    this.rows++;
    this.lastLine = line;
    if (this.path || (this.kinds.size >= MAX_COLUMNS && !this.kinds.has(name))) return;
    const kind = this.kinds.get(name) ?? { rows: 0, cells: new Set() };
    if (kind.rows++ === 0) this.kinds.set(name, kind);
    if (kind.rows <= SAMPLED_ROWS) for (const cell of Object.keys(values)) kind.cells.add(Number(cell));
  }
}

interface Frame {
  values: ItemValues;
  number: number;
  rowsBefore: number;
  /** How many rows and childless items the survey had counted when it started. */
  countedBefore: number;
  /** All of its fields are at hand. */
  isKnown: boolean;
}

export class Flattener {
  /** The level of the items that are rows. */
  readonly rowLevel: number;
  /** The cells that make up a row, by level. Absent during the survey, which makes no rows. */
  readonly #layout: number[][] | undefined;
  readonly #steps: Map<string, boolean>[];
  #frames: Frame[] = [];
  #opened = 0;
  #rows = 0;
  #waiting: { line: number; values: ItemValues; frames: Frame[]; fault: string | undefined }[] = [];
  #batch: RowBatch = { lines: [], cells: [], failures: [], fraction: 0 };

  constructor(
    readonly structure: TreeStructure,
    isSurvey: boolean,
  ) {
    this.rowLevel = structure.schemas.length - 1;
    this.#layout = isSurvey ? undefined : structure.schemas.map(({ columns }) => columns.map(({ cell }) => cell));
    this.#steps = structure.schemas.map(() => new Map());
  }

  /** Whether a name in an item of `level` is the path's next step. With no path, any is. */
  isStep(level: number, name: string): boolean {
    const { path, siblingNames: beside } = this.structure;
    if (!path) return true;
    const known = at(this.#steps, level);
    let isStep = known.get(name);
    if (isStep !== undefined) return isStep;
    isStep = looseName(name) === looseName(at(path, level));
    known.set(name, isStep);
    if (isStep) this.structure.stepsFound = Math.max(this.structure.stepsFound, level + 1);
    else at(beside, level).add(name);
    return isStep;
  }

  /** Starts an enclosing item, and gives the values to fill. */
  open(): ItemValues {
    const number = this.#opened++;
    const known = this.#layout && this.structure.largeParents.get(number);
    const values: ItemValues = [];
    this.#frames = [
      ...this.#frames,
      {
        values: known ?? values,
        number,
        rowsBefore: this.#rows,
        countedBefore: this.#counted,
        isKnown: Boolean(known),
      },
    ];
    return values;
  }

  close(): void {
    const { number, values, rowsBefore, countedBefore } = at(this.#frames, this.#frames.length - 1);
    this.#frames = this.#frames.slice(0, -1);
    if (this.#layout) return void this.#release();
    const { largeParents: large, path, parentCounts: enclosing, childless, schemas: outlines } = this.structure;
    if (this.#rows - rowsBefore > MAX_WAITING) large.set(number, values);
    const level = this.#frames.length;
    enclosing[level] = at(enclosing, level) + 1;
    // A wrapper with no fields, such as `<lines/>`, leaves it to the item around it to be counted.
    if (path && values.length > 0 && this.#counted === countedBefore)
      childless.add(level, at(enclosing, level), at(outlines, level), values);
  }

  /** With a `fault`, the row fails. An item with nothing in it is no row. */
  row(values: ItemValues, name: string, fault?: string): void {
    if (values.length === 0 && !fault) {
      this.skipEmptyItem();
      return;
    }
    this.structure.firstError ??= fault;
    const line = ++this.#rows;
    if (this.#layout) {
      this.#waiting.push({ line, values, frames: this.#frames, fault });
      this.#release();
    } else this.structure.addRow(name, values, line);
  }

  /** An item that is null is no row, as an empty line is none, but it has its position. */
  skipEmptyItem(): void {
    this.#rows++;
  }

  take(fraction: number): RowBatch {
    const batch = { ...this.#batch, fraction };
    this.#batch = { lines: [], cells: [], failures: [], fraction };
    return batch;
  }

  get #counted(): number {
    return this.structure.rows + this.structure.childless.count;
  }

  #release(): void {
    const layout = this.#layout;
    if (!layout || !this.#frames.every(({ isKnown }) => isKnown)) return;
    const { lines, cells, failures } = this.#batch;
    for (const { line, values, frames, fault } of this.#waiting) {
      const start = cells.length;
      for (let level = this.rowLevel; level >= 0; level--) {
        const own = frames[level]?.values ?? values;
        for (const cell of at(layout, level)) cells.push(own[cell] === undefined ? '' : own[cell]);
      }
      if (fault) failures.push({ line, message: fault, cells: cells.splice(start) });
      else lines.push(line);
    }
    this.#waiting = [];
  }
}
