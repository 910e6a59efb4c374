// For a retry: which rows newer data has overtaken.
import { append } from '../../lists.js';
import type { Value } from '../../values/types.js';
import type { MergeJob } from '../target.js';
import { Finder } from './finder.js';
import type { Rows } from './rows.js';
import { fieldsOf } from './service.js';
import { looseKey, valuesIn } from './values.js';

/** Gives the reason for each line that must not change its record. */
export function overtaken(rows: Rows, outdated: NonNullable<MergeJob['outdated']>): Promise<Map<number, string>> {
  const { shape, spool } = rows;
  const { table, keyFields, service } = shape;
  function* keys() {
    for (const [line, values] of rows.each()) {
      const key = shape.keyOf(values);
      if (key) yield { line, key };
    }
  }
  // A journal has a key as its row spelled it, and the service takes other spellings for the same.
  const spell = (names: string[], values: Value[]) => looseKey(fieldsOf(table, names), values);

  async function matchesBy(names: string[]): Promise<Map<string, number[]>> {
    const fields = fieldsOf(table, names);
    const lines = new Map<string, number[]>();
    if (fields.length < names.length) return lines;
    if (fields.every((field) => keyFields.includes(field))) {
      for (const { line, key } of keys())
        append(
          lines,
          looseKey(
            fields,
            fields.map((field) => key[keyFields.indexOf(field)]),
          ),
          line,
        );
      return lines;
    }
    // The other run went by another key, so only the records themselves can tell.
    const finder = new Finder(service, spool, table, keyFields, fields);
    for (const { key } of keys()) finder.want(key);
    await finder.fetch();
    for (const { line, key } of keys())
      for (const stored of finder.get(key)) append(lines, looseKey(fields, valuesIn(fields, stored)), line);
    return lines;
  }
  return outdated({ ...table, spell }, matchesBy);
}
