// The fields of a table that does not exist yet.
import type { Field } from '../../targets/target.js';
import type { Linking } from './links.js';
import type { SampleColumn } from './sample.js';

/** The longest name that every database accepts, minus room for a numeric suffix. */
const MAX_NAME_BYTES = 58;

function fieldName(heading: string): string {
  const words = heading.replace(/[\s\p{Cc}*]+/gu, ' ').trim();
  const letters = [...words].slice(0, MAX_NAME_BYTES);
  while (Buffer.byteLength(letters.join('')) > MAX_NAME_BYTES) letters.pop();
  // An object cannot hold a key named `__proto__`.
  return letters.join('').trim().replace('__proto__', 'proto') || 'column';
}

/** Links each column to a field named after it. The import infers the types. */
export function linkToNewFields(columns: SampleColumn[]): Linking & { fields: Field[] } {
  const taken = new Set<string>();
  const all = columns.map((column) => {
    const base = fieldName(column.heading);
    let name = base;
    for (let n = 2; taken.has(name.toLowerCase()); n++) name = `${base} ${n}`;
    taken.add(name.toLowerCase());
    const field: Field = { name, type: { kind: 'text' }, readOnly: false, generatedId: false };
    return { column, field };
  });
  const duplicates = all.filter(({ column }) => columns.some((c) => c !== column && c.heading === column.heading));
  return {
    fields: all.map(({ field }) => field),
    links: all.filter((link) => !duplicates.includes(link)),
    doubts: duplicates.map((link) => ({ ...link, reason: 'two columns have this heading, so first rename one' })),
  };
}
