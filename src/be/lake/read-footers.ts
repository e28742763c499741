import { forEachConcurrently } from '../../common/concurrency.ts';
import { type ColumnMetrics, packMetrics } from '../../common/iceberg/metrics.ts';
import { numberIn } from '../../common/thrift.ts';
import type { TypeKind } from '../../common/types.ts';
import type { Footers_Footer as FooterSummary, Footers } from '../../generated/lake.ts';
import type { DataObject } from '../../generated/table.ts';
import type { TransferOptions } from '../../storage/object-store.ts';
import type { ScopedStore } from '../cache/backend-stores.ts';
import type { Footer } from '../cache/parquet/footer.ts';
import { ELEMENT, type FileColumn } from '../cache/parquet/schema.ts';
import type { StoreReader } from '../cache/store-reader.ts';
import type { Errand } from '../workload/errand.ts';

const CONCURRENT_FOOTERS = 32;
/** As many as Iceberg's writers keep bounds for in manifests. */
const MAX_BOUNDED_COLUMNS = 100;
/** A file of more row groups than this is pruned only as a whole. */
const MAX_BOUNDED_GROUPS = 1024;
const BYTES_PER_ROW_GROUP = 64;
/** The physical type in which Parquet's bounds of a kind are Iceberg's too. */
const PHYSICAL: Partial<Record<TypeKind, number>> = { INT: 1, DATE: 1, BIGINT: 2, DATETIME: 2, STRING: 6 };
const STATISTICS = { nullCount: 3, max: 5, min: 6 } as const;

function isBounded({ fieldId, type, element, rescale, unreadable }: FileColumn): boolean {
  if (fieldId === undefined || rescale || unreadable || (type.kind === 'DATETIME' && type.scale !== 6)) return false;
  return type.kind in PHYSICAL && PHYSICAL[type.kind] === numberIn(element, ELEMENT.type);
}

function metricsOf(footer: Footer, rowGroup: number, column: FileColumn): ColumnMetrics {
  const statistics = footer.statistics(rowGroup, column);
  const [lower, upper] = [STATISTICS.min, STATISTICS.max].map((id) => {
    const value = statistics?.get(id)?.value;
    return Buffer.isBuffer(value) ? value : undefined;
  });
  const nullCount = numberIn(statistics, STATISTICS.nullCount);
  return { fieldId: column.fieldId as number, nullCount, mayHoldNan: false, lower, upper };
}

async function summaryOf(footer: Footer, errand: Errand): Promise<FooterSummary> {
  const { columns, rowCounts } = footer;
  const pays = rowCounts.length > 1 && rowCounts.length <= MAX_BOUNDED_GROUPS;
  const bounded = pays ? columns.filter(isBounded).slice(0, MAX_BOUNDED_COLUMNS) : [];
  const rowGroups = [];
  for (const [rowGroup, rowCount] of rowCounts.entries()) {
    const metrics = packMetrics(bounded.map((column) => metricsOf(footer, rowGroup, column)));
    errand.reserve(BYTES_PER_ROW_GROUP + 2 * metrics.length);
    rowGroups.push({ rowCount, metrics });
    await errand.giveWay();
  }
  return { rowGroups, hasFieldIds: columns.some(({ fieldId }) => fieldId !== undefined) };
}

export async function readFooters(
  reader: StoreReader,
  store: ScopedStore,
  objects: readonly DataObject[],
  options: TransferOptions,
  errand: Errand,
): Promise<Footers> {
  const footers: FooterSummary[] = [];
  await forEachConcurrently(objects, CONCURRENT_FOOTERS, async (object, index) => {
    let footerBytes = 0;
    const beforeRead = (bytes: number): void => {
      errand.reserve(bytes);
      footerBytes += bytes;
    };
    const footer = await reader.fetchFooter({ ...store, object }, options, { beforeRead, pause: errand.giveWay });
    footers[index] = await summaryOf(footer, errand);
    errand.release(footerBytes);
  });
  return { footers };
}
