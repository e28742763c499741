/** The policy alone, on files that are lists of keys. */
import { expect, test } from 'vitest';
import type { TableColumn } from '../../src/fe/catalog/table.ts';
import { ANY_GAIN, BUSY_GAIN, chooseOverlapping } from '../../src/fe/jobs/upkeep/key-ranges.ts';
import type { DataFile } from '../../src/fe/sql/table-source.ts';

const COLUMNS = [{ fieldId: 1 }, { fieldId: 2 }] as TableColumn[];
/** Each key stands for so many rows. */
const ROWS_PER_KEY = 8192;
const [GROUP_KEYS, FILE_KEYS] = [16, 128];

const chunks = <T>(all: T[], size: number): T[][] =>
  Array.from({ length: Math.ceil(all.length / size) }, (_, at) => all.slice(at * size, (at + 1) * size));

class Partition {
  readonly keysOf = new Map<DataFile, number[]>();
  rewritten = 0;
  readonly #perTenant: number;

  /** The first column is a key divided by this, and the second is the rest. */
  constructor(perTenant: number) {
    this.#perTenant = perTenant;
  }

  write(keys: number[]): void {
    const bounds = (values: number[]) => ({ min: Math.min(...values), max: Math.max(...values), nullCount: 0 });
    for (const own of chunks(
      keys.toSorted((left, right) => left - right),
      FILE_KEYS,
    )) {
      const rowGroups = chunks(own, GROUP_KEYS).map((group) => ({
        rowCount: group.length * ROWS_PER_KEY,
        stats: {
          1: bounds(group.map((key) => Math.floor(key / this.#perTenant))),
          2: bounds(group.map((key) => key % this.#perTenant)),
        },
      }));
      this.keysOf.set({ key: '', version: '', sizeBytes: 1, rowGroups }, own);
    }
  }

  compact(gain: number): void {
    for (let files = this.#choose(gain); files; files = this.#choose(gain)) {
      const keys = files.flatMap((file) => this.keysOf.get(file));
      for (const file of files) this.keysOf.delete(file);
      this.rewritten += keys.length;
      this.write(keys);
    }
  }

  /** The most files that a lookup has to search. */
  get depth(): number {
    const all = [...this.keysOf.values()];
    return Math.max(...all.map(([key]) => all.filter((keys) => keys[0] <= key && key <= keys.at(-1)).length));
  }

  #choose(gain: number): DataFile[] | undefined {
    return chooseOverlapping([...this.keysOf.keys()], COLUMNS, gain);
  }
}

const LOADS = 300;
const LOAD_KEYS = 32;

test.each([1, 1e6])('scattered keys are rewritten few times, and lie in few files (%d to a tenant)', (perTenant) => {
  const partition = new Partition(perTenant);
  let deepest = 0;
  for (let load = 0; load < LOADS; load++) {
    partition.write(Array.from({ length: LOAD_KEYS }, (_, at) => ((load * LOAD_KEYS + at) * 618_031) % 999_983));
    partition.compact(BUSY_GAIN);
    deepest = Math.max(deepest, partition.depth);
  }
  expect(partition.rewritten / (LOADS * LOAD_KEYS)).toBeLessThan(8);
  expect(deepest).toBeLessThan(16);
  partition.compact(ANY_GAIN);
  expect(partition.depth).toBe(1);
});

test.each([1, 100])('keys that come in order are never rewritten (%d to a tenant)', (perTenant) => {
  const partition = new Partition(perTenant);
  for (const keys of chunks([...Array(LOADS * LOAD_KEYS).keys()], LOAD_KEYS)) partition.write(keys);
  partition.compact(ANY_GAIN);
  expect(partition.rewritten).toBe(0);
});
