import type { Template } from '../../config/template/schema.js';
import type { Issue } from '../../core/errors.js';
import { at } from '../../core/lists.js';
import { quoted } from '../../core/wording.js';
import type { RowBatch } from '../../sources/source.js';
import { keyBlank } from '../../targets/rule-errors.js';
import { MAX_URN_LENGTH, type RecordRows, type RowFailure, TO_RESOLVE } from '../../targets/target.js';
import { type Cell, shownText } from '../../values/typed.js';
import type { Value } from '../../values/types.js';
import type { ColumnSet } from '../bind/column-set.js';
import { type BoundField, columnsOf } from '../bind/fields.js';
import type { BoundRecord } from '../bind/records.js';
import { cellReader, textReader } from './cells.js';
import { type Cursor, cellOf, type InputReader, inputReader, RowError, TypeMismatch } from './input-reader.js';
import { type Nesting, SEVERAL } from './nesting.js';
import type { RowActionChooser } from './row-actions.js';

/** Returns a row's value for a field. A lookup also appends the values that it searches by to `inputs`. */
type FieldMapper = (row: number, inputs: Value[][]) => Value | RowError;

interface RecordMapper {
  /** Whether a row has the record. Undefined if every row does. */
  has: ((row: number) => boolean) | undefined;
  fields: { map: FieldMapper; inputs: number; ref: number | undefined }[];
  urn: InputReader | undefined;
}

const VALUE_REQUIRED = { code: 'value_required', message: 'A value is required. Fill it in' } as const;

function valuesOf(
  rows: number[],
  map: FieldMapper,
  inputs: Value[][],
  fail: (row: number, error: RowError) => void,
): Value[] {
  const values = new Array<Value>(rows.length);
  for (let i = 0; i < rows.length; i++) {
    const value = map(rows[i] as number, inputs);
    if (typeof value === 'object' && value !== null) fail(rows[i] as number, value);
    values[i] = value as Value;
  }
  return values;
}

/** Turns rows of text into records of validated values. It is compiled once, and makes no object for a good row. */
export class Mapper {
  readonly #records: RecordMapper[] = [];
  readonly #cursor: Cursor = { cells: [] };
  readonly #unnamed: Set<number>;
  /** The warnings found so far while mapping. */
  readonly warnings: Issue[] = [];

