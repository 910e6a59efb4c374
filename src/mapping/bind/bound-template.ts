import { type Issue, LadingError } from '../../core/errors.js';
import { at } from '../../core/lists.js';
import { looseName } from '../../core/names.js';
import { quoted } from '../../core/wording.js';
import { cellsOf, withExcludedRows } from '../../sources/batches.js';
import { isNested } from '../../sources/items.js';
import type { ExcludedRow, RowBatch, SourceColumns } from '../../sources/source.js';
import type { RawRows, Script } from '../../targets/target.js';
import type { CompiledTemplate } from '../compile/compiled-template.js';
import { Mapper } from '../rows/mapper.js';
import type { Nesting } from '../rows/nesting.js';
import type { RowActionChooser } from '../rows/row-actions.js';
import { StagedCells } from '../rows/staged-cells.js';
import { type Column, ColumnSet } from './column-set.js';
import { bindItems } from './items.js';
import { type BoundRecord, bindRecords } from './records.js';
import { stagingReads } from './staging-reads.js';

/** A recipe with a file's columns. Making one throws a `BadFile` if they do not fit. */
export class BoundTemplate<Actions extends RowActionChooser = RowActionChooser> {
  readonly columnSet: ColumnSet;
  readonly records: BoundRecord[];
  /** The recipe's, with the merges in the order that the file's nesting needs. */
  readonly script: Script;
  /** The positions of the records that are merged. */
  readonly merged: number[];
  /** The file's columns that the staging table has. Its own `_line` takes the place of one in the file. */
  readonly staged: Column[];
  /** In rows mode. */
  readonly rowActions: Actions | undefined;
  readonly #nesting: Nesting | undefined;
  readonly #warnings: Issue[];
  readonly #stagedCells: StagedCells;
  #isRead: ((heading: string) => boolean) | undefined;

  constructor(
    readonly compiled: CompiledTemplate<Actions>,
    source: SourceColumns,
  ) {
    this.columnSet = new ColumnSet(source, compiled);
    if (compiled.usesStaging && isNested(source.items))
      throw new LadingError(
        '{Staging} has one row for each line, so it cannot hold nested items. Read the file by source.path instead',
      );
    const items = source.items && bindItems(compiled, source.items, this.columnSet);
    this.#nesting = items?.nesting;
    this.#warnings = items?.warnings ?? [];
    this.script = items?.script ?? compiled.script;
    this.rowActions = compiled.bindRowActions?.(this.columnSet);
    if (this.#nesting && this.rowActions?.methods.length)
      throw new LadingError(
        'A method takes one row, so it cannot take nested items. Read the file by source.path instead',
      );
    this.records = bindRecords(items?.records ?? compiled.records, this.columnSet, compiled.template.round);
    this.merged = this.script.import.filter((step) => typeof step === 'number');
    this.staged = this.columnSet.columns.filter(({ addedBy, heading }) => !addedBy && heading !== '_line');
    this.#stagedCells = new StagedCells(this.columnSet, this.staged);
  }

  mapper(): Mapper {
    return new Mapper(this.records, this.columnSet, this.compiled.template, this.#nesting, this.rowActions);
  }

  /** A warning for each column that feeds nothing. What a statement does with the staging table, only it knows. */
  get unusedColumnWarnings(): Issue[] {
    const { usesStaging, usedParameters: bound } = this.compiled;
    const { columns, used, source } = this.columnSet;
    const wholes = [...used].filter(({ heading }) => source.objectColumns?.has(heading));
    const isRepeated = (heading: string) =>
      source.objectColumns?.has(heading)
        ? columns.some((other) => other.heading.startsWith(`${heading}.`))
        : wholes.some((whole) => heading.startsWith(`${whole.heading}.`));
    const { query = '', xslt } = this.columnSet.settings;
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
      return usesStaging || isRepeated(heading) || typeof this.compiled.template.statements?.import === 'object'
        ? []
        : { column: heading, message: `Column ${quoted(heading)} is not imported` };
    });
    const isField = (heading: string) =>
      this.records.some(({ table, fields }) =>
        table.fields.some((field) => field.name === heading && !fields.some((feed) => feed.field === field)),
      );
    const { dataColumns: data } = this.columnSet;
    const reserved = columns
      .filter((column) => !data.includes(column) && isField(column.heading))
      .map(({ heading }) => ({
        column: heading,
        message: `Column ${quoted(heading)} is reserved in rows mode, and is not imported. To import it, name it in "fields"`,
      }));
    return [...this.#warnings, ...unused, ...reserved];
  }

  /** A batch as the staging table has it: without the spaces around values, and with null for a blank or an error. */
  toStagingRows(batch: RowBatch): RawRows {
    return this.#stagedCells.toStagingRows(batch);
  }

  fromStagingRows(rows: RawRows): Pick<RowBatch, 'lines' | 'cells'> {
    return this.#stagedCells.fromStagingRows(rows);
  }

  /** Fails the rows with an error in a column that only statements read. No mapping would, and they would see a blank. */
  failStagedErrorCells(batch: RowBatch): RowBatch {
    const { columnSet: sheet, compiled: recipe } = this;
    if (!recipe.usesStaging || !sheet.source.hasErrorCells) return batch;
    this.#isRead ??= stagingReads(recipe.script);
    const read = this.staged.filter((column) => !sheet.used.has(column) && this.#isRead?.(column.heading));
    const strays = new Map<number, ExcludedRow>();
    sheet.failErrorCells(read, batch.cells, batch.lines.length, (row, failure) => {
      if (!strays.has(row)) strays.set(row, { ...failure, line: at(batch.lines, row), cells: cellsOf(batch, row) });
    });
    return withExcludedRows(batch, [...strays.values()]);
  }
}
