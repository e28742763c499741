import { LRUCache } from 'lru-cache';
import { footerChecksumOf } from '../../common/file-keys.ts';
import { FILE_FIELD_ID, POSITION_FIELD_ID } from '../../common/iceberg/table-version.ts';
import { ORIGIN_FIELD_ID, originOf } from '../../common/row-origin.ts';
import { type Type, toLiteral } from '../../common/types.ts';
import type { Literal } from '../../generated/plan.ts';
import type { DataObject, TableColumn } from '../../generated/table.ts';
import type { ByteRange, TransferOptions } from '../../storage/object-store.ts';
import { cacheAddon, type Supply, type Want } from '../engine/cache-addon.ts';
import type { ScopedStore } from './backend-stores.ts';
import { keyPrefix } from './chunk-key.ts';
import { Flights, type Holder } from './flights.ts';
import { makeExcerpt, type WantedColumn, type Zone } from './parquet/excerpt.ts';
import { badParquet, Footer, type FooterHooks } from './parquet/footer.ts';
import { shortCutsOf } from './parquet/short-cuts.ts';
import { readRanges } from './read-ranges.ts';

/** Footers are needed only on a miss, so they are kept just long enough to serve a cold scan. */
const FOOTER_CACHE_BYTES = 64 * 1024 * 1024;
const UNUSED_FOOTER_MS = 120_000;
/** Each excerpt has a fixed cost, but each of its columns takes working memory, and only excerpts run in parallel. */
const MAX_EXCERPT_COLUMNS = 8;
const MAX_EXCERPT_BYTES = 4 * 1024 * 1024;

/** One object, and the means to read it on someone's behalf. */
export interface ObjectSource extends ScopedStore {
  object: Pick<DataObject, 'key' | 'version' | 'sizeBytes' | 'constants'>;
  options: (signal: AbortSignal) => TransferOptions;
  zone?: Zone;
}

export interface WantedChunk {
  slot: number;
  key: string;
  column: TableColumn;
}

function rangeReader(
  source: Omit<ObjectSource, 'options'>,
  options: TransferOptions,
): (range: ByteRange) => Promise<Buffer> {
  const { store, object } = source;
  return (range) => store.read(object.key, range, { ...options, version: object.version });
}

