import { expect, test } from 'vitest';
import { Glob } from '../../src/be/load/glob.ts';
import { locate, type Requester, readStoreAccess } from '../../src/fe/query/external/location.ts';
import { Options } from '../../src/fe/query/external/options.ts';
import { endpointOrDomainList } from '../../src/fe/state/session/endpoint-list.ts';
import { redactSql } from '../../src/fe/state/session/redact.ts';
import { isListed } from '../../src/storage/endpoints.ts';
import { clusterHdfs, hadoopUrlOf } from '../../src/storage/hdfs/open-hdfs.ts';

const admin = { access: { isAdmin: true } } as Requester;
const KEYTAB = Buffer.from([5, 2, 0]).toString('base64');
const PAIR = {
  'dfs.nameservices': 'Lake',
  'dfs.ha.namenodes.Lake': 'n1, n2',
  'dfs.namenode.rpc-address.Lake.n1': 'a:8020',
  'dfs.namenode.rpc-address.Lake.n2': 'b:8020',
  'dfs.client.failover.proxy.provider.Lake':
    'org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider',
};

function located(uri: string, properties: Record<string, string> = {}) {
  const options = new Options(Object.entries(properties));
  const location = locate(uri, readStoreAccess(options, 's3', 'hdfs'), admin);
  options.refuseUnread('This');
  return location;
}

test.each<[string, Record<string, string>, string]>([
  ['hdfs://a:8020/d/f', { 'fs.defaultFS': 'hdfs://a:8020', 'hadoop.username': 'u' }, 'http://a:9870'],
  ['hdfs://a:9000//d//f', { username: 'u', password: '', 'hadoop.security.authentication': 'simple' }, 'http://a:9870'],
  ['hdfs:///d/f', { 'fs.defaultFS': 'hdfs://a/' }, 'http://a:9870'],
  ['hdfs://a:4007/d/f', { 'dfs.namenode.http-address': '0.0.0.0:4008' }, 'http://a:4008'],
  ['hdfs://a:8020/d/f', { 'dfs.http.policy': 'HTTPS_ONLY' }, 'https://a:9871'],
  ['hdfs://a:8020/d/f', { 'dfs.namenode.https-address': 'w:50470' }, 'https://w:50470'],
  ['hdfs://Lake/d/f', PAIR, 'http://a:9870,http://b:9870'],
  ['webhdfs://lake/d/f', { ...PAIR, 'dfs.namenode.http-address.Lake.n2': 'b:1' }, 'http://a:9870,http://b:1'],
  ['hdfs://b:8020/d/f', { ...PAIR, 'dfs.namenode.http-address.Lake.n2': 'b:1' }, 'http://b:1'],
  ['swebhdfs://a:1,[::1]/d/f', {}, 'https://a:1,https://[::1]:9871'],
])('%s with %j is at %s', (uri, properties, nameNodes) => {
  const { store, key } = located(uri, properties);
  expect([store.hdfs?.nameNodes.join(), key]).toEqual([nameNodes, 'd/f']);
});

test.each<[string, Record<string, string>, string]>([
  ['hdfs://a:4007/f', {}, "'dfs.namenode.http-address' = 'a:PORT'"],
  [
    'hdfs://Lake/f',
    { ...PAIR, 'dfs.namenode.rpc-address.Lake.n2': 'b:7' },
    "'dfs.namenode.http-address.Lake.n2' = 'b:PORT'",
  ],
  ['hdfs:///f', {}, 'fs.defaultFS'],
  ['hdfs:///f', { 'fs.defaultFS': 'file:///' }, 'fs.defaultFS'],
  ['file:///etc/f', {}, 'A location must be'],
  ['hdfs://u@a/f', {}, 'hadoop.username'],
  ['hdfs://a/d/../f', {}, '. or ..'],
  ['webhdfs://a?b/f', {}, 'must be host:port'],
  ['webhdfs://a,b,c,d,e,f,g,h,i/f', {}, 'At most 8'],
  ['hdfs://a/f', { 'dfs.replication': '1' }, "does not support 'dfs.replication'"],
  ['hdfs://a/f', { 'hadoop.rpc.protection': 'privacy' }, 'only over TLS'],
  ['hdfs://a/f', { 'hadoop.kerberos.principal': 'p', 'hadoop.kerberos.keytab': '/k' }, 'keytab_content'],
  ['hdfs://a/f', { 'hadoop.security.authentication': 'kerberos' }, 'never used'],
  ['hdfs://a/f', { 'hadoop.kerberos.principal': 'p' }, 'never used'],
  ['hdfs://a/f', { kerberos_principal: 'p', kerberos_keytab_content: '/etc/keytab' }, 'in base64'],
  ['hdfs://a/f', { kerberos_principal: '-p', kerberos_keytab_content: KEYTAB }, 'name@REALM'],
  ['s3://bucket/f', { 'aws.s3.region': 'r', 'aws.s3.use_instance_profile': 'true' }, 'expected false'],
])('%s with %j is refused', (uri, properties, message) => {
  expect(() => located(uri, properties)).toThrow(message);
});

