// Works out which columns feed each field of a record.

import { append, at } from '../../core/lists.js';
import { lettersOf, nameFinder } from '../../core/names.js';
import { listed, quoted } from '../../core/wording.js';
import type { Formula } from '../../formula/index.js';
import type { Field } from '../../targets/target.js';
import type { CompiledField, CompiledRecord, FieldInput, Wildcard } from '../compile/records.js';
import { fieldFinder, isId } from '../field-names.js';
import type { Column, ColumnSet } from './column-set.js';

export type BoundInput =
  { column: Column } | { constant: string | null } | { formula: Formula; columns: Map<string, Column> };

export interface BoundField extends Omit<CompiledField, 'origins' | 'inputs'> {
  inputs: BoundInput[];
  column?: string;
}

export function columnsOf(supply: BoundInput): Column[] {
  if ('column' in supply) return [supply.column];
  return 'columns' in supply ? [...supply.columns.values()] : [];
}

function bindInput(origin: FieldInput, field: Field, sheet: ColumnSet): BoundInput | undefined {
  if ('constant' in origin) return origin;
  if ('column' in origin) {
    const column = sheet.pick(origin.column, `feeds ${field.name}`, origin.optional);
    return column && { column };
  }
  const columns = new Map<string, Column>();
  for (const name of origin.formula.columns) {
    const column = sheet.pick(name, `the formula for ${field.name} reads`);
    if (column) columns.set(name, column);
  }
  return columns.size === origin.formula.columns.length ? { formula: origin.formula, columns } : undefined;
}

/** The field's name that a wildcard makes of a heading, if the heading fits. It is spelled exactly where the heading is. */
function renamed({ fields, columns }: Wildcard, heading: string): string | undefined {
  for (const spell of [(text: string) => text, lettersOf]) {
    const [text, [before = '', after = '']] = [spell(heading), columns.split('*').map(spell)];
    const fits = text.length > before.length + after.length && text.startsWith(before) && text.endsWith(after);
    if (fits) return fields.replace('*', () => text.slice(before.length, text.length - after.length));
  }
  return undefined;
}

export function bindFields(
  { fields, wildcards, table, itemHeadings: scope }: CompiledRecord,
  sheet: ColumnSet,
): BoundField[] {
  const feeds: BoundField[] = [];
  for (const { inputs: origins, ...plan } of fields) {
    const supplies = origins.flatMap((origin) => bindInput(origin, plan.field, sheet) ?? []);
    if (supplies.length < origins.length) continue;
    const headings = supplies.map((supply) => ('column' in supply ? supply.column.heading : undefined));
    const lookup = plan.lookup && {
      ...plan.lookup,
      by: plan.lookup.by.map(({ field }, i) => ({ field, column: headings[i] })),
    };
    feeds.push({ ...plan, inputs: supplies, lookup, column: lookup ? undefined : headings[0] });
  }

  const isHeadedByIds = sheet.columns.every(({ heading, addedBy }) => addedBy || isId(heading));
  const findFields = fieldFinder(table.fields, isHeadedByIds);
  const isInScope = ({ heading, addedBy }: Column) => !scope || addedBy || scope.has(heading);
  const fed = new Set(fields.map(({ field }) => field));
  for (const wildcard of wildcards) {
    // A column that a formula or a lookup reads can still have a field of its own.
    const taken = new Set(
      feeds.flatMap(({ inputs: supplies, column }) => (column === undefined ? [] : supplies.flatMap(columnsOf))),
    );
    const candidates = new Map<Field, { name: string; column: Column }[]>();
    for (const column of sheet.dataColumns.filter((each) => !taken.has(each) && isInScope(each))) {
      const name = renamed(wildcard, column.heading);
      const found = name === undefined ? [] : findFields(name).filter((field) => !fed.has(field) && !field.readOnly);
      if (name !== undefined && found.length === 1) append(candidates, at(found, 0), { name, column });
      if (found.length <= 1) continue;
      const choices = listed(found.map((field) => quoted(field.name)));
      sheet.errors.push({
        column: column.heading,
        message: `Column ${quoted(column.heading)} could feed any of ${choices}. Head it with one of them exactly`,
      });
    }
    for (const [field, loose] of candidates) {
      const best = nameFinder(loose, ({ name }) => name)(field.name);
      const column = sheet.pickOneOf((best.length > 0 ? best : loose).map((each) => each.column));
      const { on, required, place } = wildcard;
      fed.add(field);
      if (column) feeds.push({ field, on, required, place, inputs: [{ column }], column: column.heading });
    }
  }
  // A row's first fault is then the leftmost.
  const leftmost = ({ inputs: supplies }: BoundField) =>
    Math.min(sheet.width, ...supplies.flatMap(columnsOf).map(({ cell }) => cell));
  return feeds.sort((a, b) => leftmost(a) - leftmost(b));
}
