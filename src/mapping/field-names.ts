// A service's field has several names: one for its API, a label, and in Quickbase a number.
import { nameFinder } from '../core/names.js';

interface Named {
  name: string;
  aliases?: string[];
}

export const isId = (name: string) => /^\d+$/.test(name);

export const labelsOf = ({ aliases = [] }: Named) => aliases.filter((alias) => !isId(alias));

/**
 * Like `nameFinder`. An exact name wins, and then an exact alias. A numeric id matches only with `byId`, so that a
 * column headed 7 or 2025 does not match a field by chance.
 */
export function fieldFinder<T extends Named>(fields: readonly T[], byId = true): (name: string) => T[] {
  const names = fields.flatMap((field) =>
    [field.name, ...(byId ? (field.aliases ?? []) : labelsOf(field))].map((name) => ({ name, field })),
  );
  const find = nameFinder(names, ({ name }) => name);
  return (name) => {
    const found = [...new Set(find(name).map(({ field }) => field))];
    const exact = found.filter((field) => field.name === name);
    return exact.length > 0 ? exact : found;
  };
}