  constructor(
    records: BoundRecord[],
    readonly columnSet: ColumnSet,
    readonly template: Template,
    readonly nesting?: Nesting,
    readonly rowActions?: RowActionChooser,
  ) {
    for (const [position, record] of records.entries()) {
      const fields = record.fields.map((bound, i) => ({
        map: this.#field(record, bound, i),
        inputs: bound.lookup?.by.length ?? 0,
        ref: bound.ref?.record,
      }));
      this.#records.push({
        has: nesting ? (row) => nesting.recordOf(row) === position : this.#presence(record),
        fields,
        urn: this.#urn(record),
      });
    }
    this.#unnamed = new Set(columnSet.headings.flatMap((heading, cell) => (heading === '' ? cell : [])));
  }

  /** Maps the `wanted` records. A row that fails in one is left out of all. The records that are not wanted get no rows. */
  map(
    { lines, cells }: Pick<RowBatch, 'lines' | 'cells'>,
    wanted: number[],
    onFailure: (failure: RowFailure) => void,
  ): RecordRows[] {
    const { nesting } = this;
    // A nested item that fails makes its whole top-level item fail.
    const topOf = (row: number) => nesting?.topOf(row) ?? row;
    const failures = new Map<number, Omit<RowFailure, 'line'>>();
    const fail = (row: number, failure: Omit<RowFailure, 'line'>) => {
      if (!failures.has(topOf(row))) failures.set(topOf(row), failure);
    };
    nesting?.scan(cells, lines.length, fail);
    this.#warnOfUnnamedColumns(cells);
    this.#cursor.cells = this.columnSet.withAddedColumns(cells, lines.length, fail);

    const all = lines.map((_, row) => row);
    const actions = this.rowActions?.assign(
      lines,
      this.#cursor.cells,
      all.filter((row) => topOf(row) === row),
      // Skipping a row replaces any error that it already has.
      (row, failure) => (failure.skipped ? failures.set(row, failure) : fail(row, failure)),
    );
    const toSave = actions ? all.filter((row) => !actions[topOf(row)]?.method && !failures.has(topOf(row))) : all;
    const mapped = this.#records.map(({ has, fields, urn }, position) => {
      const rows = wanted.includes(position) ? (has ? toSave.filter(has) : toSave) : [];
      const listOf = (map: FieldMapper, inputs: Value[][]) => valuesOf(rows, map, inputs, fail);
      const inputs = fields.map((field) => Array.from({ length: field.inputs }, (): Value[] => []));
      return {
        rows,
        fields: fields.map(({ map }, f) => listOf(map, at(inputs, f))),
        inputs: inputs.flat(),
        urns: urn && listOf(urn, []),
      };
    });

    for (const [row, failure] of failures) onFailure({ line: at(lines, row), ...failure });
    return mapped.map(({ rows, fields, inputs, urns }, position) => {
      const good = failures.size > 0 ? rows.map((row) => !failures.has(topOf(row))) : undefined;
      const kept = <T>(values: T[]) => (good ? values.filter((_, i) => good[i]) : values);
      return {
        lines: rows === all ? kept(lines) : kept(rows).map((row) => at(lines, row)),
        fields: fields.map(kept),
        inputs: inputs.map(kept),
        urns: urns && kept(urns),
        refLines:
          nesting &&
          at(this.#records, position).fields.map(({ ref }) =>
            ref === undefined ? [] : kept(rows).map((row) => lines[nesting.relativeOf(row, ref) ?? row] ?? 0),
          ),
      };
    });
  }

  #field(record: BoundRecord, bound: BoundField, position: number): FieldMapper {
    const { field, inputs: fieldInputs, required, ref, lookup } = bound;
    const readers = fieldInputs.map((input, i) =>
      inputReader(input, lookup?.by[i]?.field ?? field, this.columnSet, this.#cursor),
    );
    if (!lookup && fieldInputs.some((input) => 'constant' in input)) return at(readers, 0);

    const isKey = record.key.includes(position) && !record.urn;
    const { code, message } = isKey ? keyBlank() : VALUE_REQUIRED;
    const [column] = fieldInputs.flatMap(columnsOf);
    const missing = new RowError(
      column ? message : `${field.name} needs a value, and the row gives it none`,
      column?.heading,
      '',
      code,
    );
    // The target generates an id that the row does not give, so an id is never cleared.
    const cleared = field.generatedId ? undefined : null;
    const blank = this.template.blanks === 'clear' ? cleared : undefined;
    const isNeeded = required || (isKey && !field.generatedId);
    const whenEmpty = (value: null | undefined) => (isNeeded ? missing : value === null ? cleared : blank);

    const { nesting } = this;
    if (ref && nesting) {
      return (row) => {
        const relative = nesting.relativeOf(row, ref.record);
        if (relative === SEVERAL)
          return new RowError(
            `${field.name} can point at one item, and several are nested here. Keep one`,
            undefined,
            undefined,
            'item_not_mapped',
          );
        return relative === undefined ? whenEmpty(undefined) : TO_RESOLVE;
      };
    }
    if (ref) {
      const { has } = at(this.#records, ref.record);
      return (row) => (!has || has(row) ? TO_RESOLVE : whenEmpty(undefined));
    }
    if (!lookup) {
      const read = at(readers, 0);
      return (row) => {
        const value = read(row);
        return value ?? whenEmpty(value);
      };
    }
    return (row, inputs) => {
      let result: Value | RowError = TO_RESOLVE;
      for (const [i, read] of readers.entries()) {
        const value = read(row);
        at(inputs, i).push(typeof value === 'string' ? value : undefined);
        // A value that does not fit the other table's field can match no record, so the default applies.
        const canLookUp = typeof value === 'string' || (value instanceof TypeMismatch && lookup.default !== undefined);
        if (!canLookUp && result === TO_RESOLVE) result = value ?? whenEmpty(value);
      }
      return result;
    };
  }

  /** An optional record that has no columns of its own is present only if all the records that it refers to are. */
  #presence({ presenceColumns, fields }: BoundRecord): RecordMapper['has'] {
    if (!presenceColumns) return undefined;
    const readCell = cellReader(this.columnSet.settings, false);
    const cells = presenceColumns.map((column) => cellOf(this.#cursor, this.columnSet, column));
    if (cells.length > 0) return (row) => cells.some((cell) => Boolean(readCell(cell(row))));
    const parents = fields.flatMap(({ ref }) => (ref ? [at(this.#records, ref.record).has] : []));
    return (row) => parents.length > 0 && parents.every((has) => !has || has(row));
  }

  #urn({ urnParts, urn }: BoundRecord): InputReader | undefined {
    if (!urnParts) return undefined;
    const readCell = textReader(this.columnSet.settings, false);
    const parts = urnParts.map((part) => {
      if (typeof part === 'string') return () => part;
      const cell = cellOf(this.#cursor, this.columnSet, part);
      const blank = new RowError(
        'The URN needs this value, or the row cannot match a record. Fill it in',
        part.heading,
        '',
        'key_blank',
      );
      return (row: number) => readCell(cell(row)) ?? blank;
    });
    return (row) => {
      let text = '';
      for (const part of parts) {
        const piece = part(row);
        if (piece instanceof RowError) return piece;
        text += piece;
      }
      if (text.length <= MAX_URN_LENGTH && !text.includes('\0')) return text;
      return new RowError(
        `The URN ${quoted(text)} is longer than ${MAX_URN_LENGTH} characters, or has a NUL in it`,
        urn?.column,
        text,
      );
    };
  }

  /** A column with no heading is usually a spreadsheet's empty margin, so it gets a warning only if it has a value. */
  #warnOfUnnamedColumns(cells: Cell[]): void {
    const width = this.columnSet.headings.length;
    for (const cell of this.#unnamed) {
      let i = cell;
      while (i < cells.length && shownText(at(cells, i)).trim() === '') i += width;
      if (i >= cells.length) continue;
      this.#unnamed.delete(cell);
      this.warnings.push({ code: 'column_unused', message: `Column ${cell + 1} has no heading, and is not imported` });
    }
  }
}