/** Fetches the column chunks that scans lack, and no other part of a file but its footer. */
export class StoreReader {
  /** A footer that is larger than the whole cache displaces the others, or each split of its file would fetch it again. */
  readonly #footers = new LRUCache<string, Footer>({
    maxSize: FOOTER_CACHE_BYTES,
    sizeCalculation: (footer) => Math.min(footer.memoryBytes, FOOTER_CACHE_BYTES),
    ttl: UNUSED_FOOTER_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
  });
  readonly #footerFlights = new Flights<Footer>();
  /** Left to the garbage collector, fetched bytes would stop the event loop for a full collection every 60 MB. */
  readonly #chunkFlights = new Flights<Buffer[]>((pieces) => {
    for (const { buffer } of pieces) cacheAddon().freeBuffer(buffer);
  });

  async fetch(
    source: ObjectSource,
    want: Want,
    wanted: readonly WantedChunk[],
    holder: Holder,
  ): Promise<Pick<Supply, 'parquet' | 'unfetchedBytes'>> {
    const { rowGroup, rows, maxFetchBytes } = want;
    const footer = await this.#footer(source, holder);
    if (footer.rowCount(rowGroup) !== rows) {
      throw badParquet(footer.url, `row group ${rowGroup} does not have the ${rows} rows that were expected`);
    }
    const counted = wanted.filter(({ column }) => countsRows(column));
    const located = wanted
      .filter((chunk) => !counted.includes(chunk))
      .map(({ slot, key, column }) => {
        const stored = footer.find(column);
        const { part, chunks = [] } = stored ? footer.locate(rowGroup, stored, column.type as Type) : {};
        return { slot, key, column, part, chunks };
      });
    const present = located.flatMap(({ key, chunks }) =>
      chunks.map(({ range }, leaf) => ({ key: `${key}${leaf}`, range })),
    );
    const bytes = present.reduce((sum, { range }) => sum + range.length, 0);
    if (bytes > maxFetchBytes) return { parquet: [], unfetchedBytes: bytes };
    const fetched = await this.#chunkFlights.get(present, holder, (items, signal) => {
      const ranges = items.map((item) => item.range);
      return readRanges(ranges, rangeReader(source, source.options(signal)));
    });
    let next = 0;
    const columns = located.map(({ slot, column, part, chunks }) => {
      const filled = chunks.map((chunk) => ({ ...chunk, pieces: fetched[next++] ?? [] }));
      return { slot, type: column.type as Type, missing: constantOf(column, source.object), part, chunks: filled };
    });
    const parquet = intoBatches(columns).map((batch) => {
      const names = batch.flatMap(({ part }) => part?.column.name ?? []).join(', ');
      const description = `${footer.url} (row group ${rowGroup}, column ${names})`;
      const excerpt = makeExcerpt(footer.url, batch, rows, source.zone);
      return {
        slots: batch.map(({ slot }) => slot),
        description,
        ...excerpt,
        shortCuts: shortCutsOf(batch, excerpt, source.zone),
      };
    });
    return { parquet: [...parquet, ...counted.map((chunk) => countingSupply(chunk, want, footer))], unfetchedBytes: 0 };
  }

  /** Always asks the store, which is what checks a user's credentials. */
  async fetchFooter(
    source: Omit<ObjectSource, 'options'>,
    options: TransferOptions,
    hooks?: FooterHooks,
  ): Promise<Footer> {
    const { store, object, scope, isOwn } = source;
    const checksum = isOwn ? footerChecksumOf(object.key) : undefined;
    const url = `${store.url}/${object.key}`;
    const footer = await Footer.fetch(url, object.sizeBytes, rangeReader(source, options), checksum, hooks);
    this.#footers.set(keyPrefix(scope, object), footer);
    return footer;
  }

  clear(): void {
    this.#footers.clear();
  }

  async #footer(source: ObjectSource, holder: Holder): Promise<Footer> {
    const key = keyPrefix(source.scope, source.object);
    const known = this.#footers.get(key);
    if (known) return known;
    const [footer] = await this.#footerFlights.get([{ key }], holder, async (_, signal) => [
      await this.fetchFooter(source, source.options(signal)),
    ]);
    return footer as Footer;
  }
}

const countsRows = ({ fieldId, type }: TableColumn): boolean =>
  (fieldId === ORIGIN_FIELD_ID || fieldId === POSITION_FIELD_ID) && type?.kind === 'BIGINT';

/** The column's value if the file lacks it. */
function constantOf(
  { fieldId, missing }: TableColumn,
  { key, constants }: ObjectSource['object'],
): Literal | undefined {
  if (fieldId === FILE_FIELD_ID) return toLiteral(key);
  return constants?.values.find((constant) => constant.fieldId === fieldId)?.value ?? missing;
}

function countingSupply(
  { slot, column }: WantedChunk,
  { object, rowGroup }: Want,
  footer: Footer,
): Supply['parquet'][number] {
  const rowsBefore = footer.rowCounts.slice(0, rowGroup).reduce((sum, rows) => sum + rows, 0);
  const first = column.fieldId === POSITION_FIELD_ID ? rowsBefore : originOf(object, rowsBefore + 1);
  const shortCuts = [{ countFrom: `${first}` }];
  return { slots: [slot], expressions: [], shortCuts, pieces: [], checks: [], description: footer.url };
}

function intoBatches<Column extends WantedColumn>(columns: readonly Column[]): Column[][] {
  const batches: Column[][] = [];
  let bytes = 0;
  for (const column of columns) {
    const last = batches.at(-1);
    const columnBytes = column.chunks.reduce((sum, chunk) => sum + chunk.uncompressedBytes, 0);
    bytes += columnBytes;
    if (last && last.length < MAX_EXCERPT_COLUMNS && bytes <= MAX_EXCERPT_BYTES) {
      last.push(column);
    } else {
      batches.push([column]);
      bytes = columnBytes;
    }
  }
  return batches;
}
