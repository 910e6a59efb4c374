import type { SourceSettings } from '../../config/schemas/source.js';
import type { Parameter } from '../../config/template/parameters.js';
import type { Template } from '../../config/template/schema.js';
import { InvalidFileError, type Issue } from '../../core/errors.js';
import { at } from '../../core/lists.js';
import { looseName, nameFinder, suggestion } from '../../core/names.js';
import { listed, quoted } from '../../core/wording.js';
import type { SourceColumns } from '../../sources/source.js';
import type { RowFailure } from '../../targets/target.js';
import { choicesOf } from '../../values/choices.js';
import { ColumnFormat, type DetectedFormat } from '../../values/column-format.js';
import type { Cell } from '../../values/typed.js';
import type { Notation } from '../../values/types.js';
import type { Matrix } from '../matrix/matrix.js';
import { type ColumnSetter, locationSetter, matrixSetter, parameterSetter } from '../rows/added-columns.js';
import { BatchLocations } from '../rows/batch-locations.js';
import { cellReader } from '../rows/cells.js';

export interface Column {
  heading: string;
  /** Its position in a row. */
  cell: number;
  /** What adds it, if the file does not have it. */
  addedBy?: 'parameter' | 'matrix' | 'geocoder';
}

/** Gets a row's position in its batch. */
type OnFailure = (row: number, failure: Omit<RowFailure, 'line'>) => void;

/** The columns that a mapping can read: the file's, and those that the template adds. */
export class ColumnSet {
  readonly headings: SourceColumns['headings'];
  readonly columns: Column[];
  /** How many cells a row has once it is widened. */
  width: number;
  readonly settings: SourceSettings;
  readonly notation: Notation;
  readonly used = new Set<Column>();
  /** Why the file does not fit. */
  readonly errors: Issue[] = [];
  readonly locations = new BatchLocations();
  readonly #habits = new Map<Column | string, ColumnFormat>();
  readonly #fillers: ColumnSetter[] = [];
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
    for (const parameter of parameters) this.#fillers.push(parameterSetter(this, parameter));
    if (template.geocode) this.#fillers.push(locationSetter(this, template.geocode, this.locations));
    if (matrix) this.#fillers.push(matrixSetter(this, matrix));
  }

  /** The columns but those that, in rows mode, set the row's item or choose its method. */
  get dataColumns(): Column[] {
    const { mode, methods } = this.#template;
    if (mode !== 'rows') return this.columns;
    const plain = this.columns.filter(({ heading }) => heading[0] !== '_');
    const choosers = plain.filter(({ heading }) => /^(?:classname|operation)$/.test(looseName(heading)));
    // Alone, and with nothing to choose from, either is a heading like any other.
    return methods || choosers.length > 1 ? plain.filter((column) => !choosers.includes(column)) : plain;
  }

  /** In rows mode, `_Status` is not `Status`. */
  #find(name: string): Column[] {
    const isAlike = ({ heading }: Column) =>
      this.#template.mode !== 'rows' || (heading[0] === '_') === (name[0] === '_');
    return nameFinder(this.columns.filter(isAlike), ({ heading }) => heading)(name);
  }

  /** Finds a column and counts it as used. If there is not exactly one, that is noted as a fault, unless it is `optional` and absent. */
  pick(name: string, purpose: string, optional = false): Column | undefined {
    const found = this.#find(name);
    if (found.length === 0 && !optional) {
      const names = this.columns.map(({ heading }) => heading);
      const choices = suggestion(name, names).replace('The choices are', 'Its columns are');
      this.#fault({ column: name, message: `The file has no column ${quoted(name)}, which ${purpose}.${choices}` });
    }
    return this.pickOneOf(found);
  }

  pickOneOf(found: Column[]): Column | undefined {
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
  findOrAdd(heading: string, addedBy: Column['addedBy']): Column[] {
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
  formatOf(column: Column | string): ColumnFormat {
    const habits = this.#habits.get(column) ?? new ColumnFormat(this.notation);
    this.#habits.set(column, habits);
    return habits;
  }

  get formats(): ColumnFormat[] {
    return [...this.#habits.values()];
  }

  /** By heading. */
  get detectedFormats(): Record<string, DetectedFormat> {
    const own = [...this.#habits].flatMap(([column, { detected: settled }]) =>
      typeof column !== 'string' && (settled.mark || settled.order) ? [[column.heading, settled]] : [],
    );
    return Object.fromEntries(own);
  }

  /** Refuses the file if a column cannot be read without a guess. One that is still open counts as such. */
  throwIfAmbiguous(): void {
    const problems = [...this.#habits].flatMap(([column, habits]): Issue[] => {
      const { ambiguity } = habits;
      if (!ambiguity) return [];
      const choices = choicesOf(habits, this.detectedFormats);
      return [
        typeof column === 'string'
          ? { message: `In ${column}: ${ambiguity.message}`, ...(choices && { value: ambiguity.value, choices }) }
          : { column: column.heading, ...ambiguity, ...(choices && { choices }) },
      ];
    });
    if (problems.length > 0) throw new InvalidFileError(problems);
  }

  /** Gives the rows with the added columns filled in. */
  withAddedColumns(cells: Cell[], rows: number, onFailure: OnFailure): Cell[] {
    if (this.source.hasErrorCells)
      this.failErrorCells(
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

  failErrorCells(columns: Column[], cells: Cell[], rows: number, onFailure: OnFailure): void {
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
    if (!this.errors.some(({ column }) => column === problem.column)) this.errors.push(problem);
  }
}
