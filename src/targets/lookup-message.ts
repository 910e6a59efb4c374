import type { Lookup } from './target.js';

/** Why a lookup fails its row. `values` shows what the row searched for. */
export function lookupMessage({ table, by, whereNull }: Lookup, values: string, found: 'none' | 'several'): string {
  const nulls = whereNull.map(({ name }) => `no ${name}`).join(' and ');
  const records = `${found === 'none' ? 'no record' : 'several records'} of ${table.name}${nulls && ` with ${nulls}`}`;
  const remedy =
    found === 'none' ? 'Add that record first, or correct the value' : 'Look it up by fields that tell them apart';
  if (by.length === 0) return `The lookup finds ${records}. ${remedy}`;
  return `${values} is the ${by.map(({ field }) => field.name).join(', ')} of ${records}. ${remedy}`;
}
