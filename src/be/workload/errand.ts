/** Work that the event loop itself does for a query, outside any fragment, on the account of its group. */
export interface Errand {
  /** Call before each step. */
  giveWay(): Promise<void>;
  /** Throws MEMORY_LIMIT if the query, its group or the BE has no room. The errand's end releases what is left. */
  reserve(bytes: number): void;
  release(bytes: number): void;
}

export type RunErrand = <T>(
  query: { workloadGroup: string; memoryLimitBytes?: number },
  work: (errand: Errand) => Promise<T>,
) => Promise<T>;
