/** Hadoop's properties, as Doris and StarRocks take them, turned into the addresses that WebHDFS needs. */
import { BulkheadError, invalid } from '../../../common/errors.ts';
import { MAX_KEYTAB_BYTES, MAX_NAME_NODES } from '../../../common/limits.ts';
import type { Hdfs } from '../../../generated/table.ts';
import { nameNodeOrigin } from '../../../storage/endpoints.ts';
import { oneOf, type Variable } from '../../state/session/variable-kinds.ts';
import type { Options } from './options.ts';

type Scheme = 'http' | 'https';
type Identity = Pick<Hdfs, 'user' | 'principal' | 'keytab' | 'delegationToken'>;

export interface HdfsAccess {
  identity: Identity;
  defaultFs: string;
  /** The properties that say where NameNodes are, by their names in lower case. */
  addresses: Record<string, string>;
  /** Absent if no property says. */
  scheme?: Scheme;
  /** The name of a property that asks for traffic to be protected. */
  protectedBy?: string;
}

const ADDRESSES = /^dfs\.(nameservices$|ha\.namenodes\.|namenode\.(rpc|https?)-address($|\.))/;
/** They tune Hadoop's own RPC client, or name the principals that it expects, and so cannot change a result. */
const HINTS = [
  /^(dfs|ipc)\.client\./,
  /^dfs\.(domain\.socket\.path|ha\.automatic-failover\.enabled|webhdfs\.enabled)/,
  /^dfs\.(namenode|datanode|web\.authentication)\.kerberos\.principal/,
  /^(fs\.hdfs\.impl|yarn\.resourcemanager\.principal)/,
  /^hadoop\.(security\.auth_to_local|kerberos\.(debug|min\.seconds\.before\.relogin))/,
];
/** A NameNode on another port was not set up with Hadoop's defaults, and may share its host with a second one. */
const DEFAULT_RPC_PORTS = ['', '8020', '9000', '9820'];
const KEYTAB_MAGIC = 5;

const emptyOr = (...choices: [string, ...string[]]): Variable<string> => ({ ...oneOf(...choices), initial: '' });
const hostOf = (address: string): string => address.replace(/:\d+$/, '');
const portOf = (address: string): string => address.slice(hostOf(address).length + 1);
const listOf = (text = ''): string[] => text.match(/[^,\s]+/g) ?? [];

function readKeytab(options: Options): Buffer {
  if (options.text('hadoop.kerberos.keytab', 'kerberos_keytab', 'hdfs.authentication.kerberos.keytab') !== undefined) {
    const remedy = "Give its contents as 'hadoop.kerberos.keytab_content', from: base64 -w0 FILE";
    throw new BulkheadError('NOT_SUPPORTED', `A statement cannot name a keytab on the server. ${remedy}`);
  }
  const text = options.text('hadoop.kerberos.keytab_content', 'kerberos_keytab_content') ?? '';
  const keytab = Buffer.from(text, 'base64');
  if (keytab.length > MAX_KEYTAB_BYTES) {
    throw new BulkheadError('LIMIT_EXCEEDED', `A keytab has at most ${MAX_KEYTAB_BYTES} bytes`);
  }
  if (text && keytab[0] !== KEYTAB_MAGIC) throw invalid("'hadoop.kerberos.keytab_content' must be a keytab in base64");
  return keytab;
}

function readIdentity(options: Options): Identity {
  const type = options.value(
    'hadoop.security.authentication',
    emptyOr('simple', 'kerberos'),
    'hdfs.authentication.type',
  );
  const user = options.text('hadoop.username', 'username') ?? '';
  // StarRocks asks for one, though simple authentication has none.
  options.text('password');
  const principal =
    options.text('hadoop.kerberos.principal', 'kerberos_principal', 'hdfs.authentication.kerberos.principal') ?? '';
  const keytab = readKeytab(options);
  const delegationToken = options.text('hadoop.delegation_token') ?? '';
  const ways = "'hadoop.kerberos.principal' with 'hadoop.kerberos.keytab_content', or 'hadoop.delegation_token'";
  if (!principal && keytab.length === 0 && !delegationToken && type !== 'kerberos') {
    return { user, principal, keytab, delegationToken };
  }
  if (type === 'simple') throw invalid("Simple authentication takes only 'hadoop.username'");
  if (!principal !== (keytab.length === 0) || !principal === !delegationToken) {
    throw invalid(`Kerberos needs either ${ways}. The server's own tickets are never used`);
  }
  if (!/^([\w$][\w./$@-]*)?$/.test(principal)) throw invalid("'hadoop.kerberos.principal' must look like name@REALM");
  // As in Hadoop, the credentials say who the user is.
  return { user: '', principal, keytab, delegationToken };
}

