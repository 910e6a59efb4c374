import type { Template } from '../../config/template/schema.js';
import type { Issue } from '../../core/errors.js';
import { at } from '../../core/lists.js';
import { quoted } from '../../core/wording.js';
import type { RowBatch } from '../../sources/source.js';
import { MAX_URN_LENGTH, type RecordRows, type RowFailure, TO_RESOLVE } from '../../targets/target.js';
import { type Cell, shownText } from '../../values/typed.js';
import type { Value } from '../../values/types.js';
import type { ColumnSet } from '../bind/column-set.js';
import { type BoundField, columnsOf } from '../bind/fields.js';
import type { BoundRecord } from '../bind/records.js';
import { cellReader, textReader } from './cells.js';
import { type Cursor, cellOf, type InputReader, inputReader, RowError } from './input-reader.js';
import { type Nesting, SEVERAL } from './nesting.js';
import type { RowActionChooser } from './row-actions.js';

/** Gives a row's value, and adds to `inputs` what a lookup searches by. */
type FieldMapper = (row: number, inputs: Value[][]) => Value | RowError;

interface RecordMapper {
  /** Absent where every row has the record. */
  has: ((row: number) => boolean) | undefined;
  fields: { map: FieldMapper; inputs: number; ref: number | undefined }[];
  urn: InputReader | undefined;
}

function valuesOf(
  rows: number[],
  map: FieldMapper,
  inputs: Value[][],
  fail: (row: number, fault: RowError) => void,
): Value[] {
  const values = new Array<Value>(rows.length);
  for (let i = 0; i < rows.length; i++) {
    const value = map(rows[i] as number, inputs);
    if (typeof value === 'object' && value !== null) fail(rows[i] as number, value);
    values[i] = value as Value;
  }
  return values;
}

/** Turns rows of text into records of checked values. It is compiled once, and makes no object for a good row. */
export class Mapper {
  readonly #records: RecordMapper[] = [];
  readonly #cursor: Cursor = { cells: [] };
  readonly #unnamed: Set<number>;
  /** Found while mapping. */
  readonly warnings: Issue[] = [];

