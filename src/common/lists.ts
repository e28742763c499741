/** Lists can be long, so these take linear time. */

/** Items whose uses are within a factor of two keep their order, so the columns of one row group stay together. */
export function hottestFirst<T>(items: Iterable<T>, usesOf: (item: T) => number): T[] {
  const classes: T[][] = Array.from({ length: 33 }, () => []);
  for (const item of items) classes[Math.clz32(usesOf(item))]?.push(item);
  return ([] as T[]).concat(...classes);
}

export function* slices<T>(items: readonly T[], size: number): Iterable<T[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

/** Node 20 has no Map.groupBy. */
export function groupBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
