import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { endChild } from '../../src/cli/child.ts';
import { freePorts } from './free-ports.ts';
import { type Kdc, REALM } from './kdc.ts';
import { TRINO_HOME } from './trino.ts';
import { waitFor } from './wait.ts';

export const NAME_SERVICE = 'Lake';
const STARTUP_MS = 240_000;
/** Hadoop 3.1.3 is inside one of Trino's plugins, without these libraries. */
const JARS = [
  ...['jaxb-api', 'javax.activation', 'log4j-1.2', 'slf4j-simple'].map((name) => `/usr/share/java/${name}.jar`),
  join(TRINO_HOME, 'plugin/phoenix5/trino-phoenix5-patched-434.jar'),
];
const JAVA_OPTIONS = [
  ...['-Xmx512m', '-XX:+UseSerialGC', '-Djava.net.preferIPv4Stack=true', '--add-opens=java.base/java.lang=ALL-UNNAMED'],
  '--add-exports=java.security.jgss/sun.security.krb5=ALL-UNNAMED',
];
const run = promisify(execFile);

export type HdfsCluster = Awaited<ReturnType<typeof startHdfs>>;
type Properties = Record<string, string | number | boolean>;

interface HdfsOptions {
  /** With two, they share a folder of edits, and the first starts as the active one. */
  nameNodes?: 1 | 2;
  dataNodes?: number;
  /** Turns on Kerberos and TLS. */
  kdc?: Kdc;
  /** Compiles fully, which costs more at first and suits a benchmark. */
  optimize?: boolean;
  properties?: Properties;
}

function writeConfiguration(path: string, properties: Properties): void {
  const entries = Object.entries(properties).map(
    ([name, value]) => `<property><name>${name}</name><value>${value}</value></property>`,
  );
  writeFileSync(path, `<configuration>${entries.join('\n')}</configuration>`);
}

async function secure(folder: string, kdc: Kdc): Promise<Properties> {
  const openssl = (command: string) => run('openssl', command.split(' '), { cwd: folder });
  const subject = '-subj /CN=localhost -addext subjectAltName=DNS:localhost';
  await openssl(`req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem ${subject}`);
  await openssl('pkcs12 -export -inkey key.pem -in ca.pem -out keystore.p12 -passout pass:secret');
  writeConfiguration(join(folder, 'ssl-server.xml'), {
    'ssl.server.keystore.location': join(folder, 'keystore.p12'),
    'ssl.server.keystore.type': 'pkcs12',
    'ssl.server.keystore.password': 'secret',
    'ssl.server.keystore.keypassword': 'secret',
  });
  const keytab = kdc.keytab('hdfs/localhost', 'HTTP/localhost');
  return {
    'hadoop.security.authentication': 'kerberos',
    'hadoop.security.auth_to_local': 'RULE:[1:$1] RULE:[2:$1]',
    'dfs.block.access.token.enable': true,
    'dfs.http.policy': 'HTTPS_ONLY',
    'dfs.data.transfer.protection': 'authentication',
    'dfs.namenode.kerberos.principal': `hdfs/localhost@${REALM}`,
    'dfs.datanode.kerberos.principal': `hdfs/localhost@${REALM}`,
    'dfs.web.authentication.kerberos.principal': `HTTP/localhost@${REALM}`,
    'dfs.namenode.keytab.file': keytab,
    'dfs.datanode.keytab.file': keytab,
    'dfs.web.authentication.kerberos.keytab': keytab,
  };
}