  constructor(
    records: BoundRecord[],
    readonly columnSet: ColumnSet,
    readonly template: Template,
    readonly nesting?: Nesting,
    readonly rowActions?: RowActionChooser,
  ) {
    for (const [position, record] of records.entries()) {
      const fields = record.fields.map((feed, i) => ({
        map: this.#field(record, feed, i),
        inputs: feed.lookup?.by.length ?? 0,
        ref: feed.ref?.record,
      }));
      this.#records.push({
        has: nesting ? (row) => nesting.recordOf(row) === position : this.#presence(record),
        fields,
        urn: this.#urn(record),
      });
    }
    this.#unnamed = new Set(columnSet.headings.flatMap((heading, cell) => (heading === '' ? cell : [])));
  }

  /** Maps the `wanted` records. A row that fails in one of them is in none, and the others have no rows. */
  map(
    { lines, cells }: Pick<RowBatch, 'lines' | 'cells'>,
    wanted: number[],
    onFailure: (failure: RowFailure) => void,
  ): RecordRows[] {
    const { nesting } = this;
    // An item fails the row that it is in.
    const topOf = (row: number) => nesting?.topOf(row) ?? row;
    const failures = new Map<number, Omit<RowFailure, 'line'>>();
    const fail = (row: number, { column, value, message }: Omit<RowFailure, 'line'>) => {
      if (!failures.has(topOf(row))) failures.set(topOf(row), { column, value, message });
    };
    nesting?.scan(cells, lines.length, fail);
    this.#watchUnnamed(cells);
    this.#cursor.cells = this.columnSet.withAddedColumns(cells, lines.length, fail);

    const all = lines.map((_, row) => row);
    const items = this.rowActions?.assign(
      lines,
      this.#cursor.cells,
      all.filter((row) => topOf(row) === row),
      // A row that is to be left alone has no faults.
      (row, failure) => (failure.skipped ? failures.set(row, failure) : fail(row, failure)),
    );
    const every = items ? all.filter((row) => !items[topOf(row)]?.method && !failures.has(topOf(row))) : all;
    const mapped = this.#records.map(({ has, fields, urn }, position) => {
      const rows = wanted.includes(position) ? (has ? every.filter(has) : every) : [];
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

  #field(record: BoundRecord, feed: BoundField, position: number): FieldMapper {
    const { field, inputs: supplies, required, ref, lookup } = feed;
    const suppliers = supplies.map((supply, i) =>
      inputReader(supply, lookup?.by[i]?.field ?? field, this.columnSet, this.#cursor),
    );
    if (!lookup && supplies.some((supply) => 'constant' in supply)) return at(suppliers, 0);

    const isKey = record.key.includes(position) && !record.urn;
    const missing = isKey
      ? 'The key is blank, so the row can match no record. Fill it in'
      : 'A value is required. Fill it in';
    const [column] = supplies.flatMap(columnsOf);
    const lacking = new RowError(
      column ? missing : `${field.name} needs a value, and the row gives it none`,
      column?.heading,
      '',
    );
    // An id that is not given is drawn, so it is never cleared.
    const cleared = field.generatedId ? undefined : null;
    const blank = this.template.blanks === 'clear' ? cleared : undefined;
    const isNeeded = required || (isKey && !field.generatedId);
    const silent = (value: null | undefined) => (isNeeded ? lacking : value === null ? cleared : blank);

    const { nesting } = this;
    if (ref && nesting) {
      return (row) => {
        const relative = nesting.relativeOf(row, ref.record);
        if (relative === SEVERAL)
          return new RowError(`${field.name} can point at one item, and several are nested here. Keep one`);
        return relative === undefined ? silent(undefined) : TO_RESOLVE;
      };
    }
    if (ref) {
      const { has } = at(this.#records, ref.record);
      return (row) => (!has || has(row) ? TO_RESOLVE : silent(undefined));
    }
    if (!lookup) {
      const supply = at(suppliers, 0);
      return (row) => {
        const value = supply(row);
        return value ?? silent(value);
      };
    }
    return (row, inputs) => {
      let answer: Value | RowError = TO_RESOLVE;
      for (const [i, supply] of suppliers.entries()) {
        const value = supply(row);
        at(inputs, i).push(typeof value === 'string' ? value : undefined);
        // A value that the other table could not hold is in none of its records, which the default covers.
        const isAsked = typeof value === 'string' || (value?.isParseError && lookup.default !== undefined);
        if (!isAsked && answer === TO_RESOLVE) answer = value ?? silent(value);
      }
      return answer;
    };
  }

  /** An optional record that has no columns of its own is there only where all that it refers to are. */
  #presence({ leftOutUnless, fields }: BoundRecord): RecordMapper['has'] {
    if (!leftOutUnless) return undefined;
    const says = cellReader(this.columnSet.settings, false);
    const cells = leftOutUnless.map((column) => cellOf(this.#cursor, this.columnSet, column));
    if (cells.length > 0) return (row) => cells.some((cell) => Boolean(says(cell(row))));
    const parents = fields.flatMap(({ ref }) => (ref ? [at(this.#records, ref.record).has] : []));
    return (row) => parents.length > 0 && parents.every((has) => !has || has(row));
  }

  #urn({ urnParts, urn }: BoundRecord): InputReader | undefined {
    if (!urnParts) return undefined;
    const says = textReader(this.columnSet.settings, false);
    const parts = urnParts.map((part) => {
      if (typeof part === 'string') return () => part;
      const cell = cellOf(this.#cursor, this.columnSet, part);
      const blank = new RowError(
        'The URN needs this value, or the row can match no record. Fill it in',
        part.heading,
        '',
      );
      return (row: number) => says(cell(row)) ?? blank;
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

  /** A column with no heading is mostly a spreadsheet's empty margin, and is worth a warning only if it holds something. */
  #watchUnnamed(cells: Cell[]): void {
    const width = this.columnSet.headings.length;
    for (const cell of this.#unnamed) {
      let i = cell;
      while (i < cells.length && shownText(at(cells, i)).trim() === '') i += width;
      if (i >= cells.length) continue;
      this.#unnamed.delete(cell);
      this.warnings.push({ message: `Column ${cell + 1} has no heading, and is not imported` });
    }
  }
}
