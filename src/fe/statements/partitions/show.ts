/** SHOW PARTITIONS, SHOW DYNAMIC PARTITION TABLES and information_schema.partitions, with Doris's columns. */
import { showSize } from '../../../common/show-size.ts';
import { DYNAMIC_PREFIX, dynamicRulesOf } from '../../catalog/partitions/dynamic.ts';
import type { Partition } from '../../catalog/partitions/layout.ts';
import type { Edge } from '../../catalog/partitions/ranges.ts';
import { type Scheme, schemeOf } from '../../catalog/partitions/scheme.ts';
import type { Table } from '../../catalog/table.ts';
import { planBoundQuery } from '../../query/plan-bound-query.ts';
import type { Expression, Query, TableName } from '../../sql/ast.ts';
import type { BindContext } from '../../sql/bind-context.ts';
import { bindQuery } from '../../sql/binder/bind.ts';
import { queryOf, selectOf } from '../../sql/compose.ts';
import { visibleRowsOf } from '../../sql/deletes.ts';
import type { DataFile } from '../../sql/table-source.ts';
import { databaseOf, type StatementContext } from '../context.ts';
import { bindContext } from '../query/plan-query.ts';
import { listingOf } from '../query/read-listing.ts';
import { selectResult } from '../query/statements.ts';
import { type Cell, listing, type StatementResult } from '../result.ts';
import { tableType, visibleDatabases, visibleTable, visibleTables } from '../show/visible.ts';
import { showTime } from '../show-filter.ts';
import { type Demand, type SystemTable, systemColumns } from '../system-table.ts';
import { edgeTexts, termsSql, valuesSql } from './describe.ts';

export interface ShowPartitions extends Pick<Query, 'orderBy' | 'limit'> {
  kind: 'show partitions';
  table: TableName;
  isTemporary: boolean;
  where: Expression | null;
}

/** No database can have this name. */
const OWN = '\0';
const WEEKDAYS = ['MONDAY', 'TUESDAY', 'WEDNESDAY', 'THURSDAY', 'FRIDAY', 'SATURDAY', 'SUNDAY'];

const PARTITION_COLUMNS =
  systemColumns(`PartitionId:BIGINT PartitionName VisibleVersion:BIGINT VisibleVersionTime:DATETIME
  State PartitionKey Range DistributionKey Buckets:BIGINT ReplicationNum:BIGINT StorageMedium CooldownTime RemoteStoragePolicy
  LastConsistencyCheckTime DataSize IsInMemory ReplicaAllocation IsMutable SyncWithBaseTables UnsyncTables
  CommittedVersion:BIGINT RowCount:BIGINT`);

const DYNAMIC_COLUMNS =
  systemColumns(`TableName Enable TimeUnit Start End Prefix Buckets ReplicationNum ReplicaAllocation
  StartOf LastUpdateTime LastSchedulerTime State LastCreatePartitionMsg LastDropPartitionMsg ReservedHistoryPeriods`);

interface Contents {
  /** Absent for the whole of a table that is not partitioned. */
  partition?: Partition;
  files: readonly DataFile[];
}

async function contentsOf(
  table: Table,
  isTemporary: boolean,
  { services, access }: StatementContext,
): Promise<Contents[]> {
  if (tableType(table) !== 'BASE TABLE' || access.isRestricted(table)) return [];
  const { shelves } = await services.tableFiles.snapshot(table);
  if (!table.partitioning) return isTemporary ? [] : [{ files: shelves.loose }];
  const { partitions } = shelves.layout[isTemporary ? 'temporary' : 'regular'];
  return partitions.map((partition) => ({ partition, files: shelves.of(partition.id).files }));
}

const bytesOf = (files: readonly DataFile[]): number => files.reduce((sum, file) => sum + file.sizeBytes, 0);

function rangeText({ ranges }: Partition, scheme: Scheme): string {
  const types = scheme.columns.map(({ type }) => (type.kind.startsWith('DATE') ? `${type.kind}V2` : type.kind));
  const key = (edge: Edge): string => {
    const texts = edgeTexts(edge, scheme, String);
    return `types: [${types.join(', ')}]; keys: [${texts.join(', ') || 'MINVALUE'}]; `;
  };
  const parts = ranges.map(({ from, to }) =>
    to.after && to.values.length === types.length ? `${key(from)}]` : `${key(from)}..${key(to)})`,
  );
  return `[${parts.join(', [')}`;
}

function partitionRow(table: Table, { partition, files }: Contents, context: StatementContext): Cell[] {
  const scheme = schemeOf(table);
  const version = files.reduce((last, { addedVersion = 0 }) => Math.max(last, addedVersion), 0);
  const changedAtMs = files.reduce((last, { committedAtMs = 0 }) => Math.max(last, committedAtMs), table.createdAtMs);
  const { columns: hashed = [], buckets = 1 } = table.distribution ?? {};
  return [
    ...[partition?.id ?? 0, partition?.name ?? table.name, version, showTime(context, changedAtMs), 'NORMAL'],
    ...[scheme.columns.map(({ name }) => name).join(', '), partition ? rangeText(partition, scheme) : ''],
    ...[hashed.join(', ') || 'RANDOM', buckets, 1, 'HDD', '9999-12-31 23:59:59', '', null, showSize(bytesOf(files))],
    ...['false', '', 'true', 'true', null, version, visibleRowsOf(files)],
  ];
}

