import type { SourceSettings } from '../config/schemas/source.js';
import type { Parameter } from '../config/template/parameters.js';
import type { Template } from '../config/template/schema.js';
import { InvalidFileError, type Issue } from '../core/errors.js';
import { at } from '../core/lists.js';
import { looseName, nameFinder, suggestion } from '../core/names.js';
import { listed, quoted } from '../core/wording.js';
import type { SourceColumns } from '../sources/source.js';
import type { RowFailure } from '../targets/target.js';
import { choicesOf } from '../values/choices.js';
import { ColumnFormat, type Settled } from '../values/column-format.js';
import type { Cell } from '../values/typed.js';
import type { Notation } from '../values/types.js';
import { cellReader } from './cells.js';
import { type Filler, matrixFiller, parameterFiller, placeFiller } from './fillers.js';
import type { Matrix } from './matrix.js';
import { Places } from './places.js';

export interface SheetColumn {
  heading: string;
  /** Its position in a row. */
  cell: number;
  /** What adds it, if the file does not have it. */
  addedBy?: 'parameter' | 'matrix' | 'geocoder';
}

/** Gets a row's position in its batch. */
type OnFailure = (row: number, failure: Omit<RowFailure, 'line'>) => void;

/** The columns that a mapping can read: the file's, and those that the template adds. */
export class Sheet {
  readonly headings: SourceColumns['headings'];
  readonly columns: SheetColumn[];
  /** How many cells a row has once it is widened. */
  width: number;
  readonly settings: SourceSettings;
  readonly notation: Notation;
  readonly used = new Set<SheetColumn>();
  /** Why the file does not fit. */
  readonly faults: Issue[] = [];
  readonly places = new Places();
  readonly #habits = new Map<SheetColumn | string, ColumnFormat>();
  readonly #fillers: Filler[] = [];
  readonly #template: Template;

  constructor(
    readonly source: SourceColumns,
    { template, parameters, matrix }: { template: Template; parameters: Parameter[]; matrix: Matrix | undefined },
  ) {
    this.#template = template;
    this.headings = source.headings;
    this.columns = source.headings.flatMap((heading, cell) => (heading ? [{ heading, cell }] : []));
    this.width = source.headings.length;
    this.settings = template.source ?? {};
    this.notation = { ...source.notation, ...this.settings, round: template.round };
    for (const parameter of parameters) this.#fillers.push(parameterFiller(this, parameter));
    if (template.geocode) this.#fillers.push(placeFiller(this, template.geocode, this.places));
    if (matrix) this.#fillers.push(matrixFiller(this, matrix));
  }

  /** The columns but those that, in rows mode, set the row's item or choose its method. */
  get data(): SheetColumn[] {
    const { mode, methods } = this.#template;
    if (mode !== 'rows') return this.columns;
    const plain = this.columns.filter(({ heading }) => heading[0] !== '_');
    const choosers = plain.filter(({ heading }) => /^(?:classname|operation)$/.test(looseName(heading)));
    // Alone, and with nothing to choose from, either is a heading like any other.
    return methods || choosers.length > 1 ? plain.filter((column) => !choosers.includes(column)) : plain;
  }

  /** In rows mode, `_Status` is not `Status`. */
  #find(name: string): SheetColumn[] {
    const isAlike = ({ heading }: SheetColumn) =>
      this.#template.mode !== 'rows' || (heading[0] === '_') === (name[0] === '_');
    return nameFinder(this.columns.filter(isAlike), ({ heading }) => heading)(name);
  }

  /** Finds a column and counts it as used. If there is not exactly one, that is noted as a fault, unless it is `optional` and absent. */
  take(name: string, purpose: string, optional = false): SheetColumn | undefined {
    const found = this.#find(name);
    if (found.length === 0 && !optional) {
      const names = this.columns.map(({ heading }) => heading);
      const choices = suggestion(name, names).replace('The choices are', 'Its columns are');
      this.#fault({ column: name, message: `The file has no column ${quoted(name)}, which ${purpose}.${choices}` });
    }
    return this.takeOneOf(found);
  }

  takeOneOf(found: SheetColumn[]): SheetColumn | undefined {
    const [column, twin] = found;
    if (column && twin) {
      const names = listed([...new Set(found.map(({ heading }) => quoted(heading)))]);
      this.#fault({
        column: column.heading,
        message: `The file has ${found.length} columns headed ${names}. Rename or remove all but one`,
      });
    }
    if (column) this.used.add(column);
    return twin ? undefined : column;
  }

  /** The columns of a name, where one is added if there is none. */
  columnsFor(heading: string, addedBy: SheetColumn['addedBy']): SheetColumn[] {
    const found = this.#find(heading);
    if (found.length > 0) return found;
    const column = { heading, cell: this.width++, addedBy };
    this.columns.push(column);
    return [column];
  }

  /**
   * Whatever reads a column as numbers or dates shares this, so that the column settles how it writes them as a whole.
   * The texts that a formula makes count as a column, under a name.
   */
  habitsOf(column: SheetColumn | string): ColumnFormat {
    const habits = this.#habits.get(column) ?? new ColumnFormat(this.notation);
    this.#habits.set(column, habits);
    return habits;
  }

  get habits(): ColumnFormat[] {
    return [...this.#habits.values()];
  }

  /** By heading. */
  get settled(): Record<string, Settled> {
    const own = [...this.#habits].flatMap(([column, { settled }]) =>
      typeof column !== 'string' && (settled.mark || settled.order) ? [[column.heading, settled]] : [],
    );
    return Object.fromEntries(own);
  }

  /** Refuses the file if a column cannot be read without a guess. One that is still open counts as such. */
  refuseDoubts(): void {
    const problems = [...this.#habits].flatMap(([column, habits]): Issue[] => {
      const { ambiguity } = habits;
      if (!ambiguity) return [];
      const choices = choicesOf(habits, this.settled);
      return [
        typeof column === 'string'
          ? { message: `In ${column}: ${ambiguity.message}`, ...(choices && { value: ambiguity.value, choices }) }
          : { column: column.heading, ...ambiguity, ...(choices && { choices }) },
      ];
    });
    if (problems.length > 0) throw new InvalidFileError(problems);
  }

  /** Gives the rows with the added columns filled in. */
  widen(cells: Cell[], rows: number, onFailure: OnFailure): Cell[] {
    if (this.source.hasErrorCells)
      this.failErrors(
        this.columns.filter((column) => !column.addedBy && this.used.has(column)),
        cells,
        rows,
        onFailure,
      );
    if (this.#fillers.length === 0) return cells;
    const { length } = this.headings;
    const wide: Cell[] = [];
    for (let row = 0; row < rows; row++) {
      for (let cell = 0; cell < this.width; cell++) wide.push(cell < length ? at(cells, row * length + cell) : '');
      for (const fill of this.#fillers) {
        const failure = fill(wide, row * this.width);
        if (failure) onFailure(row, failure);
      }
    }
    return wide;
  }

  failErrors(columns: SheetColumn[], cells: Cell[], rows: number, onFailure: OnFailure): void {
    const says = cellReader(this.settings, false);
    for (const { cell, heading } of columns) {
      for (let row = 0; row < rows; row++) {
        const value = cells[row * this.headings.length + cell];
        if (typeof value === 'object' && value?.kind === 'error' && says(value))
          onFailure(row, { column: heading, value: value.shown, message: `${quoted(value.shown)} ${value.text}` });
      }
    }
  }

  #fault(problem: Issue): void {
    if (!this.faults.some(({ column }) => column === problem.column)) this.faults.push(problem);
  }
}