/** Real NameNodes and DataNodes, on loopback. The superuser is `hdfs`, and anyone may write in the root. */
export async function startHdfs({ nameNodes = 1, dataNodes = 1, kdc, optimize, properties }: HdfsOptions = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'bulkhead-hdfs-'));
  for (const name of ['hdfs', 'datanode', 'static']) mkdirSync(join(folder, 'webapps', name), { recursive: true });
  mkdirSync(join(folder, 'edits'));
  const ports = await freePorts(2 * nameNodes + 3 * dataNodes);
  const names = Array.from({ length: nameNodes }, (_, index) => ({
    id: `nn${index + 1}`,
    rpc: `localhost:${ports.pop()}`,
    web: `localhost:${ports.pop()}`,
  }));
  const datas = Array.from({ length: dataNodes }, (_, index) => ({
    id: `dn${index + 1}`,
    data: `localhost:${ports.pop()}`,
    ipc: `localhost:${ports.pop()}`,
    web: `localhost:${ports.pop()}`,
  }));
  const scheme = kdc ? 'https' : 'http';
  const isPair = nameNodes > 1;
  /** What a client of this cluster would be given. */
  const addresses: Record<string, string> = {
    ...(isPair && {
      'dfs.nameservices': NAME_SERVICE,
      [`dfs.ha.namenodes.${NAME_SERVICE}`]: names.map(({ id }) => id).join(),
      [`dfs.client.failover.proxy.provider.${NAME_SERVICE}`]:
        'org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider',
    }),
    'fs.defaultFS': `hdfs://${isPair ? NAME_SERVICE : names[0]?.rpc}`,
  };
  for (const { id, rpc, web } of names) {
    const member = isPair ? `.${NAME_SERVICE}.${id}` : '';
    addresses[`dfs.namenode.rpc-address${member}`] = rpc;
    addresses[`dfs.namenode.${scheme}-address${member}`] = web;
  }
  writeConfiguration(join(folder, 'core-site.xml'), {
    ...addresses,
    ...(isPair && { 'dfs.namenode.shared.edits.dir': `file://${folder}/edits` }),
    ...(kdc && (await secure(folder, kdc))),
    'hadoop.tmp.dir': `${folder}/\${node}`,
    // Hadoop would otherwise ask the system for the groups of each user.
    'hadoop.user.group.static.mapping.overrides': 'hdfs=supergroup;',
    'dfs.ha.namenode.id': `\${node}`,
    'dfs.replication': dataNodes,
    'dfs.heartbeat.interval': 1,
    'dfs.namenode.safemode.extension': 0,
    'dfs.client.failover.sleep.max.millis': 500,
    'dfs.datanode.hostname': 'localhost',
    'dfs.datanode.address': `\${data}`,
    'dfs.datanode.ipc.address': `\${ipc}`,
    'dfs.datanode.http.address': `\${web}`,
    'dfs.datanode.https.address': `\${web}`,
    ...properties,
  });
  cpSync(join(folder, 'core-site.xml'), join(folder, 'hdfs-site.xml'));

  const options = { env: { ...process.env, ...(kdc?.kinit('hdfs/localhost') ?? { HADOOP_USER_NAME: 'hdfs' }) } };
  const java = (variables: Properties, main: string, ...args: string[]) => [
    ...JAVA_OPTIONS,
    ...(optimize ? [] : ['-XX:TieredStopAtLevel=1']),
    ...(kdc ? [`-Djava.security.krb5.conf=${kdc.config}`] : []),
    ...Object.entries({ ...datas[0], ...variables }).map(([name, value]) => `-D${name}=${value}`),
    ...['-cp', [folder, ...JARS].join(':'), `org.apache.hadoop.hdfs.${main}`, ...args],
  ];
  const servers = new Map<string, ChildProcess>();
  function launch(node: string, main: string, variables: Properties = {}) {
    const log = openSync(join(folder, `${node}.log`), 'a');
    servers.set(node, spawn('java', java({ node, ...variables }, main), { ...options, stdio: ['ignore', log, log] }));
  }
  async function stop() {
    await Promise.all([...servers.values()].map((server) => endChild(server, 'SIGKILL')));
    rmSync(folder, { recursive: true });
  }
  const logOf = (node: string) => readFileSync(join(folder, `${node}.log`), 'utf8');
  const logs = (node: string, text: string, times = 1) =>
    waitFor(
      `${node} to log '${text}'`,
      () => {
        if (servers.get(node)?.exitCode !== null) throw new Error(`${node} has ended:\n${logOf(node).slice(-3000)}`);
        return logOf(node).split(text).length > times;
      },
      STARTUP_MS,
    );
  const transition = (state: 'Active' | 'Standby', id: string) =>
    run(
      'java',
      java(
        { node: id },
        'tools.DFSHAAdmin',
        `-transitionTo${state}`,
        ...(state === 'Active' ? ['--forceactive'] : []),
        id,
      ),
      options,
    );

  try {
    await run('java', java({ node: 'nn1' }, 'server.namenode.NameNode', '-format', '-force'), options);
    if (isPair) cpSync(join(folder, 'nn1'), join(folder, 'nn2'), { recursive: true });
    for (const { id } of names) launch(id, 'server.namenode.NameNode');
    for (const { id, ...variables } of datas) launch(id, 'server.datanode.DataNode', variables);
    for (const { id } of names) await logs(id, 'processReport', 2 * dataNodes);
    if (isPair) await transition('Active', 'nn1');
    const login = kdc ? ['--negotiate', '-u', ':', '--cacert', join(folder, 'ca.pem')] : [];
    /** One request to the first NameNode, as the superuser. */
    const curl = async (method: string, pathAndQuery: string) => {
      const url = `${scheme}://${names[0]?.web}/webhdfs/v1${pathAndQuery}${kdc ? '' : '&user.name=hdfs'}`;
      const args = ['-sS', '--fail-with-body', '--noproxy', '*', '-L', '-X', method, ...login, url];
      return (await run('curl', args, options)).stdout;
    };
    await curl('PUT', '/?op=SETPERMISSION&permission=777');
    return {
      /** Such as webhdfs://localhost:1,localhost:2. */
      url: `${kdc ? 's' : ''}webhdfs://${names.map(({ web }) => web).join()}`,
      nameNodes: names.map(({ web }) => `${scheme}://${web}`),
      dataNodes: datas.map(({ web }) => `${scheme}://${web}`),
      addresses,
      /** What signed the servers' certificate, under Kerberos. */
      caFile: join(folder, 'ca.pem'),
      curl,
      transition,
      kill: (node: string) => endChild(servers.get(node) as ChildProcess, 'SIGKILL'),
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** As they go between a statement's parentheses. */
export const propertyList = (properties: Properties): string =>
  Object.entries(properties)
    .map(([name, value]) => `"${name}" = "${value}"`)
    .join(', ');
