import { looseName } from '../names.js';
import { type Problem, Stop } from '../problems.js';
import { isNested } from '../sources/items.js';
import type { Columns, RowBatch } from '../sources/source.js';
import type { RawRows, Script } from '../targets/target.js';
import { type Cell, Typed } from '../values/typed.js';
import { quoted } from '../wording.js';
import { type BoundRecord, bindRecords } from './bind.js';
import { textReader } from './cells.js';
import { fitItems } from './items.js';
import { Mapper } from './mapper.js';
import type { Nesting } from './nesting.js';
import type { Recipe } from './recipe.js';
import { Sheet, type SheetColumn } from './sheet.js';

/** A recipe with a file's columns. Making one throws a `BadFile` if they do not fit. */
export class Fitting {
  readonly sheet: Sheet;
  readonly records: BoundRecord[];
  /** The recipe's, with the merges in the order that the file's nesting needs. */
  readonly script: Script;
  /** The positions of the records that are merged. */
  readonly merged: number[];
  /** The file's columns that the staging table has. Its own `_line` takes the place of one in the file. */
  readonly staged: SheetColumn[];
  readonly #nesting: Nesting | undefined;
  readonly #warnings: Problem[];
  /** The cells that have held typed numbers. The staging table keeps only their text. */
  readonly #numbers = new Set<number>();

  constructor(
    readonly recipe: Recipe,
    source: Columns,
  ) {
    this.sheet = new Sheet(source, recipe);
    if (recipe.usesStaging && isNested(source.items))
      throw new Stop(
        '{Staging} has one row for each line, so it cannot hold nested items. Read the file by source.path instead',
      );
    const items = source.items && fitItems(recipe, source.items, this.sheet);
    this.#nesting = items?.nesting;
    this.#warnings = items?.warnings ?? [];
    this.script = items?.script ?? recipe.script;
    this.records = bindRecords(items?.records ?? recipe.records, this.sheet, recipe.template.round);
    this.merged = this.script.import.filter((step) => typeof step === 'number');
    this.staged = this.sheet.columns.filter(({ addedBy, heading }) => !addedBy && heading !== '_line');
  }

  mapper(): Mapper {
    return new Mapper(this.records, this.sheet, this.recipe.template, this.#nesting);
  }

  /** A warning for each column that feeds nothing. What a statement does with the staging table, only it knows. */
  get unused(): Problem[] {
    const { usesStaging, bound } = this.recipe;
    const { columns, used, source } = this.sheet;
    const wholes = [...used].filter(({ heading }) => source.wholes?.has(heading));
    const isRepeated = (heading: string) =>
      source.wholes?.has(heading)
        ? columns.some((other) => other.heading.startsWith(`${heading}.`))
        : wholes.some((whole) => heading.startsWith(`${whole.heading}.`));
    const { query = '', xslt } = this.sheet.settings;
    const inQuery = [...query.matchAll(/\{Param\.([^}]+)\}/gi)].map(([, name = '']) => looseName(name));
    const isForSource = (parameter: string) => xslt !== undefined || inQuery.includes(looseName(parameter));
    const unused = columns.flatMap((column) => {
      const { heading, addedBy } = column;
      if (used.has(column) || [...bound].some(({ name }) => name === heading) || addedBy === 'geocoder') return [];
      if (addedBy === 'parameter' && isForSource(heading)) return [];
      if (addedBy)
        return {
          message: `The ${addedBy === 'matrix' ? "matrix's output" : 'parameter'} ${quoted(heading)} feeds nothing`,
        };
      return usesStaging || isRepeated(heading)
        ? []
        : { column: heading, message: `Column ${quoted(heading)} is not imported` };
    });
    return [...this.#warnings, ...unused];
  }

  /** A batch as the staging table has it: without the spaces around values, and with null for a blank. */
  rawOf({ lines, cells }: RowBatch): RawRows {
    const says = textReader({ trim: this.sheet.settings.trim }, true);
    const width = this.sheet.headings.length;
    const textOf = (row: number, column: number) => {
      const cell = cells[row * width + column] ?? '';
      if (typeof cell !== 'string' && cell.kind === 'number') this.#numbers.add(column);
      return says(cell) ?? undefined;
    };
    return { lines, columns: this.staged.map(({ cell }) => lines.map((_, row) => textOf(row, cell))) };
  }

  batchOf({ lines, columns }: RawRows): Pick<RowBatch, 'lines' | 'cells'> {
    const width = this.sheet.headings.length;
    const cells = Array<Cell>(lines.length * width).fill('');
    for (const [c, { cell }] of this.staged.entries()) {
      const hasNumbers = this.#numbers.has(cell);
      for (let row = 0; row < lines.length; row++) {
        const text = columns[c]?.[row] ?? '';
        cells[row * width + cell] = hasNumbers && /^-?\d+\.\d+$/.test(text) ? new Typed('number', text) : text;
      }
    }
    return { lines, cells };
  }
}
