import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePorts } from './free-ports.ts';
import { OWNER } from './s3-server.ts';
import { TRINO_HOME } from './trino.ts';
import { waitFor } from './wait.ts';

type Properties = Record<string, string | number | boolean>;

interface Page {
  nextUri?: string;
  data?: unknown[][];
  error?: { message: string };
}

const save = (path: string, properties: Properties): Promise<void> =>
  writeFile(
    path,
    Object.entries(properties)
      .map(([name, value]) => `${name}=${value}\n`)
      .join(''),
  );

/** A connector's properties for the tests' S3. */
export const trinoS3 = (endpoint: string): Properties => ({
  'fs.native-s3.enabled': true,
  's3.endpoint': endpoint,
  's3.region': 'us-east-1',
  's3.path-style-access': true,
  's3.aws-access-key': OWNER.accessKeyId,
  's3.aws-secret-key': OWNER.secretAccessKey,
});

/** One node on loopback, with a catalog for each connector, under the connector's name. */
export async function startTrino(folder: string, connectors: Record<string, Properties>) {
  const [port] = await freePorts(1);
  const address = `http://127.0.0.1:${port}`;
  for (const inner of ['plugin', 'etc/catalog']) await mkdir(join(folder, inner), { recursive: true });
  for (const [name, properties] of Object.entries(connectors)) {
    await symlink(join(TRINO_HOME, 'plugin', name), join(folder, 'plugin', name));
    await save(join(folder, `etc/catalog/${name}.properties`), { 'connector.name': name, ...properties });
  }
  await save(join(folder, 'etc/config.properties'), {
    coordinator: true,
    'node.environment': 'test',
    'node.bind-ip': '127.0.0.1',
    'node.internal-address': '127.0.0.1',
    'http-server.http.port': port as number,
    'discovery.uri': address,
    'plugin.dir': join(folder, 'plugin'),
  });
  const flags = ['-Xmx1G', '-XX:TieredStopAtLevel=1', '-Djdk.attach.allowAttachSelf=true', '-Duser.timezone=UTC'];
  const main = ['-Dconfig=etc/config.properties', '-cp', join(TRINO_HOME, 'lib/*'), 'io.trino.server.TrinoServer'];
  const server = spawn('java', [...flags, ...main], { cwd: folder });
  const exited = once(server, 'exit');
  let log = '';
  for (const stream of [server.stdout, server.stderr]) stream.on('data', (text) => (log += text));

  async function query(sql: string): Promise<unknown[][]> {
    const headers = { 'X-Trino-User': 'test' };
    const rows: unknown[][] = [];
    let reply = await fetch(`${address}/v1/statement`, { method: 'POST', body: sql, headers });
    for (;;) {
      const { nextUri, data = [], error } = (await reply.json()) as Page;
      // It takes queries a few seconds before it has found its own node.
      if (error?.message.startsWith('No nodes available')) return sleep(500).then(() => query(sql));
      if (error) throw new Error(error.message);
      rows.push(...data);
      if (!nextUri) return rows;
      reply = await fetch(nextUri, { headers });
    }
  }
  const stop = async (): Promise<void> => void (await Promise.all([exited, server.kill('SIGKILL')]));
  const isUp = (): boolean => {
    if (server.exitCode !== null) throw new Error(`Trino has ended: ${log.slice(-4000)}`);
    return log.includes('SERVER STARTED');
  };
  await waitFor('Trino', isUp, 240_000).catch((error: unknown) => stop().then(() => Promise.reject(error)));
  return { query, stop };
}
