/** Keeps the versions, files and labels of a stream of small commits from piling up. */
import { sql } from 'kysely';
import { isInlineKey } from '../../common/file-keys.ts';
import { groupBy } from '../../common/lists.ts';
import { inTurns } from '../../common/take-turns.ts';
import { type FileRows, unite } from '../sql/deletes.ts';
import type { DataFile } from '../sql/table-source.ts';
import type { Catalog, CatalogTransaction } from './catalog.ts';
import { type Change, decodeDeletes, encodeDeletes } from './change.ts';
import { isUnheld } from './holds.ts';
import { perStatement } from './per-statement.ts';
import { isInNoPublishedSnapshot } from './published.ts';
import type { CatalogSchema } from './schema.ts';
import { sendAhead } from './send-ahead.ts';

type Version = Pick<CatalogSchema['versions'], 'version' | 'committed_at_ms' | 'file_count'> & { may_thin: number };

/** Of each such period of small commits, one version stays for the grace period. */
export const THINNED_PERIOD_MS = 60_000;
/** So the versions that are forgotten in a row span less than this. */
export const MAX_GAP_MS = 3 * THINNED_PERIOD_MS;
/** A period with no more commits than this keeps them all, and so does a version that stood for this part of one. */
const FEW_VERSIONS = 10;
/** These keep each transaction short, since it holds the catalog's one writer's lock. */
const VERSIONS_PER_STEP = 1000;
const LABELS_PER_STEP = 2000;

/** Besides group commits. */
export const THINNED_OPERATIONS = ['COMPACT', 'ROUTINE LOAD'];

export function allowThinning(tx: CatalogTransaction, tableId: number, version: number): Promise<void> {
  return sendAhead(
    tx,
    sql`update versions set may_thin = 1 where table_id = ${tableId} and version = ${version}`.compile(tx),
  );
}

/** For uploads that will never be committed, which clean-up then deletes without waiting for the grace period. */
export async function discardUploads(tx: CatalogTransaction, files: readonly Pick<DataFile, 'key'>[]): Promise<void> {
  const keys = files.flatMap(({ key }) => (isInlineKey(key) ? [] : key));
  // Those of a prepared load are stamped with its deadline.
  const uploads = tx
    .updateTable('files')
    .set({ state: 'claimed', changed_at_ms: Date.now() })
    .where('state', '=', 'registered');
  for (const some of perStatement(keys)) await sendAhead(tx, uploads.where('key', 'in', some));
}

/** The files in which a key table's loads came, if their rows were merged into others. */
export function mergedAway({ upserts = [], added = [] }: Change): DataFile[] {
  const kept = new Set(added.map(({ key }) => key));
  return upserts.flatMap(({ staged }) => staged.filter(({ key }) => !kept.has(key)));
}

/** Versions `from` to `to` have gone, and the one after them remains. */
export interface Gap {
  tableId: number;
  from: number;
  to: number;
}

/**
 * Those to forget among a period's versions, which are followed by the next one if there is any. The version before any
 * other kind of commit stays, to go back to. So does the one with the fewest files, for all that go.
 */
export function chooseThinned(versions: readonly Version[], periodMs: number, beforeMs: number): Set<number> {
  const brief = versions.filter(({ may_thin, committed_at_ms }, index) => {
    const next = versions[index + 1];
    if (!may_thin || !next?.may_thin || next.committed_at_ms >= beforeMs) return false;
    return next.committed_at_ms - committed_at_ms < periodMs / FEW_VERSIONS;
  });
  if (brief.length <= FEW_VERSIONS) return new Set();
  const kept = brief.reduce((best, other) => (other.file_count <= best.file_count ? other : best));
  return new Set(brief.filter((other) => other !== kept).map(({ version }) => version));
}

function gapsOf(tableId: number, thinned: ReadonlySet<number>): Gap[] {
  const gaps: Gap[] = [];
  for (const version of thinned) {
    const last = gaps.at(-1);
    if (last?.to === version - 1) last.to = version;
    else gaps.push({ tableId, from: version, to: version });
  }
  return gaps;
}

/**
 * Thins one period of one table, and claims the files that are then live in no version. It spares every version that was
 * the latest at `beforeMs` or since. Undefined if there is nothing left to do.
 */
