import type { Template } from '../../config/template/schema.js';
import { at } from '../../core/lists.js';
import type { RecordRows } from '../../targets/target.js';
import type { Value } from '../../values/types.js';
import { type BoundField, columnsOf } from '../bind/fields.js';
import type { BoundRecord } from '../bind/records.js';
import { type Entries, RowEntries } from './entries.js';
import { type FieldMapper, fieldMapper, urnMapper } from './field-mapper.js';
import type { RowError } from './input-reader.js';
import type { Presence } from './presence.js';

/** A record's values for some entries, column by column. */
export interface RecordValues extends Omit<RecordRows, 'lines' | 'refLines'> {
  entries: number[];
}

/** `field` is a position in the record's fields, and is undefined for its URN. */
type OnValueError = (entry: number, error: RowError, field?: number) => void;

type CellComparer = (entry: number, other: number) => boolean;

/**
 * For a field that a formula fills: tells whether two rows give it the same cells. A flat file repeats a parent's cells on
 * the row of each child, and comparing those is quicker than computing the value again.
 */
function formulaCellComparer({ inputs: [input], lookup }: BoundField, entries: Entries): CellComparer | undefined {
  if (lookup || !input || !('formula' in input) || !(entries instanceof RowEntries)) return undefined;
  const { cursor, columnSet } = entries;
  const { width } = columnSet;
  const places = columnsOf(input).map(({ cell }) => cell);
  return (row, other) => {
    const { cells } = cursor;
    for (const cell of places) if (cells[row * width + cell] !== cells[other * width + cell]) return false;
    return true;
  };
}

/** Maps one record of a template. */
export class RecordMapper {
  readonly record: BoundRecord;
  readonly entries: Entries;
  readonly #fields: FieldMapper[];
  readonly #formulaCells: (CellComparer | undefined)[];
  readonly #urn: FieldMapper | undefined;

  constructor(
    readonly position: number,
    readonly presence: Presence,
    template: Template,
  ) {
    const [record, entries] = [at(presence.records, position), at(presence.entries, position)];
    const parentOf = (entry: number, parent: number) => presence.parentOf(position, entry, parent);
    this.#fields = record.fields.map((_, f) => fieldMapper(record, f, entries, parentOf, template));
    this.#formulaCells = record.fields.map((field) => formulaCellComparer(field, entries));
    this.#urn = urnMapper(record, entries);
    this.record = record;
    this.entries = entries;
  }

  /** A value with an error is blank. With `only`, so are the fields at other positions. */
  map(entries: number[], onError: OnValueError, only?: number[]): RecordValues {
    const listOf = (map: FieldMapper, inputs: Value[][], field?: number) => {
      const values = new Array<Value>(entries.length);
      const hasSameCells = field === undefined ? undefined : this.#formulaCells[field];
      for (let i = 0; i < entries.length; i++) {
        const entry = entries[i] as number;
        const last = hasSameCells && i > 0 ? values[i - 1] : undefined;
        const value = last && hasSameCells?.(entry, entries[i - 1] as number) ? last : map(entry, inputs);
        if (typeof value !== 'object' || value === null) values[i] = value;
        else {
          values[i] = undefined;
          onError(entry, value, field);
        }
      }
      return values;
    };
    const isWanted = (f: number) => only?.includes(f) ?? true;
    const blanks = () => new Array<Value>(entries.length).fill(undefined);
    const inputs = this.record.fields.map(
      ({ lookup }, f) => lookup?.by.map((): Value[] => (isWanted(f) ? [] : blanks())) ?? [],
    );
    return {
      entries,
      fields: this.#fields.map((map, f) => (isWanted(f) ? listOf(map, at(inputs, f), f) : blanks())),
      inputs: inputs.flat(),
      urns: this.#urn && listOf(this.#urn, []),
    };
  }

  /** `firstItems` has the number of each row's first item. */
  toRows({ entries, ...values }: RecordValues, firstItems: number[]): RecordRows {
    const { presence, position, record } = this;
    const itemOf = (among: Entries, entry: number) =>
      (firstItems[among.rowOf(entry)] as number) + among.offsetOf(entry);
    const isEachRow = !record.repetition && entries === this.entries.all;
    const lines = isEachRow ? firstItems : entries.map((entry) => itemOf(this.entries, entry));
    if (!record.repetition && !presence.nesting) return { lines, ...values };
    const itemsOf = (parent: number) =>
      entries.map((entry) => {
        const other = presence.parentOf(position, entry, parent) ?? -1;
        return other < 0 ? 0 : itemOf(at(presence.entries, parent), other);
      });
    return { lines, ...values, refLines: record.fields.map(({ ref }) => (ref ? itemsOf(ref.record) : [])) };
  }
}

/** The values of only some of the entries. */
export function filterValues(values: RecordValues, isKept: (entry: number) => boolean): RecordValues {
  const flags = values.entries.map(isKept);
  if (!flags.includes(false)) return values;
  const kept = <T>(list: T[]) => list.filter((_, i) => flags[i]);
  const { entries, fields, inputs, urns } = values;
  return { entries: kept(entries), fields: fields.map(kept), inputs: inputs.map(kept), urns: urns && kept(urns) };
}
