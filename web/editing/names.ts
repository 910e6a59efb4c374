// Which field or column a name in the file stands for, to show the entry beside it. A test holds this to the importer's rule.
interface Named {
  name: string;
  aliases?: string[];
}

/** Without case, spaces and punctuation. */
export const looseName = (name: string) =>
  name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}]/gu, '') || name;

/** An exact name wins, and then an exact alias. */
export function finderOf<Item extends Named>(items: Item[]): (name: string) => Item[] {
  const alike = new Map<string, Item[]>();
  for (const item of items)
    for (const loose of new Set([item.name, ...(item.aliases ?? [])].map(looseName)))
      alike.set(loose, [...(alike.get(loose) ?? []), item]);
  return (name) => {
    const found = alike.get(looseName(name)) ?? [];
    const exact = [found.filter((item) => item.name === name), found.filter((item) => item.aliases?.includes(name))];
    return exact.find(({ length }) => length > 0) ?? found;
  };
}