export function readHdfsAccess(options: Options): HdfsAccess {
  for (const hint of HINTS) options.matching(hint);
  const policy = options.value('dfs.http.policy', emptyOr('HTTP_ONLY', 'HTTPS_ONLY', 'HTTP_AND_HTTPS'));
  const protections = options.matching(/^(dfs\.data\.transfer|hadoop\.rpc)\.protection$/);
  return {
    identity: readIdentity(options),
    defaultFs: options.text('fs.defaultfs') ?? '',
    addresses: Object.fromEntries(options.matching(ADDRESSES)),
    scheme: policy === '' ? undefined : policy === 'HTTP_ONLY' ? 'http' : 'https',
    protectedBy: protections.find(([, level]) => !/authentication/i.test(level))?.[0],
  };
}

/** For each NameNode of a name service, what follows `dfs.namenode.http-address` in its property's name. */
function membersOf(service: string, addresses: HdfsAccess['addresses']): string[] {
  const ids = listOf(addresses[`dfs.ha.namenodes.${service}`.toLowerCase()]);
  if (ids.length > 0) return ids.map((id) => `.${service}.${id}`);
  return listOf(addresses['dfs.nameservices']?.toLowerCase()).includes(service.toLowerCase()) ? [`.${service}`] : [];
}

interface NameNode {
  scheme: Scheme;
  address: string;
  /** The property that would have given the address, if it is only Hadoop's default. */
  missing?: string;
}

function webServerOf(member: string, rpcAddress: string, chosen: Scheme | undefined, access: HdfsAccess): NameNode {
  const given = (kind: string): string | undefined =>
    access.addresses[`dfs.namenode.${kind}-address${member}`.toLowerCase()]?.trim().replace(/^\w+:\/\/|\/$/g, '');
  const scheme = chosen ?? access.scheme ?? (given('https') && !given('http') ? 'https' : 'http');
  const rpc = given('rpc') ?? rpcAddress;
  const property = `'dfs.namenode.${scheme}-address${member}'`;
  // A server's own settings often name no host.
  const address = given(scheme)?.replace(/^0\.0\.0\.0(?=:)/, hostOf(rpc));
  if (address && hostOf(address)) return { scheme, address };
  if (rpc && DEFAULT_RPC_PORTS.includes(portOf(rpc))) return { scheme, address: hostOf(rpc), missing: property };
  const example = `${property} = '${hostOf(rpc) || 'HOST'}:PORT'`;
  throw invalid(`HDFS is reached through WebHDFS, so add the address of the NameNode's web server: ${example}`);
}

function nameNodesOf(protocol: string, authority: string, access: HdfsAccess): NameNode[] {
  const chosen = ({ webhdfs: 'http', swebhdfs: 'https' } as const)[protocol];
  const members = membersOf(authority, access.addresses);
  if (members.length > 0) return members.map((member) => webServerOf(member, '', chosen, access));
  if (chosen) return authority.split(',').map((address) => ({ scheme: chosen, address }));
  // A path may name one NameNode of a service by its own address.
  const named = Object.keys(access.addresses).find(
    (name) => name.startsWith('dfs.namenode.rpc-address.') && access.addresses[name] === authority,
  );
  return [webServerOf(named?.slice('dfs.namenode.rpc-address'.length) ?? '', authority, undefined, access)];
}

/** For `locate`, which checks who may reach it. */
export function hdfsLocation(uri: string, access: HdfsAccess): { hdfs: Omit<Hdfs, 'confinement'>; key: string } {
  const split = (text: string): string[] => /^((?:s?web)?hdfs):\/\/([^/]*)\/*(.*)$/is.exec(text)?.slice(1) ?? [];
  const [, written, path] = split(uri);
  const [protocol = '', authority] = split(written ? uri : access.defaultFs);
  if (!path || !authority)
    throw invalid("A location must be hdfs://host:port/path, or hdfs:///path with 'fs.defaultFS'");
  if (authority.includes('@')) throw invalid("Give the user as 'hadoop.username', and not in the location");
  const nodes = nameNodesOf(protocol.toLowerCase(), authority, access);
  if (nodes.length > MAX_NAME_NODES) throw new BulkheadError('LIMIT_EXCEEDED', `At most ${MAX_NAME_NODES} NameNodes`);
  if (access.protectedBy && nodes.some(({ scheme }) => scheme === 'http')) {
    throw invalid(`WebHDFS can honour '${access.protectedBy}' only over TLS; add 'dfs.http.policy' = 'HTTPS_ONLY'`);
  }
  const nameNodes = nodes.map(({ scheme, address }) => {
    const origin = nameNodeOrigin(scheme, address);
    if (!origin) throw invalid(`A NameNode's address must be host:port, not '${address}'`);
    return origin;
  });
  const missing = nodes.flatMap((node) => node.missing ?? []).join(' and ');
  const advice =
    missing && `Hadoop's default port was assumed. If the web server has another, add ${missing} as 'HOST:PORT'`;
  const url = `${protocol.toLowerCase()}://${authority}`;
  return { hdfs: { ...access.identity, url, nameNodes, advice }, key: path.replace(/\/{2,}/g, '/') };
}
