/** A table and its files, in Iceberg's terms. */
import { hash } from 'node:crypto';
import { boundBytes } from '../../../common/iceberg/bounds.ts';
import { type ByColumn, CONTENT, type ContentFile } from '../../../common/iceberg/manifests.ts';
import {
  DELETED_PATH_ID,
  type IcebergSnapshot,
  type Schema,
  type TableMetadata,
} from '../../../common/iceberg/metadata.ts';
import { firstMemberId, toIcebergType } from '../../../common/iceberg/types.ts';
import { MAX_ICEBERG_BOUNDED_COLUMNS } from '../../../common/limits.ts';
import { descendantsOf, isPacked, type Value } from '../../../common/types.ts';
import type { Table, TableColumn } from '../../catalog/table.ts';
import { visibleColumns } from '../../catalog/table-key.ts';
import { memoize } from '../../planner/memoize.ts';
import { liveRowsOf } from '../../sql/deletes.ts';
import type { ColumnStats, DataFile } from '../../sql/table-source.ts';
import { rowCountOf } from '../../write/write-rows.ts';

type Bound = NonNullable<Value>;

const PROPERTIES = {
  // Spark's vectorised reader lacked Parquet's delta encoding for long.
  'read.parquet.vectorization.enabled': 'false',
  // Or an engine with the right to would delete as orphans the files that only Bulkhead's versions have.
  'gc.enabled': 'false',
  'write.format.default': 'parquet',
};

export const schemaOf = memoize(
  (table: Table): Schema => ({
    type: 'struct',
    'schema-id': table.edition ?? 0,
    fields: visibleColumns(table).map(({ fieldId, name, nullable, type, comment }) => ({
      id: fieldId,
      name,
      required: !nullable,
      type: toIcebergType(type, fieldId),
      ...(comment && { doc: comment }),
    })),
  }),
);

/** In order of field id. Those that the files are sorted or partitioned by are always among them. */
const boundedColumns = memoize((table: Table): TableColumn[] => {
  const ordering = [...table.keyColumns, ...(table.partitioning?.columns ?? []).map(({ name }) => name)];
  return visibleColumns(table)
    .filter(({ name }, index) => index < MAX_ICEBERG_BOUNDED_COLUMNS || ordering.includes(name))
    .filter(({ type }) => !isPacked(type))
    .sort((left, right) => left.fieldId - right.fieldId);
});

function isBelow(left: Bound, right: Bound): boolean {
  return typeof left === 'bigint' || typeof left === 'number'
    ? left < (right as bigint | number)
    : Buffer.compare(Buffer.from(left), Buffer.from(right as string | Buffer)) < 0;
}

/** Undefined if any group's is unknown. */
function outermost(groups: readonly ColumnStats[], side: 'min' | 'max'): Bound | undefined {
  const bounds = groups.map((stats) => stats[side]);
  if (bounds.length === 0 || bounds.some((bound) => bound === null || Number.isNaN(bound))) return undefined;
  const bound = (bounds as Bound[]).reduce((best, next) => (isBelow(next, best) === (side === 'min') ? next : best));
  // Iceberg tells the zeros apart.
  return bound === 0 ? (side === 'min' ? -0 : 0) : bound;
}

