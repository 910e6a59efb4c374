/** The item at a position that is known to be filled. It sees every kind of list, so the loops over all cells do without it. */
export function at<T>(list: ArrayLike<T>, index: number): T {
  return list[index] as T;
}

/** Adds an item to the list that a map keeps under a key. */
export function append<K, V>(map: Map<K, V[]>, key: K, item: V): void {
  const list = map.get(key);
  if (list) list.push(item);
  else map.set(key, [item]);
}

/** Like `Map.groupBy`, which Node 20 lacks. */
export function groupBy<K, V>(items: Iterable<V>, keyOf: (item: V) => K): Map<K, V[]> {
  const groups = new Map<K, V[]>();
  for (const item of items) append(groups, keyOf(item), item);
  return groups;
}
