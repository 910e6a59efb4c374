// What a sample and a table say about the template between them.

import { type Issue, LadingError } from '../../core/errors.js';
import { counted, quoted } from '../../core/wording.js';
import { readOnlyKeyMessage } from '../../mapping/bind/read-only-key.js';
import { findField } from '../../mapping/compile/records.js';
import type { Table } from '../../targets/target.js';
import { isDate, isNumber } from '../../values/readers.js';
import { shownText } from '../../values/typed.js';
import { type KeyChoice, suggestKey } from './key.js';
import { type Linking, linkColumns } from './links.js';
import { linkToNewFields } from './new-fields.js';
import { type DetectedSetting, detectNotation } from './notation.js';
import type { Sample } from './sample.js';

export interface Draft extends Sample, Linking, KeyChoice {
  table: Table;
  isNew: boolean;
  detectedSettings: DetectedSetting[];
}

// A new table has no types to go by, so a column counts as dates or numbers only if all of it looks so.
const DATE_LIKE = /^(?:\d{1,4}[-/. ](?:\d\d?|[a-z]{3,9})[-/. ]|[a-z]{3,9} \d\d?,? )\d{2,4}(?:$|[T ]\d)/i;
const NUMBER_LIKE = /^-?\d[\d.,]*$/;

/** `found` is absent if the table is yet to be made. `givenKey` is empty to append. */
export function draftOf(sample: Sample, name: string, found: Table | undefined, givenKey?: string[]): Draft {
  const { columns, layout, rows } = sample;
  const made = found ? undefined : linkToNewFields(columns);
  const table: Table = {
    id: name,
    references: [],
    fields: made?.fields ?? [],
    primaryKey: undefined,
    uniqueKeys: [],
    ...found,
    name,
  };
  const keyFields = [...new Set(givenKey?.map((field) => findField(field, table.fields, name, {})))];
  const computed = keyFields.find(({ readOnly }) => readOnly);
  if (computed) {
    throw new LadingError(readOnlyKeyMessage(computed));
  }

  const { links, doubts } = made ?? linkColumns(columns, table, layout, keyFields);
  const holding = (isKind: typeof isDate, look: RegExp) =>
    links
      .filter(({ field, column }) =>
        found ? isKind(field.type) : column.values.every((value) => look.test(shownText(value))),
      )
      .map(({ column }) => column);
  const findings = detectNotation(holding(isDate, DATE_LIKE), holding(isNumber, NUMBER_LIKE), layout);
  const choice = givenKey
    ? { key: keyFields.map((field) => field.name), alternatives: [] }
    : suggestKey(table, links, rows);
  return { ...sample, ...choice, table, isNew: !found, links, doubts, detectedSettings: findings };
}

/** What a person still has to decide. */
export function draftWarnings({
  table,
  columns,
  links,
  doubts,
  key,
  detectedSettings: findings,
  isNew,
}: Draft): Issue[] {
  const unlinked = columns.filter((column) => !links.some((link) => link.column === column));
  const unfed = (key ?? []).filter((name) => !links.some(({ field }) => field.name === name));
  const messages = [
    links.length === 0 && `None of ${counted(columns.length, 'column')} is linked. Fill in "fields" before you import`,
    !key && 'No key is chosen. Set "key" to the fields that match rows to records, or to [] to add every row',
    ...unfed.map((name) => `Nothing feeds the key field ${name}. Add it to "fields"`),
    isNew && `There is no table ${quoted(table.name)} yet. Import with --create to make it`,
  ];
  return [
    ...unlinked.map((column) => {
      const doubt = doubts.find((each) => each.column === column);
      const why = doubt ? ` to ${doubt.field.name}: ${doubt.reason}` : ': no field is named like it';
      return { column: column.heading, message: `Column ${quoted(column.heading)} is not linked${why}` };
    }),
    ...findings
      .filter(({ isCertain: settled }) => !settled)
      .map(({ setting, column, value }) => ({
        column,
        value,
        message: `The sample does not settle how to read ${quoted(value)}. Choose a "${setting}" under "source"`,
      })),
    ...messages.flatMap((message) => (message ? { message } : [])),
  ];
}
