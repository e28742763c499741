import { type Generated, type Kysely, sql } from 'kysely';
import { MAX_TABLE_PARTITIONS } from '../../../common/limits.ts';
import { slices } from '../../../common/lists.ts';
import { type NewPartition, PartitionMap } from '../partitions/layout.ts';
import { type ListedPartition, partitionsListed } from '../partitions/listed.ts';
import { automaticName, freeName } from '../partitions/names.ts';
import { contains, encodeRanges, type KeyRange } from '../partitions/ranges.ts';
import { cellOf, extentOf, type Scheme, schemeOf, withDayUnits } from '../partitions/scheme.ts';
import { decodeRowGroups } from '../row-groups.ts';
import type { CatalogSchema } from '../schema.ts';
import type { Partitioning, TableDefinition } from '../table.ts';

declare module '../schema.ts' {
  interface CatalogSchema {
    /** A partition from one version of its table to another. Renaming, promoting or recovering it makes another row. */
    partitions: {
      table_id: number;
      id: number;
      added_version: number;
      name: string;
      kind: NewPartition['kind'];
      /** As `encodeRanges` writes them. */
      ranges: string;
      removed_version: number | null;
      removed_at_ms: number | null;
      is_recoverable: Generated<number>;
    };
  }
}

type Db = Kysely<CatalogSchema>;
type Unnamed = Omit<NewPartition, 'kind'>;

const ROWS_PER_STEP = 500;

/** A batch was never expanded before. One that cannot be, or is too long, stays one partition. */
function expanded(listed: ListedPartition[], scheme: Scheme): Unnamed[] {
  try {
    return partitionsListed(listed, scheme);
  } catch {
    const whole = listed.map((one, at) => ('step' in one ? { name: `p_batch${at}`, from: one.from, to: one.to } : one));
    return partitionsListed(whole, scheme);
  }
}

async function* liveFiles(db: Db, tableId: number): AsyncGenerator<{ key: string; row_groups: string | null }> {
  const live = db.selectFrom('files').where((where) => where.and({ table_id: tableId, state: 'live' }));
  for (const some of slices(await live.select('key').execute(), ROWS_PER_STEP)) {
    const keys = some.map(({ key }) => key);
    yield* await db.selectFrom('files').select(['key', 'row_groups']).where('key', 'in', keys).execute();
  }
}

/** A file joins a partition if its bounds show that all its rows belong there. The others are left loose. */
async function partitionTable(db: Db, table_id: number, old: TableDefinition): Promise<void> {
  const { listed, ...rest } = old.partitioning as Partitioning & { listed?: ListedPartition[] };
  const partitioning = listed ? rest : withDayUnits({ ...rest, automatic: 'AUTO' }, old.columns);
  const definition = { ...old, partitioning };
  await db
    .updateTable('tables')
    .set({ definition: JSON.stringify(definition) })
    .where('id', '=', table_id)
    .execute();

  const scheme = schemeOf(definition);
  const given = new PartitionMap(
    expanded(listed ?? [], scheme).map((one): NewPartition => ({ ...one, kind: 'listed' })),
  );
  const keysOf = new Map(given.partitions.map((partition) => [partition, [] as string[]]));
  const made = new Map<string, NewPartition>();
  const automatic = (extent: KeyRange[]): NewPartition | undefined => {
    const key = extent[0]?.from.values;
    if (!key?.length) return undefined;
    const cell = cellOf(scheme, key);
    if (!extent.every((range) => contains(cell, range))) return undefined;
    const text = encodeRanges([cell]);
    if (!made.has(text) && made.size < MAX_TABLE_PARTITIONS) {
      made.set(text, { name: automaticName(scheme, cell), ranges: [cell], kind: 'automatic' });
    }
    return made.get(text);
  };
  for await (const { key, row_groups } of liveFiles(db, table_id)) {
    const extent = extentOf(scheme, { rowGroups: decodeRowGroups(row_groups ?? '[]') });
    const partition = listed ? given.holding(extent) : automatic(extent);
    if (partition && !keysOf.get(partition)?.push(key)) keysOf.set(partition, [key]);
  }

  const names = new Set<string>();
  await db.updateTable('tables').set({ last_partition_id: keysOf.size }).where('id', '=', table_id).execute();
  let id = 0;
  for (const [{ name: wanted, kind, ranges }, keys] of keysOf) {
    const name = freeName(wanted, ranges, (candidate) => names.has(candidate.toLowerCase()));
    names.add(name.toLowerCase());
    const row = { table_id, id: ++id, added_version: 0, name, kind, ranges: encodeRanges(ranges) };
    await db.insertInto('partitions').values(row).execute();
    for (const some of slices(keys, ROWS_PER_STEP)) {
      await db.updateTable('files').set({ partition_id: id }).where('key', 'in', some).execute();
    }
  }
}

export async function up(db: Db): Promise<void> {
  for (const statement of [
    sql`CREATE TABLE partitions (table_id bigint NOT NULL REFERENCES tables (id) ON DELETE CASCADE, id bigint NOT NULL,
      added_version bigint NOT NULL, name text NOT NULL, kind text NOT NULL, ranges text NOT NULL, removed_version bigint,
      removed_at_ms bigint, is_recoverable bigint NOT NULL DEFAULT 0, PRIMARY KEY (table_id, id, added_version))`,
    sql`CREATE INDEX partitions_by_removal ON partitions (removed_at_ms)`,
    sql`ALTER TABLE tables ADD COLUMN layout_version bigint NOT NULL DEFAULT 0`,
    sql`ALTER TABLE tables ADD COLUMN last_partition_id bigint NOT NULL DEFAULT 0`,
    sql`ALTER TABLE files ADD COLUMN edition bigint NOT NULL DEFAULT 0`,
    sql`CREATE INDEX files_of_partition ON files (table_id, partition_id) WHERE partition_id <> 0`,
  ]) {
    await statement.execute(db);
  }
  const partitioned = db
    .selectFrom('tables')
    .select(['id', 'definition'])
    .where('definition', 'like', '%"partitioning"%');
  for (const { id, definition } of await partitioned.execute()) {
    const old: TableDefinition = JSON.parse(definition);
    if (old.partitioning) await partitionTable(db, id, old);
  }
}
