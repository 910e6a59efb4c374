// The first rows of a template's sample, as they are read and mapped. A template that is half written shows what it can.

import { type Issue, LadingError } from '../../core/errors.js';
import { at } from '../../core/lists.js';
import { quoted } from '../../core/wording.js';
import { ColumnSet } from '../../mapping/bind/column-set.js';
import { type BoundField, bindFields, columnsOf } from '../../mapping/bind/fields.js';
import { bindItems } from '../../mapping/bind/items.js';
import type { BoundRecord } from '../../mapping/bind/records.js';
import { type CompiledTemplate, expectedColumns } from '../../mapping/compile/compiled-template.js';
import type { CompiledRecord } from '../../mapping/compile/records.js';
import { Lookahead } from '../../mapping/rows/lookahead.js';
import { Mapper } from '../../mapping/rows/mapper.js';
import { sourceContextOf } from '../../run/prepare/generated-input.js';
import { cellsOf, limitRows } from '../../sources/batches.js';
import { openSource } from '../../sources/open.js';
import type { RowBatch, Source } from '../../sources/source.js';
import { type Lookup, TO_RESOLVE } from '../../targets/target.js';
import { shownText } from '../../values/typed.js';
import { type SampleSession, withSample } from './sample-session.js';

const ROWS = 10;
const MAX_VALUE_LENGTH = 300;

/** With none of these, the value is blank. */
export interface MappedValue {
  /** As it would be written. `null` clears the field. */
  value?: string | null;
  error?: string;
  /** Stands for a value that only the import can know. */
  note?: string;
}

export interface PreviewedRecord {
  feeds: { field: string; columns: string[]; required?: boolean; on?: 'insert' | 'update'; values: MappedValue[] }[];
}

export interface TemplatePreview {
  status: 'completed';
  /** The rows' lines. Each list of values goes with them. */
  lines: number[];
  columns: { name: string; values: string[]; addedBy?: 'parameter' | 'matrix' | 'geocoder' }[];
  /** As the template orders them. */
  records: PreviewedRecord[];
  /** Why some fields have no values, or some rows are not shown. */
  warnings: Issue[];
  errors: Issue[];
}

type Rows = Pick<RowBatch, 'lines' | 'cells'>;

const truncate = (text: string) => (text.length > MAX_VALUE_LENGTH ? `${text.slice(0, MAX_VALUE_LENGTH)}…` : text);

async function firstRows(source: Source, warnings: Issue[]): Promise<Rows> {
  const rows: Rows = { lines: [], cells: [] };
  for await (const { lines, cells, failures } of limitRows(source, ROWS).batches()) {
    rows.lines = rows.lines.concat(lines);
    rows.cells = rows.cells.concat(cells);
    for (const { line, message, skipped } of failures) if (!skipped) warnings.push({ line, message });
  }
  return rows;
}

/** One feed is mapped at a time, since a row that fails in one field would have no values in the others. */
async function valuesOf(recipe: CompiledTemplate, plan: CompiledRecord, position: number, source: Source, rows: Rows) {
  // A sheet remembers its columns' doubts, which would be held against the feeds after this one too.
  const sheet = new ColumnSet(source, recipe);
  const feed = at(bindFields(plan, sheet), position);
  sheet.used.clear();
  for (const column of feed.inputs.flatMap(columnsOf)) sheet.used.add(column);
  const all = (value: MappedValue) => rows.lines.map(() => value);
  if (feed.ref) return all({ note: `the ${feed.ref.returns.name} of that record` });
  if ([...sheet.used].some(({ addedBy }) => addedBy === 'geocoder')) return all({ note: 'found at the import' });
  const key = plan.key?.includes(feed.field) && !plan.urn && !plan.optional ? [0] : [];
  const fields = [{ ...feed, required: feed.required && !plan.optional }];
  const { name, table } = plan;
  const record: BoundRecord = { name, table, fields, key, where: [], urnParts: undefined, leftOutUnless: undefined };
  const lookahead = new Lookahead(new Mapper([record], sheet, recipe.template), [0], () => source.batches());
  const values = all({});
  try {
    // The rows go by their positions, as nested items share a line.
    const [mapped] = await lookahead.map({ ...rows, lines: [...rows.lines.keys()] }, ({ line, message }) => {
      values[line] = { error: message };
    });
    for (const [i, row] of mapped?.lines.entries() ?? []) {
      const value = mapped?.fields[0]?.[i];
      const inputs = mapped?.inputs.map((each) => each[i]) ?? [];
      values[row] =
        feed.lookup && value === TO_RESOLVE
          ? { note: describeLookup(feed.lookup, inputs) }
          : { value: value && truncate(value) };
    }
    return values;
  } catch (error) {
    if (error instanceof LadingError) return all({ error: error.message });
    throw error;
  } finally {
    await lookahead.close();
  }
}

function describeLookup({ by, whereNull }: Lookup, inputs: (string | null | undefined)[]): string {
  const given = by.map(({ field }, i) => `${field.name} ${quoted(inputs[i] ?? '')}`);
  return `looked up by ${[...given, ...whereNull.map(({ name }) => `no ${name}`)].join(' and ')}`;
}

/** A field with a mistake in it is planned with nothing to feed it. */
const hasSource = ({ inputs: supplies, ref, lookup }: BoundField) =>
  supplies.length > 0 || (ref ?? lookup) !== undefined;

async function previewOf({ setup, compiled: recipe, plans, input }: SampleSession): Promise<TemplatePreview> {
  const surroundings = sourceContextOf(setup, expectedColumns(recipe));
  const source = await openSource(await input(), recipe.template.source, surroundings);
  const warnings: Issue[] = [];
  const rows = await firstRows(source, warnings);
  const sheet = new ColumnSet(source, recipe);
  const fitted = source.items && bindItems(recipe, source.items, sheet).records;
  const records: PreviewedRecord[] = [];
  for (const given of plans) {
    const plan = fitted?.find(({ name }) => name === given?.name) ?? given;
    const feeds: PreviewedRecord['feeds'] = [];
    for (const [position, feed] of plan ? bindFields(plan, sheet).entries() : []) {
      if (!plan || !hasSource(feed)) continue;
      const { field, inputs: supplies, required, on } = feed;
      const columns = supplies.flatMap(columnsOf).map(({ heading }) => heading);
      // Which item is which record's, and what it takes from those around it, only a whole mapping tells.
      const values = fitted ? [] : await valuesOf(recipe, plan, position, source, rows);
      feeds.push({ field: field.name, columns, required, on, values });
    }
    records.push({ feeds });
  }
  if (fitted) warnings.push({ message: 'The values of import XML are not shown here. Test the template to see them' });
  const wide = { ...rows, cells: sheet.withAddedColumns(rows.cells, rows.lines.length, () => {}) };
  const shown = rows.lines.map((_, row) => cellsOf(wide as RowBatch, row));
  const columns = sheet.columns.map(({ heading, cell, addedBy }) => ({
    name: heading,
    values: shown.map((cells) => truncate(shownText(at(cells, cell)))),
    addedBy,
  }));
  return {
    status: 'completed',
    lines: rows.lines,
    columns,
    records,
    warnings: [...sheet.errors, ...warnings],
    errors: [],
  };
}

/** It writes nothing, asks no geocoder, and does not reject. */
export const previewTemplate = (name: string) => withSample(name, previewOf);
