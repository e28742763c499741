import { LRUCache } from 'lru-cache';
import { BulkheadError } from '../../../common/errors.ts';
import { MAX_LAKE_FILES, MAX_LAKE_LISTING_BYTES } from '../../../common/limits.ts';
import { type LakeFile, LakeFiles, LakeService, type Manifest, Manifests } from '../../../generated/lake.ts';
import type { Execution } from '../../state/session/execution.ts';
import type { Dispatcher } from '../run-plan.ts';
import { keyOf, rootOf, type TableStore } from './table-store.ts';

const CACHE_BYTES = 256 * 1024 * 1024;
/** What a decoded entry takes besides its encoded bytes. */
const BYTES_PER_FILE = 400;
const MANIFESTS_PER_CALL = 128;
const BYTES_PER_CALL = 4 * 1024 * 1024;

export interface Listing {
  /** A page at a time. */
  files: LakeFile[][];
  count: number;
  encodedBytes: number;
}

export const memoryOf = ({ count, encodedBytes }: Listing): number => encodedBytes + BYTES_PER_FILE * (count + 1);

function* callsFor(manifests: readonly Manifest[]): Generator<Manifest[]> {
  let [call, bytes]: [Manifest[], number] = [[], 0];
  for (const [at, manifest] of manifests.entries()) {
    call.push(manifest);
    bytes += manifest.sizeBytes;
    const isLast = rootOf(manifests[at + 1]?.path ?? '') !== rootOf(manifest.path);
    if (!isLast && call.length < MANIFESTS_PER_CALL && bytes < BYTES_PER_CALL) continue;
    yield call;
    [call, bytes] = [[], 0];
  }
}

/** A manifest never changes, so a new snapshot costs only the manifests that its commits wrote. */
export class ManifestCache {
  readonly #dispatcher: Dispatcher;
  readonly #listings = new LRUCache<string, Listing>({ maxSize: CACHE_BYTES, sizeCalculation: memoryOf });

  constructor(dispatcher: Dispatcher) {
    this.#dispatcher = dispatcher;
  }

  /** The live files of a snapshot. */
  async list(name: string, manifestList: string, store: TableStore, execution: Execution): Promise<Listing> {
    const tooMany = (): BulkheadError => {
      const limit = `${MAX_LAKE_FILES} files, or ${MAX_LAKE_LISTING_BYTES / 2 ** 20} MiB of their names and bounds`;
      return new BulkheadError('LIMIT_EXCEEDED', `'${name}' has more than ${limit}; compact it`);
    };
    const request = { store: store.of(manifestList), key: keyOf(manifestList) };
    const manifests: Manifest[] = [];
    for (const page of (await this.#dispatcher.ask(LakeService.readManifestList, request, execution)).pages) {
      if (manifests.push(...Manifests.decode(page).manifests) > MAX_LAKE_FILES) throw tooMany();
      await this.#dispatcher.giveWay(execution);
    }

    const nameOf = ({ path, sequence, specId }: Manifest): string => `${store.scope} ${sequence} ${specId} ${path}`;
    const listings = new Map<Manifest, Listing>();
    const whole: Listing = { files: [], count: 0, encodedBytes: 0 };
    const count = (files: number, bytes: number): void => {
      whole.count += files;
      whole.encodedBytes += bytes;
      if (whole.count > MAX_LAKE_FILES || whole.encodedBytes > MAX_LAKE_LISTING_BYTES) throw tooMany();
    };
    for (const manifest of manifests) {
      const known = this.#listings.get(nameOf(manifest));
      if (known) listings.set(manifest, known);
      count(known?.count ?? 0, known?.encodedBytes ?? 0);
    }
    for (const call of callsFor(manifests.filter((manifest) => !listings.has(manifest)))) {
      const keyed = call.map((manifest) => ({ ...manifest, path: keyOf(manifest.path) }));
      const wanted = { store: store.of((call[0] as Manifest).path), manifests: keyed };
      const reply = await this.#dispatcher.ask(LakeService.readManifests, wanted, execution);
      for (const [at, manifest] of call.entries()) {
        const listing: Listing = { files: [], count: 0, encodedBytes: 0 };
        for (const page of reply.manifests[at]?.pages ?? []) {
          const { files } = LakeFiles.decode(page);
          count(files.length, page.length);
          listing.files.push(files);
          listing.count += files.length;
          listing.encodedBytes += page.length;
          await this.#dispatcher.giveWay(execution);
        }
        listings.set(manifest, listing);
        this.#listings.set(nameOf(manifest), listing);
      }
    }
    // Writers list the newest first.
    whole.files = manifests.reverse().flatMap((manifest) => (listings.get(manifest) as Listing).files);
    return whole;
  }
}
