import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { chownSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { endChild } from '../../src/cli/child.ts';
import { freePorts } from './free-ports.ts';
import { waitFor } from './wait.ts';

const VERSIONS = '/usr/lib/postgresql';

/** A server of its own, from Debian's postgresql package. */
export async function startPostgres() {
  const bin = join(VERSIONS, readdirSync(VERSIONS).at(-1) as string, 'bin');
  const folder = mkdtempSync(join(tmpdir(), 'bulkhead-postgres-'));
  // PostgreSQL refuses to run as root.
  const idOf = (flag: string) => Number(execFileSync('id', [flag, 'postgres']));
  const owner = process.getuid?.() === 0 ? { uid: idOf('-u'), gid: idOf('-g') } : undefined;
  if (owner) chownSync(folder, owner.uid, owner.gid);
  const options = { ...owner, cwd: folder, stdio: 'ignore' } as const;
  execFileSync(
    join(bin, 'initdb'),
    ['-D', folder, '-U', 'bulkhead', '-A', 'trust', '-E', 'UTF8', '--no-sync'],
    options,
  );

  const [port] = await freePorts(1);
  const url = (database: string) => `postgres://bulkhead:catalog-password@127.0.0.1:${port}/${database}`;
  async function run(sql: string) {
    const client = new pg.Client(url('postgres'));
    await client.connect();
    return client.query(sql).finally(() => client.end());
  }
  let server: ChildProcess;
  async function start() {
    server = spawn(
      join(bin, 'postgres'),
      ['-D', folder, '-h', '127.0.0.1', '-p', String(port), '-k', '', '-F'],
      options,
    );
    await waitFor('PostgreSQL', () => run('SELECT 1').catch(() => false));
  }
  const halt = () => endChild(server, 'SIGINT');
  await start();
  return {
    start,
    halt,
    /** Gives its URL. */
    async createDatabase(name: string) {
      await run(`CREATE DATABASE ${name}`);
      return url(name);
    },
    async stop() {
      await halt();
      rmSync(folder, { recursive: true });
    },
  };
}
