export interface Linked<Self> {
  bytes: number;
  older: Self | undefined;
  newer: Self | undefined;
}

/** A list threaded through its entries, so that every operation takes constant time. */
export class LruQueue<Entry extends Linked<Entry>> {
  oldest: Entry | undefined;
  bytes = 0;
  #newest: Entry | undefined;

  push(entry: Entry): void {
    entry.older = this.#newest;
    entry.newer = undefined;
    if (this.#newest) this.#newest.newer = entry;
    else this.oldest = entry;
    this.#newest = entry;
    this.bytes += entry.bytes;
  }

  remove(entry: Entry): void {
    if (entry.older) entry.older.newer = entry.newer;
    else this.oldest = entry.newer;
    if (entry.newer) entry.newer.older = entry.older;
    else this.#newest = entry.older;
    this.bytes -= entry.bytes;
  }

  /** Oldest first. */
  toArray(): Entry[] {
    const entries: Entry[] = [];
    for (let entry = this.oldest; entry; entry = entry.newer) entries.push(entry);
    return entries;
  }
}
