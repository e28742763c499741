import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { get } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { RpcClient } from '../../src/common/rpc/client.ts';
import { BackendService } from '../../src/generated/backend.ts';
import { ROOT_PASSWORD, startCluster, type TestCluster } from '../support/cluster.ts';
import { ConsoleClient } from '../support/console-client.ts';
import { createNumbers, NUMBERS_SUM, STALLED_ROWS, stallQuery } from '../support/stalled-query.ts';

const folder = mkdtempSync(join(tmpdir(), 'bulkhead-'));
let cluster: TestCluster;

function selfSigned(name: string) {
  const [cert, key] = ['crt', 'key'].map((ending) => join(folder, `${name}.${ending}`));
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=127.0.0.1';
  const names = ['-addext', 'subjectAltName=IP:127.0.0.1,DNS:localhost,DNS:fe.example'];
  execFileSync('openssl', [...request.split(' '), ...names, '-out', cert, '-keyout', key], { stdio: 'ignore' });
  return { BULKHEAD_TLS_CERT: cert, BULKHEAD_TLS_KEY: key };
}

const env = { ...selfSigned('cluster'), BULKHEAD_TLS_CA: join(folder, 'cluster.crt') };
const ca = readFileSync(env.BULKHEAD_TLS_CA);

beforeAll(async () => {
  cluster = await startCluster({ backends: ['g', 'g'], env, client: { ssl: { ca } } });
  await createNumbers(cluster);
});
afterAll(async () => {
  await cluster.stop();
  rmSync(folder, { recursive: true });
});

test('queries run over TLS from end to end', async () => {
  const connection = ['-h', '127.0.0.1', '-P', String(cluster.frontend.queryPort), '-u', 'root', `-p${ROOT_PASSWORD}`];
  const verified = ['--ssl-ca', env.BULKHEAD_TLS_CA, '--ssl-verify-server-cert'];
  const output = execFileSync('mariadb', [
    '--no-defaults',
    ...connection,
    ...verified,
    '-Ne',
    'SELECT SUM(n) FROM my_db.numbers',
  ]);
  expect(String(output).trim()).toBe(NUMBERS_SUM);
  expect(await (await stallQuery(await cluster.connect())).finish()).toBe(STALLED_ROWS);
});

test('cached blocks are copied over TLS', async () => {
  await cluster.query('USE my_db@g; SELECT SUM(n) FROM numbers');
  await cluster.addBackend('other');
  const [{ JobId }] = await cluster.query('WARM UP COMPUTE GROUP other WITH COMPUTE GROUP g');
  const job = async () => (await cluster.query(`SHOW WARM UP JOB WHERE id = ${JobId}`))[0];
  await expect.poll(job).toMatchObject({ Status: 'FINISHED', BytesFromStore: 0 });
  expect((await job()).BytesFromPeers).toBeGreaterThan(0);
});

test('no port answers in the clear', async () => {
  await expect(cluster.connect({ ssl: undefined })).rejects.toMatchObject({ errno: 3159 });
  for (const server of [cluster.frontend, ...cluster.backends]) {
    await expect(fetch(`${server.httpUrl}/healthz`)).rejects.toThrow();
    const url = `${server.httpUrl.replace('http', 'https')}/healthz`;
    expect(await new Promise((resolve) => get(url, { ca }, (reply) => resolve(reply.resume().statusCode)))).toBe(200);
  }
  const plain = new RpcClient(cluster.token);
  const call = plain.call(cluster.backends[0].address, BackendService.cancelFragments, { queryId: '', reason: '' });
  await expect(call.finally(() => plain.close())).rejects.toMatchObject({ code: 'UNAVAILABLE' });
});

test("the console has a Secure cookie, and answers to the certificate's names", async () => {
  const url = cluster.frontend.httpUrl.replace('http', 'https');
  const client = new ConsoleClient(url, { ca, servername: 'localhost' });
  expect((await client.logIn('root', ROOT_PASSWORD)).headers['set-cookie'][0]).toContain('; Secure');
  expect((await client.sql('SELECT SUM(n) FROM my_db.numbers')).results[0].table.rows).toEqual([[NUMBERS_SUM]]);
  const statusAs = async (host: string) => (await client.send('/', undefined, { headers: { host } })).status;
  expect([await statusAs('fe.example'), await statusAs('other.example')]).toEqual([200, 403]);
});

test('a BE whose certificate nobody vouches for is given no work', async () => {
  const stranger = await cluster.addBackend({ register: false, env: selfSigned('stranger') });
  await cluster.query(`ALTER SYSTEM ADD BACKEND '${stranger.address}'`);
  expect(await cluster.backendRow(stranger)).toMatchObject({
    Alive: 'false',
    ErrMsg: expect.stringContaining('certificate'),
  });
});
