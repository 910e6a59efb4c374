import { Group, NativeSelect, TextInput } from '@mantine/core';
import { IconSearch } from '@tabler/icons-react';
import { useState } from 'react';

const byName = new Intl.Collator('en', { numeric: true }).compare;

interface Listing<Item> {
  /** As in "Filter the columns". */
  what: string;
  items: Item[];
  isLinked(item: Item): boolean;
  /** What the filter looks in, beside the name. */
  wordsOf?(item: Item): string[];
}

/** A pane's filter and sort, and the items that they leave. */
export function usePaneTools<Item extends { name: string }>({ what, items, isLinked, wordsOf }: Listing<Item>) {
  const [filter, setFilter] = useState('');
  // Which items were linked is saved when the order is chosen, or a row would jump away as it is being linked.
  const [{ order, linked }, setOrder] = useState({ order: 'own', linked: new Set<string>() });
  const rank = ({ name }: Item) => Number(linked.has(name)) * (order === 'linked' ? -1 : 1);
  const wanted = filter.trim().toLowerCase();
  const shown = items
    .filter((item) => [item.name, ...(wordsOf?.(item) ?? [])].some((word) => word.toLowerCase().includes(wanted)))
    .sort((a, b) => (order === 'own' ? 0 : order === 'name' ? byName(a.name, b.name) : rank(a) - rank(b)));
  const tools = (
    <Group gap="xs" wrap="nowrap">
      <TextInput
        type="search"
        size="xs"
        flex={1}
        aria-label={`Filter the ${what}`}
        placeholder="Filter"
        leftSection={<IconSearch size={14} />}
        value={filter}
        onChange={({ target }) => setFilter(target.value)}
      />
      <NativeSelect
        size="xs"
        aria-label={`Sort the ${what}`}
        value={order}
        onChange={({ target }) =>
          setOrder({ order: target.value, linked: new Set(items.filter(isLinked).map(({ name }) => name)) })
        }
        data={[
          { value: 'own', label: 'Original order' },
          { value: 'name', label: 'A to Z' },
          { value: 'unlinked', label: 'Unlinked first' },
          { value: 'linked', label: 'Linked first' },
        ]}
      />
    </Group>
  );
  return { shown, tools };
}