export async function thinVersions(
  tx: CatalogTransaction,
  beforeMs: number,
  periodMs: number,
): Promise<Gap[] | undefined> {
  const periodOf = (atMs: number): number => Math.floor(atMs / periodMs);
  const oldest = await tx
    .selectFrom('versions')
    .select(['table_id', 'version', 'committed_at_ms'])
    .where(sql<boolean>`may_thin = 1`)
    .where('committed_at_ms', '<', periodOf(beforeMs) * periodMs)
    .orderBy('committed_at_ms')
    .limit(1)
    .executeTakeFirst();
  if (!oldest) return undefined;
  const { table_id, version: first } = oldest;
  const following = await tx
    .selectFrom('versions')
    .select(['version', 'committed_at_ms', 'file_count', 'may_thin'])
    .where('table_id', '=', table_id)
    .where('version', '>=', first)
    .orderBy('version')
    .limit(VERSIONS_PER_STEP + 1)
    .execute();
  const isLater = ({ committed_at_ms }: Version, index: number): boolean =>
    index === VERSIONS_PER_STEP || periodOf(committed_at_ms) > periodOf(oldest.committed_at_ms);
  const count = following.some(isLater) ? following.findIndex(isLater) : following.length;
  const last = (following[count - 1] as Version).version;
  const gaps = gapsOf(table_id, chooseThinned(following.slice(0, count + 1), periodMs, beforeMs));
  const among = (from: number, to: number) =>
    sql<boolean>`table_id = ${table_id} and version between ${from} and ${to}`;
  for (const { from, to } of gaps) await tx.deleteFrom('versions').where(among(from, to)).execute();
  await tx.updateTable('versions').set({ may_thin: 0 }).where(among(first, last)).execute();
  for (const { from, to } of gaps) {
    await tx
      .updateTable('files')
      .set({ state: 'claimed' })
      .where('state', '=', 'replaced')
      .where(among(from, to + 1))
      .where(sql<boolean>`not exists (select 1 from versions v
        where v.table_id = files.table_id and v.version >= files.added_version and v.version < files.version)`)
      .where(isUnheld(sql.ref('files.replaced_revision')))
      .where(isInNoPublishedSnapshot)
      .execute();
  }
  return gaps;
}

/** Makes one row of what a gap's versions, and the next, deleted from each file. No reader can tell. */
export async function foldDeletes(catalog: Catalog, { tableId, from, to }: Gap): Promise<void> {
  const inGap = sql<boolean>`deletes.table_id = ${tableId} and deletes.version between ${from} and ${to + 1}`;
  const rows = await catalog.read((tx) =>
    tx
      .selectFrom('deletes')
      .innerJoin('files', 'files.key', 'deletes.file_key')
      .select(['file_key', 'kind', 'positions', 'deletes.version'])
      .where(inGap)
      .where('state', '!=', 'claimed')
      .orderBy('deletes.version')
      .execute(),
  );
  for (const [key, own] of groupBy(rows, ({ file_key }) => file_key)) {
    if (own.length === 1 || own.some(({ kind }) => kind !== 'more')) continue;
    let all: FileRows = {};
    for await (const { positions } of inTurns(own)) all = unite(all, decodeDeletes(positions));
    const { version } = own.at(-1) as (typeof own)[number];
    await catalog.write([], async (tx) => {
      const ofFile = sql<boolean>`file_key = ${key} and kind = 'more'`;
      const folded = await tx
        .updateTable('deletes')
        .set({ positions: encodeDeletes(all) })
        .where(ofFile)
        .where('version', '=', version)
        .returning('version')
        .execute();
      if (folded.length === 0) return;
      await tx
        .deleteFrom('deletes')
        .where(ofFile)
        .where('version', '>=', from)
        .where('version', '<', version)
        .execute();
    });
  }
}

/** Forgets the loads that have expired, and those of a database that are neither recent nor among its latest `count`. */
export async function forgetLoads(
  catalog: Catalog,
  { expiredMs, recentMs, count }: { expiredMs: number; recentMs: number; count: number },
  signal: AbortSignal,
): Promise<void> {
  const forget = async (isOld: ReturnType<typeof sql<boolean>>): Promise<void> => {
    const some = sql`delete from load_jobs where id in (select id from load_jobs where ${isOld} limit ${sql.lit(LABELS_PER_STEP)})`;
    for (let gone = LABELS_PER_STEP; gone === LABELS_PER_STEP; signal.throwIfAborted()) {
      gone = Number((await catalog.write([], (tx) => some.execute(tx))).numAffectedRows);
    }
  };
  await forget(sql`ended_at_ms < ${expiredMs}`);
  // Not as a read, which SQLite would do on the event loop.
  const { rows } = await catalog.write([], (tx) =>
    sql<{ id: number; edge_ms: number | null }>`select id, (select ended_at_ms from load_jobs
      where database_id = databases.id and ended_at_ms is not null order by ended_at_ms desc limit 1 offset ${count - 1}) as edge_ms
      from databases`.execute(tx),
  );
  for (const { id, edge_ms } of rows) {
    if (edge_ms === null) continue;
    await forget(sql`database_id = ${id} and ended_at_ms < ${Math.min(edge_ms, recentMs)} and type != 'BROKER'`);
  }
}
