/**
 * A table of 100,000 files in 3,000 daily partitions, beside one that has only its last days. Only those days are loaded.
 * The large table's others are rows of the catalog, copied from them while the FE is stopped, with no files behind them.
 */
import { join } from 'node:path';
import { slices } from '../../src/common/lists.ts';
import { connect, sqlitePath } from '../../src/fe/catalog/connect.ts';
// The migrations declare the catalog's tables.
import type {} from '../../src/fe/catalog/migrate.ts';
import { decodeRanges } from '../../src/fe/catalog/partitions/ranges.ts';
import { decodeRowGroups, encodeRowGroups } from '../../src/fe/catalog/row-groups.ts';
import { formatDate } from '../../src/fe/sql/typing/calendar.ts';
import type { BackendProcess, TestCluster } from '../../test/support/cluster.ts';
import { figure, markdownTable } from '../support/report.ts';
import { median, timeMs } from '../support/statistics.ts';

const FILES_PER_DAY = 34;
const ROWS_PER_FILE = 1000;
const ROUNDS_PER_RUN = 60;
/** Queries read the first, and commits write the second. */
const [YESTERDAY, TODAY] = [20_000n, 20_001n];
const DAY_FIELD = 1;

async function createTable(cluster: TestCluster, name: string, days: number): Promise<void> {
  const [first, end] = [TODAY + 1n - BigInt(days), TODAY + 1n].map(formatDate);
  await cluster.query(`CREATE TABLE ${name} (day DATE NOT NULL, user_id INT, region VARCHAR(16), cents BIGINT)
    DUPLICATE KEY (user_id) PARTITION BY RANGE (day) (FROM ('${first}') TO ('${end}') INTERVAL 1 DAY)`);
  for (let file = 0; file < FILES_PER_DAY; file++) {
    const rowOf = (n: number) =>
      `('${formatDate(YESTERDAY)}', ${(n * 7919) % 100_003}, 'region ${n % 12}', ${n % 997})`;
    const rows = Array.from({ length: ROWS_PER_FILE }, (_, row) => rowOf(file * ROWS_PER_FILE + row));
    await cluster.query(`INSERT INTO ${name} VALUES ${rows}`);
  }
}

/** Gives the number of files that the table then has. */
async function copyToEarlierDays(cluster: TestCluster, name: string): Promise<number> {
  const catalog = connect(sqlitePath(join(cluster.folder, 'fe-1')));
  const count = await catalog.transaction().execute(async (tx) => {
    const { id, version } = await tx
      .selectFrom('tables')
      .selectAll()
      .where('name', '=', name)
      .executeTakeFirstOrThrow();
    const models = await tx
      .selectFrom('files')
      .selectAll()
      .where('table_id', '=', id)
      .where('state', '=', 'live')
      .execute();
    const partitions = await tx.selectFrom('partitions').selectAll().where('table_id', '=', id).execute();
    const parsed = models.map((model) => ({ model, groups: decodeRowGroups(model.row_groups as string) }));
    const copies = partitions.flatMap(({ id: partition_id, ranges }) => {
      const day = decodeRanges(ranges)[0]?.from.values[0] as bigint;
      return (day < YESTERDAY ? parsed : []).map(({ model, groups }) => {
        const bounds = { min: day, max: day, nullCount: 0 };
        const moved = groups.map((group) => ({
          ...group,
          stats: { ...group.stats, [DAY_FIELD]: { ...group.stats[DAY_FIELD], ...bounds } },
        }));
        return { ...model, key: `${model.key}.${day}`, partition_id, row_groups: encodeRowGroups(moved) };
      });
    });
    for (const some of slices(copies, 500)) await tx.insertInto('files').values(some).execute();
    const file_count = models.length + copies.length;
    await tx
      .updateTable('versions')
      .set({ file_count, row_count: file_count * ROWS_PER_FILE })
      .where((where) => where.and({ table_id: id, version }))
      .execute();
    return file_count;
  });
  await catalog.destroy();
  return count;
}

export async function manyPartitions(cluster: TestCluster, scale: number, runs: number): Promise<string> {
  const days = Math.max(3, Math.round(3000 * scale));
  await cluster.query('SET GLOBAL disable_auto_compaction = true');
  await createTable(cluster, 'small', 2);
  await createTable(cluster, 'large', days);
  await cluster.frontend.kill();
  const files = await copyToEarlierDays(cluster, 'large');
  await cluster.frontend.start();
  await cluster.waitForBackend(cluster.backends[0] as BackendProcess);
  await cluster.query('USE bench');

  const query = (table: string) =>
    cluster.query(
      `SELECT region, SUM(cents) AS cents FROM ${table} WHERE day = '${formatDate(YESTERDAY)}' GROUP BY 1 ORDER BY 1`,
    );
  const firstMs = await timeMs(() => query('large'));
  if (JSON.stringify(await query('large')) !== JSON.stringify(await query('small')))
    throw new Error('The answers differ');
  const steps: Record<string, (table: string, round: number) => Promise<unknown>> = {
    'A commit of one row': (table, round) =>
      cluster.query(`INSERT INTO ${table} VALUES ('${formatDate(TODAY)}', ${round}, 'new', 1)`),
    'The one-day query, right after a commit': query,
    'The one-day query again': query,
    'A DELETE of one row': (table, round) =>
      cluster.query(`DELETE FROM ${table} WHERE day = '${formatDate(TODAY)}' AND user_id = ${round}`),
  };
  const times = Object.keys(steps).map(() => ({ small: [] as number[], large: [] as number[] }));
  for (let round = -ROUNDS_PER_RUN; round < runs * ROUNDS_PER_RUN; round++) {
    for (const table of round % 2 === 0 ? (['small', 'large'] as const) : (['large', 'small'] as const)) {
      for (const [place, step] of Object.values(steps).entries()) {
        const ms = await timeMs(() => step(table, round));
        if (round >= 0) times[place]?.[table].push(ms);
      }
    }
  }
  const rows = Object.keys(steps).map((name, place) => {
    const [small, large] = [median(times[place]?.small ?? []), median(times[place]?.large ?? [])];
    return [name, figure(small), figure(large), figure(large / small)];
  });
  const oldest = `p_${formatDate(TODAY + 1n - BigInt(days)).replaceAll('-', '')}`;
  const dropMs = await timeMs(() => cluster.query(`ALTER TABLE large DROP PARTITION ${oldest}`));
  const afterMs = await timeMs(() => query('large'));
  const cleanMs = await timeMs(() => cluster.query('ADMIN CLEAN TRASH'));
  const header = ['', `${FILES_PER_DAY} files, ms`, `${files} files in ${days} partitions, ms`, 'Ratio'];
  return `${markdownTable(header, rows)}

On the large table, the first query after the FE starts takes ${figure(firstMs)} ms, DROP PARTITION ${figure(dropMs)} ms, the next query ${figure(afterMs)} ms, and a round of clean-up ${figure(cleanMs)} ms.`;
}
