import { at } from '../lists.js';
import { nameFinder, suggestion } from '../names.js';
import { BadFile, type Problem } from '../problems.js';
import type { RowFailure } from '../targets/target.js';
import type { Parameter } from '../template/parameters.js';
import { patternOf } from '../template/placeholders.js';
import type { SourceTemplate } from '../template/schema.js';
import { Numerals, POINT_OR_GROUP } from '../values/numerals.js';
import { readerFor } from '../values/readers.js';
import { listed, quoted } from '../wording.js';
import { cellReader } from './cells.js';
import { SCALES } from './conditions.js';
import type { Matrix } from './matrix.js';

export interface SheetColumn {
  heading: string;
  /** Its position in a row. */
  cell: number;
  /** What adds it, if the file does not have it. */
  addedBy?: 'parameter' | 'matrix';
}

/** The columns that a mapping can read: the file's, and those that parameters and the matrix add. */
export class Sheet {
  readonly columns: SheetColumn[];
  /** How many cells a row has once it is widened. */
  width: number;
  readonly used = new Set<SheetColumn>();
  /** Why the file does not fit. */
  readonly faults: Problem[] = [];
  readonly #numerals = new Map<number, [column: string, numerals: Numerals]>();
  readonly #fillers: ((cells: string[], start: number) => Omit<RowFailure, 'line'> | undefined)[] = [];

  constructor(
    readonly headings: (string | null)[],
    readonly source: SourceTemplate,
    parameters: Parameter[],
    matrix: Matrix | undefined,
  ) {
    this.columns = headings.flatMap((heading, cell) => (heading ? [{ heading, cell }] : []));
    this.width = headings.length;
    for (const parameter of parameters) this.#addParameter(parameter);
    if (matrix) this.#addMatrix(matrix);
  }

  /** Finds a column and counts it as used. If there is not exactly one, that is noted as a fault, unless it is `optional` and absent. */
  take(name: string, purpose: string, optional = false): SheetColumn | undefined {
    const found = nameFinder(this.columns, ({ heading }) => heading)(name);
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

  /** Whatever reads a column as numbers shares this, so that the column settles its decimal mark as a whole. */
  numeralsOf({ cell, heading }: SheetColumn): Numerals {
    const entry = this.#numerals.get(cell) ?? [heading, new Numerals(this.source.decimal)];
    this.#numerals.set(cell, entry);
    return entry[1];
  }

  /** Refuses the file if it left the reading of a column open. Call it after the last row. */
  refuseDoubts(): void {
    const problems = [...this.#numerals.values()].flatMap(([column, { doubt }]) => {
      if (doubt === undefined) return [];
      const message =
        `The point in ${quoted(doubt)} could be a decimal point or group thousands, and the column does not settle which. ` +
        'Name the decimal mark with --decimal . or --decimal , (source.decimal)';
      return [{ column, value: doubt, message }];
    });
    if (problems.length > 0) throw new BadFile(problems);
  }

  /** Gives the rows with the added columns, and parameters and outputs filled in. `onFailure` gets a row's position. */
  widen(cells: string[], onFailure: (row: number, failure: Omit<RowFailure, 'line'>) => void): string[] {
    if (this.#fillers.length === 0) return cells;
    const { length } = this.headings;
    const wide: string[] = [];
    for (let row = 0; row * length < cells.length; row++) {
      for (let cell = 0; cell < this.width; cell++) wide.push(cell < length ? at(cells, row * length + cell) : '');
      for (const fill of this.#fillers) {
        const failure = fill(wide, row * this.width);
        if (failure) onFailure(row, failure);
      }
    }
    return wide;
  }

  #fault(problem: Problem): void {
    if (!this.faults.some(({ column }) => column === problem.column)) this.faults.push(problem);
  }

  /** The cells of the columns of a name, where one is added if there is none. */
  #cellsFor(heading: string, addedBy: SheetColumn['addedBy']): number[] {
    const found = nameFinder(this.columns, (column) => column.heading)(heading);
    if (found.length > 0) return found.map(({ cell }) => cell);
    this.columns.push({ heading, cell: this.width, addedBy });
    return [this.width++];
  }

  #noteWritten(cells: number[], texts: string[]): void {
    for (const column of this.source.decimal === ',' ? this.columns.filter(({ cell }) => cells.includes(cell)) : []) {
      for (const text of texts) if (POINT_OR_GROUP.test(text)) this.numeralsOf(column).foreign.add(text);
    }
  }

  #addParameter({ name, text }: Parameter): void {
    const says = cellReader(this.source, true);
    const parts = patternOf(text).map((part, i) =>
      i % 2 === 0 ? part : (this.take(part, `the parameter ${name} needs`)?.cell ?? 0),
    );
    const targets = this.#cellsFor(name, 'parameter');
    this.#noteWritten(targets, [text]);
    this.#fillers.push((cells, start) => {
      for (const cell of targets) {
        if (says(at(cells, start + cell)) !== undefined) continue;
        const pieces = parts.map((part) => (typeof part === 'string' ? part : (says(at(cells, start + part)) ?? '')));
        // Made of nothing but blanks, it is blank: `acme-` would be the same key for every such row.
        if (parts.length === 1 || pieces.some((piece, i) => i % 2 === 1 && piece !== ''))
          cells[start + cell] = pieces.join('');
      }
      return undefined;
    });
  }

  #addMatrix(matrix: Matrix): void {
    const says = cellReader(this.source, false);
    const inputs = matrix.inputs.map((name) => {
      // An input that is also an output may be absent, and is then blank.
      const column = this.take(name, 'the matrix reads', matrix.outputs.includes(name));
      const numerals = column && this.numeralsOf(column);
      return {
        column,
        number: readerFor(SCALES.number, this.source, numerals),
        date: readerFor(SCALES.date, this.source),
      };
    });
    const targets = matrix.outputs.map((name) => this.#cellsFor(name, 'matrix'));
    for (const [i, cells] of targets.entries()) this.#noteWritten(cells, matrix.valuesOf(i));
    this.#fillers.push((cells, start) => {
      const textOf = (input: number) => {
        const { column } = at(inputs, input);
        return (column && says(at(cells, start + column.cell))) ?? undefined;
      };
      const outputs = matrix.apply((input, scale) => {
        const text = textOf(input);
        return text === undefined || !scale ? text : at(inputs, input)[scale](text);
      });
      if (outputs && 'misfit' in outputs) {
        const value = textOf(outputs.input) ?? '';
        return {
          column: at(inputs, outputs.input).column?.heading,
          value,
          message: `${quoted(value)} ${outputs.misfit.reason}`,
        };
      }
      for (const [i, output] of outputs?.entries() ?? [])
        if (output !== '') for (const cell of at(targets, i)) cells[start + cell] = output;
      return undefined;
    });
  }
}
