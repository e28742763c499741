/** What a row is sorted by. Rows that have none come last, in either direction. */
export type SortKey = string | number | null | undefined;

export interface Order {
  column: number;
  direction: 'ascending' | 'descending';
}

const { compare: compareTexts } = new Intl.Collator('en', { numeric: true });

/** Numbers come as text, and two long ones can be the same double. */
function compareNumbers(left: string, right: string): number {
  const difference = Number(left) - Number(right);
  if (difference) return difference;
  return left.startsWith('-') && right.startsWith('-') ? compareTexts(right, left) : compareTexts(left, right);
}

export function sortItems<Item>(
  items: readonly Item[],
  keyOf: (item: Item) => SortKey,
  isNumeric: boolean,
  direction: Order['direction'],
): Item[] {
  const compare = isNumeric ? compareNumbers : compareTexts;
  const sign = direction === 'ascending' ? 1 : -1;
  return items
    .map((item) => ({ item, key: String(keyOf(item) ?? '') }))
    .sort((a, b) => Number(a.key === '') - Number(b.key === '') || sign * compare(a.key, b.key))
    .map(({ item }) => item);
}

/** Figures start with the largest. The third click gives the rows their own order back. */
export function nextOrder(order: Order | undefined, column: number, isNumeric: boolean): Order | undefined {
  const [first, second] = isNumeric ? (['descending', 'ascending'] as const) : (['ascending', 'descending'] as const);
  if (order?.column !== column) return { column, direction: first };
  return order.direction === first ? { column, direction: second } : undefined;
}