export async function showPartitions(statement: ShowPartitions, context: StatementContext): Promise<StatementResult> {
  const { where, orderBy, limit } = statement;
  const table = visibleTable(context, statement.table);
  if (context.access.isRestricted(table)) context.access.requireWhole(table, 'SHOW PARTITIONS');
  const rows = (await contentsOf(table, statement.isTemporary, context)).map((one) =>
    partitionRow(table, one, context),
  );
  if (!where && orderBy.length === 0 && !limit) return listing(PARTITION_COLUMNS, rows);
  const names = bindContext(context);
  const own = listingOf('SHOW PARTITIONS', { columns: PARTITION_COLUMNS, rows: () => rows }, context);
  const lookUp: BindContext['table'] = async (database, ...rest) =>
    database === OWN ? { kind: 'listing', ...own } : names.table(database, ...rest);
  const from = { kind: 'table' as const, table: { database: OWN, name: 'partitions' }, alias: null };
  const query = {
    ...queryOf(selectOf([{ kind: 'star', qualifier: [], except: [] }], { from, where })),
    orderBy,
    limit,
  };
  return selectResult(await planBoundQuery(await bindQuery(query, { ...names, table: lookUp }), context), context);
}

export function showDynamicTables(database: string | null, context: StatementContext): StatementResult {
  const rows = visibleTables(context, databaseOf(context, database ?? undefined)).flatMap((table): Cell[][] => {
    const rules = dynamicRulesOf(table);
    if (!rules) return [];
    const read = (name: string): string => table.properties[DYNAMIC_PREFIX + name] ?? 'NULL';
    const { changedAtMs, checkedAtMs, failures = {} } = context.services.retention.outcomeOf(table) ?? {};
    const startOf = { week: WEEKDAYS[rules.weekday - 1], month: `${rules.dayOfMonth}` }[rules.unit];
    const cells = [
      ...[table.name, `${rules.isEnabled}`, rules.unit.toUpperCase(), rules.start, rules.end, rules.prefix],
      ...[read('buckets'), read('replication_num'), read('replication_allocation'), startOf],
      ...[showTime(context, changedAtMs), showTime(context, checkedAtMs)],
      ...[
        failures.create || failures.drop ? 'ERROR' : 'NORMAL',
        failures.create,
        failures.drop,
        read('reserved_history_periods'),
      ],
    ];
    return [cells.map((cell) => `${cell ?? 'N/A'}`)];
  });
  return listing(DYNAMIC_COLUMNS, rows);
}

async function* schemaRows(context: StatementContext, { admits }: Demand): AsyncGenerator<Cell[]> {
  for (const database of visibleDatabases(context).filter((name) => admits('TABLE_SCHEMA', name))) {
    for (const table of visibleTables(context, database).filter(({ name }) => admits('TABLE_NAME', name))) {
      const { partitioning } = table;
      for (const [place, { partition, files }] of (await contentsOf(table, false, context)).entries()) {
        const [rows, bytes] = [visibleRowsOf(files), bytesOf(files)];
        yield [
          ...['def', database, table.name, partition?.name ?? null, null, partition ? place + 1 : null, null],
          ...[partitioning?.method ?? null, null, partitioning ? termsSql(partitioning) : null, null],
          partition ? valuesSql(partition, schemeOf(table)) : null,
          ...[rows, rows && Math.round(bytes / rows), bytes, null, 0, 0, null, null, null, null, '', '', null],
        ];
      }
    }
  }
}

export const PARTITION_TABLES: Record<string, SystemTable> = {
  partitions: {
    columns: systemColumns(`TABLE_CATALOG TABLE_SCHEMA TABLE_NAME PARTITION_NAME SUBPARTITION_NAME
      PARTITION_ORDINAL_POSITION:BIGINT SUBPARTITION_ORDINAL_POSITION:BIGINT PARTITION_METHOD SUBPARTITION_METHOD
      PARTITION_EXPRESSION SUBPARTITION_EXPRESSION PARTITION_DESCRIPTION TABLE_ROWS:BIGINT AVG_ROW_LENGTH:BIGINT
      DATA_LENGTH:BIGINT MAX_DATA_LENGTH:BIGINT INDEX_LENGTH:BIGINT DATA_FREE:BIGINT CREATE_TIME:DATETIME
      UPDATE_TIME:DATETIME CHECK_TIME:DATETIME CHECKSUM:BIGINT PARTITION_COMMENT NODEGROUP TABLESPACE_NAME`),
    rows: schemaRows,
  },
};