/** `path` is where readers find it. */
export function describeData(table: Table, file: DataFile, path: string): ContentFile<number> {
  const rows = rowCountOf([file]);
  const [counts, nulls]: [ByColumn<number>, ByColumn<number>] = [[], []];
  const bounds = { min: [] as ByColumn<Buffer>, max: [] as ByColumn<Buffer> };
  for (const { fieldId: key, type } of boundedColumns(table)) {
    if (!file.rowGroups.every(({ stats }) => stats[key])) continue;
    const groups = file.rowGroups.map(({ stats }) => stats[key] as ColumnStats);
    counts.push({ key, value: rows });
    nulls.push({ key, value: groups.reduce((sum, { nullCount }) => sum + nullCount, 0) });
    // Digits do not sort as their numbers do.
    if (type.kind === 'LARGEINT') continue;
    const withValues = groups.filter(({ nullCount }, index) => nullCount < (file.rowGroups[index]?.rowCount as number));
    for (const side of ['min', 'max'] as const) {
      const bound = outermost(withValues, side);
      if (bound !== undefined) bounds[side].push({ key, value: boundBytes(bound, toIcebergType(type, key) as string) });
    }
  }
  return {
    content: CONTENT.data,
    file_path: path,
    file_format: 'PARQUET',
    partition: {},
    record_count: rows,
    file_size_in_bytes: file.sizeBytes,
    value_counts: counts,
    null_value_counts: nulls,
    lower_bounds: bounds.min,
    upper_bounds: bounds.max,
  };
}

export const deletedRowsOf = (files: readonly DataFile[]): number => rowCountOf(files) - liveRowsOf(files);

/** Its bounds tell a reader which data file it is for. */
export function describeDeletes(
  file: DataFile,
  dataPath: string,
  { path, sizeBytes }: { path: string; sizeBytes: number },
): ContentFile<number> {
  const bounds = [{ key: DELETED_PATH_ID, value: Buffer.from(dataPath) }];
  return {
    content: CONTENT.positionDeletes,
    file_path: path,
    file_format: 'PARQUET',
    partition: {},
    record_count: deletedRowsOf([file]),
    file_size_in_bytes: sizeBytes,
    lower_bounds: bounds,
    upper_bounds: bounds,
    referenced_data_file: dataPath,
  };
}

function uuidOf(clusterId: string, { id }: Table): string {
  return hash('sha256', `${clusterId} ${id}`).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-8$3-8$4-$5');
}

/** The log answers which snapshot a past time had, so it goes back only as far as no version is missing. */
function unbroken(snapshots: readonly IcebergSnapshot[]): IcebergSnapshot[] {
  const start = snapshots.findLastIndex((snapshot, index) => {
    const before = snapshots[index - 1];
    const follows = before?.['snapshot-id'] === Number(snapshot['snapshot-id']) - 1;
    return !before || !follows || before['timestamp-ms'] > snapshot['timestamp-ms'];
  });
  return snapshots.slice(start);
}

/** `snapshots` are oldest first, and the last is the present one. */
export function describeTable(
  table: Table,
  { clusterId, root }: { clusterId: string; root: string },
  snapshots: IcebergSnapshot[],
): TableMetadata {
  const schema = schemaOf(table);
  const current = snapshots.at(-1);
  const memberIds = table.columns
    .filter(({ type }) => type.members)
    .map(({ fieldId, type }) => firstMemberId(fieldId) + descendantsOf(type).length - 1);
  return {
    'format-version': 2,
    'table-uuid': uuidOf(clusterId, table),
    location: `${root}/tables/${table.id}`,
    'last-sequence-number': current?.['sequence-number'] ?? 0,
    'last-updated-ms': current?.['timestamp-ms'] ?? table.createdAtMs,
    'last-column-id': Math.max(table.lastFieldId, ...memberIds),
    schemas: [schema],
    'current-schema-id': schema['schema-id'],
    'partition-specs': [{ 'spec-id': 0, fields: [] }],
    'default-spec-id': 0,
    'last-partition-id': 999,
    'sort-orders': [{ 'order-id': 0, fields: [] }],
    'default-sort-order-id': 0,
    properties: { ...PROPERTIES, ...(table.comment && { comment: table.comment }) },
    'current-snapshot-id': current?.['snapshot-id'] ?? -1,
    snapshots,
    'snapshot-log': unbroken(snapshots).map((snapshot) => ({
      'snapshot-id': snapshot['snapshot-id'],
      'timestamp-ms': snapshot['timestamp-ms'],
    })),
    refs: current ? { main: { 'snapshot-id': current['snapshot-id'], type: 'branch' } } : {},
  };
}
