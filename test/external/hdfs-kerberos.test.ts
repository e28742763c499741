/** Real Hadoop with Kerberos and TLS, and MIT's KDC. */
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { type HdfsCluster, propertyList, startHdfs } from '../support/hdfs.ts';
import { type Kdc, REALM, startKdc } from '../support/kdc.ts';
import { MAIN } from '../support/process.ts';

let kdc: Kdc;
let hdfs: HdfsCluster;
let cluster: TestCluster;
let env: Record<string, string>;

const rows = async (sql: string) => (await cluster.query(sql)).map((row) => Object.values(row));
const count = (identity: Record<string, string>) =>
  rows(
    `SELECT COUNT(n) FROM HDFS(${propertyList({ uri: 'hdfs:///cluster/**/*.parquet', ...hdfs.addresses, ...identity })})`,
  );
const login = (principal: string, keysOf = principal) => ({
  'hadoop.security.authentication': 'kerberos',
  'hadoop.kerberos.principal': `${principal}@${REALM}`,
  'hadoop.kerberos.keytab_content': readFileSync(kdc.keytab(keysOf), 'base64'),
});

beforeAll(async () => {
  kdc = await startKdc();
  hdfs = await startHdfs({ kdc });
  env = {
    ...kdc.env,
    NODE_EXTRA_CA_CERTS: hdfs.caFile,
    KRB5PRINCIPAL: `bulkhead@${REALM}`,
    BULKHEAD_KERBEROS_KEYTAB: kdc.keytab('other', 'bulkhead'),
  };
  cluster = await startCluster({ storage: `${hdfs.url}/cluster`, env });
  await cluster.query('CREATE DATABASE d; USE d; CREATE TABLE t (n INT)');
}, 600_000);

afterAll(async () => {
  await cluster?.stop();
  await hdfs?.stop();
  await kdc?.stop();
});

test('the cluster stores its tables as its principal', async () => {
  await cluster.query('INSERT INTO t SELECT n FROM UNNEST(ARRAY_RANGE(100000)) AS u(n)');
  expect(JSON.parse(await hdfs.curl('GET', '/cluster?op=GETFILESTATUS')).FileStatus.owner).toBe('bulkhead');
  const check = [
    MAIN,
    'catalog',
    'check',
    '--deep',
    '--data-dir',
    cluster.frontend.dataDir,
    '--storage',
    cluster.storageUrl,
  ];
  const { stdout } = await promisify(execFile)(process.execPath, check, { env: { ...process.env, ...env } });
  expect(stdout).toMatch(/has all [1-9]\d* of its files, and no damage/);
});

test("a statement logs in with its own keytab, and never with the cluster's", async () => {
  expect(await count(login('hdfs'))).toEqual([[100_000]]);
  await expect(count(login('ann'))).rejects.toThrow('Permission denied: user=ann');
  await expect(count(login('bulkhead', 'ann'))).rejects.toThrow(
    `Cannot get a Kerberos ticket for HTTP/localhost as bulkhead`,
  );
  await expect(count({ 'hadoop.username': 'bulkhead' })).rejects.toThrow(
    "HTTP 401. For Kerberos, give 'hadoop.kerberos.principal'",
  );
});

test('a delegation token serves until it is cancelled, and is never shown', async () => {
  const token = JSON.parse(await hdfs.curl('GET', '/?op=GETDELEGATIONTOKEN')).Token.urlString;
  expect(await count({ 'hadoop.delegation_token': token })).toEqual([[100_000]]);
  await hdfs.curl('PUT', `/?op=CANCELDELEGATIONTOKEN&token=${token}`);
  const error = await count({ 'hadoop.delegation_token': token }).catch(String);
  expect(error).toContain('the delegation token has expired or is unknown');
  expect(error + cluster.frontend.output + cluster.backends[0].output).not.toContain(token);
});

test('a token is kept, and replaced when a stand-in refuses it', async () => {
  let issued = 0;
  let valid = 1;
  const nameNode = createServer((request, response) => {
    const query = new URL(request.url as string, 'http://h').searchParams;
    if (query.get('op') === 'GETDELEGATIONTOKEN')
      return response.end(JSON.stringify({ Token: { urlString: `${++issued}` } }));
    const exception = query.get('delegation') === `${valid}` ? 'FileNotFoundException' : 'InvalidToken';
    return response.writeHead(403).end(JSON.stringify({ RemoteException: { exception } }));
  }).listen(0, '127.0.0.1');
  await once(nameNode, 'listening');
  // One keytab, since each holds the time at which it was written.
  const properties = { ...login('ann'), uri: `webhdfs://localhost:${(nameNode.address() as AddressInfo).port}/a` };
  const ask = () => expect(count(properties)).rejects.toThrow('No file matches');
  await Promise.all([ask(), ask()]);
  expect(issued).toBe(1);
  valid++;
  await ask();
  expect(issued).toBe(2);
  nameNode.close().closeAllConnections();
});

test('a certificate for another name is refused', async () => {
  const uri = `${hdfs.url.replace('localhost', '127.0.0.1')}/a`;
  await expect(count({ uri })).rejects.toThrow('ERR_TLS_CERT_ALTNAME_INVALID');
});
