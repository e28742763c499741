const BUCKETS = 256;

interface Link<Item> {
  id: number;
  item: Item;
  next: Link<Item> | undefined;
}

/**
 * A Map by whole numbers, for items that come and go thousands of times a second. A real one's outgrown tables keep its
 * deleted items alive until V8 collects the whole heap, so that every small collection has to copy them.
 */
export class IdMap<Item> {
  readonly #buckets = new Array<Link<Item> | undefined>(BUCKETS).fill(undefined);
  #size = 0;

  get size(): number {
    return this.#size;
  }

  get(id: number): Item | undefined {
    let link = this.#buckets[id % BUCKETS];
    while (link && link.id !== id) link = link.next;
    return link?.item;
  }

  /** The id must not be in use. */
  add(id: number, item: Item): void {
    this.#buckets[id % BUCKETS] = { id, item, next: this.#buckets[id % BUCKETS] };
    this.#size++;
  }

  delete(id: number): void {
    let before: Link<Item> | undefined;
    let link = this.#buckets[id % BUCKETS];
    for (; link && link.id !== id; link = link.next) before = link;
    if (!link) return;
    if (before) before.next = link.next;
    else this.#buckets[id % BUCKETS] = link.next;
    this.#size--;
  }

  /** A copy, in no order. */
  values(): Item[] {
    const items: Item[] = [];
    for (let link of this.#buckets) for (; link; link = link.next) items.push(link.item);
    return items;
  }
}
