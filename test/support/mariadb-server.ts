import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { createConnection } from 'mysql2/promise';

interface Options {
  /** Tables are InnoDB's, durable at each commit, with these further flags. */
  innodb?: string[];
  /** Keeps its tables there, for the next start. */
  dataFolder?: string;
}

/** Debian's MariaDB server on a socket in a temporary folder, comparing strings by their bytes as Doris does. */
export async function startMariadb({ innodb, dataFolder }: Options = {}) {
  const folder = await mkdtemp(join(tmpdir(), 'bulkhead-mariadb-'));
  const socketPath = join(folder, 'socket');
  if (dataFolder) await mkdir(dataFolder, { recursive: true });
  const server = spawn(
    '/usr/sbin/mariadbd',
    [
      '--no-defaults',
      `--datadir=${dataFolder ?? folder}`,
      `--socket=${socketPath}`,
      `--user=${userInfo().username}`,
      '--skip-networking',
      '--skip-grant-tables',
      ...(innodb ?? ['--skip-innodb', '--default-storage-engine=Aria']),
      '--default-time-zone=+00:00',
      '--character-set-server=utf8mb4',
      '--collation-server=utf8mb4_nopad_bin',
    ],
    { stdio: ['ignore', 'ignore', 'pipe'] },
  );
  let log = '';
  await new Promise((resolve, reject) => {
    server.stderr.on('data', (text) => {
      log += text;
      if (log.includes('ready for connections')) resolve(undefined);
    });
    server.on('error', reject).on('exit', () => reject(new Error(`MariaDB stopped:\n${log}`)));
  });
  const connection = await createConnection({ socketPath, user: 'root' });
  await connection.query('SET NAMES utf8mb4 COLLATE utf8mb4_nopad_bin');
  return {
    connection,
    socketPath,
    async stop() {
      await connection.end();
      server.kill();
      await once(server, 'exit');
      await rm(folder, { recursive: true });
    },
  };
}
