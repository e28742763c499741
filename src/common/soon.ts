/**
 * For steps that every query takes, and that seldom have to wait. An async function and its `await` cost about 1% of a
 * key lookup. A step that gives one of these may throw, as well as reject.
 */
export type Soon<T> = T | Promise<T>;

export function after<T, Next>(value: Soon<T>, next: (value: T) => Soon<Next>): Soon<Next> {
  return value instanceof Promise ? value.then(next) : next(value);
}

/** Tries the items in order, until one gives something. */
export function findInOrder<Item, Found>(
  items: readonly Item[],
  find: (item: Item) => Soon<Found | undefined>,
  from = 0,
): Soon<Found | undefined> {
  for (let at = from; at < items.length; at++) {
    const found = find(items[at] as Item);
    if (found instanceof Promise) return found.then((late) => late ?? findInOrder(items, find, at + 1));
    if (found !== undefined) return found;
  }
  return undefined;
}

export async function eachInOrder<Item>(
  items: Iterable<Item> | AsyncIterable<Item>,
  take: (item: Item) => Soon<void>,
): Promise<void> {
  for await (const item of items) await take(item);
}
