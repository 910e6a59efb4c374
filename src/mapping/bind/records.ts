import { InvalidFileError, LadingError, type Location } from '../../core/errors.js';
import { at } from '../../core/lists.js';
import { nameFinder } from '../../core/names.js';
import { listed, quoted } from '../../core/wording.js';
import type { Field, RecordSpec } from '../../targets/target.js';
import type { CompiledRecord } from '../compile/records.js';
import type { Column, ColumnSet } from './column-set.js';
import { type BoundField, bindFields, columnsOf } from './fields.js';
import { readOnlyKeyMessage } from './read-only-key.js';

/** A record of a template, fitted to a file's columns. */
export interface BoundRecord extends RecordSpec {
  fields: BoundField[];
  /** The URN's text and columns by turns. */
  urnParts: (string | Column)[] | undefined;
  /** For an optional record: the columns that must all be blank for it to be left out. */
  leftOutUnless: Column[] | undefined;
}

const refusal = (place: Location, message: string) => new LadingError([{ ...place, message }]);

function chooseKey({ table, locate }: CompiledRecord, feeds: BoundField[]): Field[] {
  const covers = (names: string[]) =>
    names.every((name) => feeds.some(({ field, on }) => field.name === name && on !== 'update'));
  const covered = new Map(table.uniqueKeys.filter(covers).map((names) => [names.toSorted().join(), names]));
  const [only, other] = table.primaryKey && covers(table.primaryKey) ? [table.primaryKey] : covered.values();
  if (only && !other) return only.flatMap((name) => table.fields.filter((field) => field.name === name));
  const cause = only
    ? `The file has several keys of ${table.name}: ${[...covered.values()].map((names) => names.join(',')).join(' and ')}`
    : `The file has no primary or unique key of ${table.name} to match records by`;
  throw refusal(
    locate([]),
    `${cause}. Name the fields to match by with --key (key: [a, b]), or add every row as new with --append (key: [])`,
  );
}

function keyPositions(plan: CompiledRecord, feeds: BoundField[], sheet: ColumnSet): number[] {
  return (plan.key ?? chooseKey(plan, feeds)).map((field) => {
    const position = feeds.findIndex((feed) => feed.field === field);
    if (field.readOnly) {
      throw refusal(plan.locate(['key']), readOnlyKeyMessage(field));
    }
    if (position < 0 && plan.wildcards.length === 0 && !plan.fields.some((each) => each.field === field)) {
      throw refusal(plan.locate(['key']), `Nothing feeds the key field ${field.name}. Add it to "fields"`);
    }
    if (position < 0) {
      throw new InvalidFileError(
        `The file has no column for the key field ${field.name}. Its columns are: ${listed(sheet.columns.map(({ heading }) => quoted(heading)))}`,
      );
    }
    const { on, place, inputs: supplies, lookup } = at(feeds, position);
    if (on === 'update')
      throw refusal(place, `${field.name} is part of the key, so a new record needs it. Remove "on: update"`);
    if (!lookup && supplies.some((supply) => 'constant' in supply && supply.constant === null)) {
      throw refusal(place, `${field.name} is part of the key, so it cannot be null`);
    }
    return position;
  });
}

/** `{Column}` is replaced in URNs, formulas and parameters, so in a fixed value it is meant to be too, and would be stored as text. */
function refuseColumnsInFixedValues({ placeholders, locate }: CompiledRecord, sheet: ColumnSet): void {
  for (const { name, path } of placeholders) {
    const [column] = nameFinder(sheet.columns, ({ heading }) => heading)(name);
    if (!column) continue;
    const remedy =
      column.addedBy === 'parameter'
        ? `Write {Param.${name}}`
        : path[0] === 'where'
          ? 'To match by that column, add its field to "key"'
          : 'Use "formula", where a text goes in quotes';
    throw refusal(locate(path), `{${name}} is not replaced in a fixed value, and would be taken as text. ${remedy}`);
  }
}

/** Throws a `BadFile` that names every column that is missing or doubled. */
export function bindRecords(plans: CompiledRecord[], sheet: ColumnSet, round: boolean | undefined): BoundRecord[] {
  for (const plan of plans) refuseColumnsInFixedValues(plan, sheet);
  const drafts = plans.map((plan) => ({
    plan,
    feeds: bindFields(plan, sheet),
    urnParts: plan.urn?.map((part, i) =>
      i % 2 === 0 ? part : (sheet.pick(part, `the URN of ${plan.name} needs`) ?? ''),
    ),
  }));
  if (sheet.errors.length > 0) throw new InvalidFileError(sheet.errors);

  return drafts.map(({ plan, feeds, urnParts }) => {
    const { name, table, where, locate } = plan;
    const urnColumns = urnParts?.filter((part) => typeof part !== 'string') ?? [];
    const columns = [...feeds.flatMap(({ inputs: supplies }) => supplies.flatMap(columnsOf)), ...urnColumns];
    if (columns.length === 0 && plan.wildcards.length > 0 && !plan.optional && !feeds.some(({ ref }) => ref)) {
      throw new InvalidFileError(
        `No column of the file (${listed(
          sheet.columns.map(({ heading }) => quoted(heading)),
          6,
        )}) is named like a field of ${table.name} ` +
          `(${listed(
            table.fields.map((field) => field.name),
            6,
          )}). Check the file and the table, or map the columns in a template`,
      );
    }
    for (const { field, value } of where) {
      // A new record gets these values too, or the next import would not find it.
      if (field.readOnly || feeds.some((feed) => feed.field === field)) continue;
      feeds.push({ field, inputs: [{ constant: value }], on: 'insert', place: locate(['where']) });
    }
    const key = keyPositions(plan, feeds, sheet);
    const urn = urnParts && { column: urnColumns[0]?.heading };
    return {
      ...plan.sending,
      name,
      table,
      fields: feeds,
      key,
      where,
      round,
      urn,
      urnParts,
      leftOutUnless: plan.optional ? columns : undefined,
    };
  });
}