test('an assumed port comes with the property that would change it', () => {
  expect(located('hdfs://a:8020/f').store.hdfs?.advice).toContain("add 'dfs.namenode.http-address'");
  expect(located('webhdfs://a:9870/f').store.hdfs?.advice).toBe('');
});

test('a keytab and a token are masked', () => {
  const sql = `SELECT * FROM HDFS("hadoop.kerberos.keytab_content" = "abc", 'hadoop.delegation_token' = 'abc')`;
  expect(redactSql(sql)).not.toContain('abc');
});

test('a domain in the list covers its hosts, on that scheme and port only', () => {
  const list = endpointOrDomainList.parse('http://*.DN.example:9864, *.tls.example')?.split(',') ?? [];
  const allowed = ['http://a.dn.example:9864', 'http://a.b.dn.example:9864', 'https://a.tls.example'];
  const others = [
    'http://adn.example:9864',
    'https://a.dn.example:9864',
    'http://a.dn.example',
    'https://a.tls.example:1',
  ];
  expect([...allowed, ...others].filter((origin) => isListed(origin, list))).toEqual(allowed);
  for (const entry of ['*', 'http://*', 'http://a*.example', 'http://*.*'])
    expect(endpointOrDomainList.parse(entry)).toBeUndefined();
});

test.each([
  'webhdfs://a:1',
  'webhdfs://a:1/',
  'webhdfs://a:1,/d',
  'webhdfs://u@a/d',
  'webhdfs://a/d/../e',
  'webhdfs://a//d',
  'webhdfs://a/d?user.name=u',
])('%s cannot be the storage', (url) => expect(() => clusterHdfs(url, {})).toThrow('must be webhdfs://host:port'));

test.each([
  ['swebhdfs://a:1,b:2/d/e/', 'swebhdfs://a:1/d/e'],
  ['webhdfs://a:1,b:2/d/e/?fs.defaultFS=hdfs://lake/', 'hdfs://lake/d/e'],
])('the storage %s is published as %s', (url, published) => {
  expect([clusterHdfs(url, {})?.folder, hadoopUrlOf(url)]).toEqual(['/d/e', published]);
});

test.each([
  ['d/*.csv', [], ['d/a/']],
  ['d/*/x/*', ['d/a/', 'd/a/x/'], ['d/a/y/', 'd/a/x/b/', 'd/_temporary/']],
  ['d/day={1..3}/*', ['d/day=2/'], ['d/day=4/', 'd/day=22/']],
  ['d/**/*.csv', ['d/a/', 'd/a/b/', 'd/_p=1/'], ['d/.hidden/']],
  ['d/**', ['d/a/b/'], []],
  ['d/*/_x/*', ['d/a/_x/'], []],
  ['d/{a/b,c}/*', ['d/a/', 'd/a/b/'], []],
])('a listing for %s enters only the folders that may hold a match', (pattern, entered, others) => {
  const glob = new Glob(pattern);
  expect([...entered, ...others].filter((folder) => glob.reaches(folder))).toEqual(entered);
});
