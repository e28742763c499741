import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { get } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { PayloadWriter } from '../../src/common/mysql/payload.ts';
import { Capability } from '../../src/common/mysql/protocol.ts';
import { RpcClient } from '../../src/common/rpc/client.ts';
import { BackendService } from '../../src/generated/backend.ts';
import { testCarriedTraffic } from '../support/carried-traffic.ts';
import { ROOT_PASSWORD, startCluster, type TestCluster } from '../support/cluster.ts';
import { ConsoleClient } from '../support/console-client.ts';
import { rawClient } from '../support/raw-mysql.ts';
import { createNumbers, NUMBERS_SUM, STALLED_ROWS, stallQuery } from '../support/stalled-query.ts';

const folder = mkdtempSync(join(tmpdir(), 'bulkhead-'));
let cluster: TestCluster;

function certificate(name: string, subject: string, options: string[]) {
  const [cert, key] = ['crt', 'key'].map((ending) => join(folder, `${name}.${ending}`));
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=${subject}`;
  execFileSync('openssl', [...request.split(' '), ...options, '-out', cert, '-keyout', key], { stdio: 'ignore' });
  return { BULKHEAD_TLS_CERT: cert, BULKHEAD_TLS_KEY: key };
}

const selfSigned = (name: string) =>
  certificate(name, '127.0.0.1', ['-addext', 'subjectAltName=IP:127.0.0.1,DNS:localhost,DNS:fe.example']);

function issued(name: string, issuer: string, extension: string) {
  const signer = ['-CA', join(folder, `${issuer}.crt`), '-CAkey', join(folder, `${issuer}.key`)];
  return certificate(name, name, [...signer, '-addext', extension]);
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

describe('over TLS', () => testCarriedTraffic(() => cluster));

test.each([
  ['-tls1_3', true],
  ['-tls1_2', true],
  ['-tls1_1', false],
])('the MySQL port answers openssl %s: %s', (version, isAccepted) => {
  const target = ['-starttls', 'mysql', '-connect', `127.0.0.1:${cluster.frontend.queryPort}`];
  const checks = ['-CAfile', env.BULKHEAD_TLS_CA, '-verify_return_error', '-cipher', 'DEFAULT@SECLEVEL=0'];
  const { status, stderr } = spawnSync('openssl', ['s_client', ...target, ...checks, version], { input: '' });
  expect([status === 0, String(stderr).includes('alert protocol version')]).toEqual([isAccepted, !isAccepted]);
});

test('bytes that are not TLS end their own connection', async () => {
  const client = await rawClient(cluster.frontend.queryPort);
  client.send(
    new PayloadWriter()
      .uint(4, Capability.PROTOCOL_41 | Capability.SSL)
      .bytes(Buffer.alloc(28))
      .finish(),
  );
  client.socket.write('these are not the bytes of a handshake');
  await once(client.socket, 'close');
  expect(await cluster.query('SELECT 1 AS one')).toHaveLength(1);
});

test('a certificate is sent with those that follow it in its file', async () => {
  const middle = issued('middle', 'cluster', 'basicConstraints=CA:TRUE');
  const leaf = issued('leaf', 'middle', 'subjectAltName=IP:127.0.0.1');
  appendFileSync(leaf.BULKHEAD_TLS_CERT, readFileSync(middle.BULKHEAD_TLS_CERT));
  const chained = await startCluster({ backends: [], env: { ...env, ...leaf }, client: { ssl: { ca } } });
  expect(await chained.query('SELECT 1 AS one').finally(() => chained.stop())).toHaveLength(1);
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
