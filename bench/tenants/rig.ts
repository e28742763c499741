import { readFile } from 'node:fs/promises';
import type { Connection } from 'mysql2/promise';
import { type BackendProcess, startCluster, type TestCluster } from '../../test/support/cluster.ts';
import { createRows } from '../../test/tenants/support.ts';

export const ROWS = 4_000_000;
export const MEGABYTE = 2 ** 20;

/** One line of the report. */
export interface Finding {
  title: string;
  measured: string;
  target?: string;
  met?: boolean;
}

/** Compute group `tight` has one BE of 1 GB, and `wide` one of 4 GB. Both read `d.t` and the 200 rows of `d.seed`. */
export class Rig {
  readonly cluster: TestCluster;
  readonly backend: BackendProcess;

  private constructor(cluster: TestCluster) {
    this.cluster = cluster;
    this.backend = cluster.backends[0] as BackendProcess;
  }

  static async start(): Promise<Rig> {
    const backends = [
      { group: 'tight', flags: ['--mem-limit', '1GB'] },
      { group: 'wide', flags: ['--mem-limit', '4GB'] },
    ];
    return new Rig(await startCluster({ backends }));
  }

  async loadTables(): Promise<void> {
    await this.cluster.query('USE @wide; SET GLOBAL disable_auto_compaction = true');
    await createRows(this.cluster, ROWS);
    await this.cluster.query('USE @tight; SELECT SUM(id + k + g) FROM d.t; SELECT SUM(n) FROM d.seed');
  }

  /** With a user of the same name. */
  async createTenant(name: string, properties: Record<string, string | number | boolean>): Promise<void> {
    const list = Object.entries(properties).map(([key, value]) => `'${key}' = '${value}'`);
    await this.cluster.query(`CREATE TENANT ${name} PROPERTIES (${list.join()}); CREATE USER ${name};
      GRANT TENANT ${name} TO ${name}; GRANT SELECT_PRIV ON d.* TO ROLE ${name};
      GRANT USAGE_PRIV ON COMPUTE GROUP '%' TO ROLE ${name}`);
  }

  connect(user: string, computeGroup = 'tight'): Promise<Connection> {
    return this.cluster.connect({ user, database: `d@${computeGroup}` });
  }

  /** The kernel's high-water mark for the 1 GB BE, since it started. */
  async peakResidentBytes(): Promise<number> {
    const status = await readFile(`/proc/${this.backend.pid}/status`, 'utf8');
    return 1024 * Number(/VmHWM:\s*(\d+)/.exec(status)?.[1]);
  }
}

export function megabytes(bytes: number): string {
  return `${Math.round(bytes / MEGABYTE)} MB`;
}
