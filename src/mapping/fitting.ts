import { at } from '../lists.js';
import { looseName } from '../names.js';
import { type Problem, Stop } from '../problems.js';
import { Agenda } from '../rows/agenda.js';
import { cellsOf, withStrays } from '../sources/batches.js';
import { isNested } from '../sources/items.js';
import type { Columns, RowBatch, Stray } from '../sources/source.js';
import type { RawRows, Script } from '../targets/target.js';
import { quoted } from '../wording.js';
import { type BoundRecord, bindRecords } from './bind.js';
import { fitItems } from './items.js';
import { Mapper } from './mapper.js';
import type { Nesting } from './nesting.js';
import type { Recipe } from './recipe.js';
import { Sheet, type SheetColumn } from './sheet.js';
import { StagedCells } from './staged-cells.js';
import { stagingReads } from './staging-reads.js';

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
  /** In rows mode. */
  readonly agenda: Agenda | undefined;
  readonly #nesting: Nesting | undefined;
  readonly #warnings: Problem[];
  readonly #stagedCells: StagedCells;
  #isRead: ((heading: string) => boolean) | undefined;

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
    const { repertoire, template } = recipe;
    this.agenda = repertoire && template.mode === 'rows' ? new Agenda(this.sheet, repertoire, template) : undefined;
    if (this.#nesting && this.agenda?.methods.length)
      throw new Stop('A method takes one row, so it cannot take nested items. Read the file by source.path instead');
    this.records = bindRecords(items?.records ?? recipe.records, this.sheet, recipe.template.round);
    this.merged = this.script.import.filter((step) => typeof step === 'number');
    this.staged = this.sheet.columns.filter(({ addedBy, heading }) => !addedBy && heading !== '_line');
    this.#stagedCells = new StagedCells(this.sheet, this.staged);
  }

  mapper(): Mapper {
    return new Mapper(this.records, this.sheet, this.recipe.template, this.#nesting, this.agenda);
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
      return usesStaging || isRepeated(heading) || typeof this.recipe.template.statements?.import === 'object'
        ? []
        : { column: heading, message: `Column ${quoted(heading)} is not imported` };
    });
    const isField = (heading: string) =>
      this.records.some(({ table, fields }) =>
        table.fields.some((field) => field.name === heading && !fields.some((feed) => feed.field === field)),
      );
    const { data } = this.sheet;
    const reserved = columns
      .filter((column) => !data.includes(column) && isField(column.heading))
      .map(({ heading }) => ({
        column: heading,
        message: `Column ${quoted(heading)} is reserved in rows mode, and is not imported. To import it, name it in "fields"`,
      }));
    return [...this.#warnings, ...unused, ...reserved];
  }

  /** A batch as the staging table has it: without the spaces around values, and with null for a blank or an error. */
  rawOf(batch: RowBatch): RawRows {
    return this.#stagedCells.rawOf(batch);
  }

  batchOf(rows: RawRows): Pick<RowBatch, 'lines' | 'cells'> {
    return this.#stagedCells.batchOf(rows);
  }

  /** Fails the rows with an error in a column that only statements read. No mapping would, and they would see a blank. */
  screened(batch: RowBatch): RowBatch {
    const { sheet, recipe } = this;
    if (!recipe.usesStaging || !sheet.source.hasErrors) return batch;
    this.#isRead ??= stagingReads(recipe.script);
    const read = this.staged.filter((column) => !sheet.used.has(column) && this.#isRead?.(column.heading));
    const strays = new Map<number, Stray>();
    sheet.failErrors(read, batch.cells, batch.lines.length, (row, failure) => {
      if (!strays.has(row)) strays.set(row, { ...failure, line: at(batch.lines, row), cells: cellsOf(batch, row) });
    });
    return withStrays(batch, [...strays.values()]);
  }
}
