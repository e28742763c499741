import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { sql } from 'kysely';
import { connect, sqlitePath } from '../../src/fe/catalog/connect.ts';
import type { TestCluster } from './cluster.ts';

const COUNTED = {
  liveFiles: "files where state = 'live'",
  files: 'files',
  inlineFiles: 'inline_files',
  versions: 'versions',
  deletes: 'deletes',
  labels: 'load_jobs',
};

export type Footprint = Record<keyof typeof COUNTED | 'objects' | 'catalogBytes', number>;

/** What a cluster with a SQLite catalog and a folder as its storage holds, in rows of the catalog and objects. */
export async function footprintOf(cluster: TestCluster): Promise<Footprint> {
  const path = sqlitePath(cluster.frontend.dataDir);
  const db = connect(path);
  try {
    const counts = Object.entries(COUNTED).map(([name, rows]) => `(select count(*) from ${rows}) as ${name}`);
    const { rows } = await sql.raw<Footprint>(`select ${counts.join()}`).execute(db);
    const names = await readdir(join(cluster.folder, 'storage', 'tables'), { recursive: true }).catch(() => []);
    const objects = names.filter((name) => name.includes('.parquet')).length;
    return { ...(rows[0] as Footprint), objects, catalogBytes: (await stat(path)).size };
  } finally {
    await db.destroy();
  }
}
