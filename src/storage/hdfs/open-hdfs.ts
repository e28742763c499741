/** Who the cluster and its users are to HDFS. */
import { userInfo } from 'node:os';
import { BulkheadError, invalid } from '../../common/errors.ts';
import type { Hdfs } from '../../generated/table.ts';
import { nameNodeOrigin } from '../endpoints.ts';
import { DEFAULT_RETRIES, type RetryPolicy } from '../retries.ts';
import type { TransferPool } from '../transfer-pool.ts';
import { type HdfsLocation, HdfsStore } from './hdfs-store.ts';
import type { Identity } from './protocol.ts';

/** The host's other users must not read the tenants' tables, but another engine in the folder's group may. */
const CLUSTER_FILE_PERMISSION = '640';
/** Rides out a minute with no active NameNode, which is what electing and fencing may take. */
const FAILOVER_RETRIES: RetryPolicy = { ...DEFAULT_RETRIES, maxAttempts: 60, giveUpAfterMs: 60_000 };

function systemUser(): string {
  try {
    return userInfo().username;
  } catch {
    throw invalid("This process's user has no name, as is common in a container, so HDFS needs HADOOP_USER_NAME");
  }
}

/** The variables are Hadoop's and Kerberos's own. --kerberos-keytab sets the last. */
function clusterIdentity({ HADOOP_USER_NAME, KRB5PRINCIPAL, KRB5_CLIENT_KTNAME }: NodeJS.ProcessEnv): Identity {
  if (!KRB5PRINCIPAL) return { user: HADOOP_USER_NAME || systemUser() };
  if (!KRB5_CLIENT_KTNAME) throw invalid('KRB5PRINCIPAL is set, so HDFS needs --kerberos-keytab');
  return { principal: KRB5PRINCIPAL, keytab: KRB5_CLIENT_KTNAME.replace(/^FILE:/, '') };
}

const STORAGE_URL = /^(s?)webhdfs:\/\/([^/?]*)([^?]*?)\/*(?:\?(.*))?$/;
/** What other engines call the file system. */
const DEFAULT_FS = /^fs\.defaultFS=((?:s?web)?hdfs:\/\/[\w.:[\]-]+)\/?$/i;

/** The cluster's folder as Hadoop's own clients can name it, which a list of NameNodes is not. */
export function hadoopUrlOf(storageUrl: string): string | undefined {
  const [, secure, hosts, folder, query = ''] = STORAGE_URL.exec(storageUrl) ?? [];
  return hosts && `${DEFAULT_FS.exec(query)?.[1] ?? `${secure}webhdfs://${hosts.split(',')[0]}`}${folder}`;
}

/** Undefined if the URL is of another kind of store. */
export function clusterHdfs(url: string, env: NodeJS.ProcessEnv): HdfsLocation | undefined {
  const [, secure, hosts, folder = '', query] = STORAGE_URL.exec(url) ?? [];
  if (hosts === undefined) return undefined;
  const nameNodes = hosts.split(',').map((address) => nameNodeOrigin(secure ? 'https' : 'http', address) ?? '');
  if (nameNodes.includes('') || !folder || /\/\.{0,2}(\/|$)/.test(folder) || (query && !DEFAULT_FS.test(query))) {
    throw invalid(
      `The storage location must be webhdfs://host:port[,host:port]/dir[?fs.defaultFS=hdfs://name], not ${url}`,
    );
  }
  const advice = { kerberos: 'For Kerberos, start each FE and BE with KRB5PRINCIPAL and --kerberos-keytab' };
  const access = { nameNodes, identity: clusterIdentity(env), advice };
  return { url: `${secure}webhdfs://${hosts}${folder}`, access, folder, permission: CLUSTER_FILE_PERMISSION };
}

/** `own` is the cluster's storage, if that is in HDFS. */
export function userHdfs(hdfs: Hdfs, own: HdfsLocation | undefined): HdfsLocation {
  const { url, nameNodes, user, principal, keytab, delegationToken, confinement } = hdfs;
  // A copy, since the whole of a slice's memory would go to the transfer thread.
  const identity = principal
    ? { principal, keytab: Uint8Array.from(keytab) }
    : delegationToken
      ? { delegationToken }
      : { user };
  const advice = {
    unreachable: hdfs.advice,
    kerberos: "For Kerberos, give 'hadoop.kerberos.principal' and 'hadoop.kerberos.keytab_content'",
  };
  const access = { nameNodes, identity, allowedEndpoints: confinement?.allowedEndpoints, advice };
  if (!confinement || !own) return { url, access, folder: '' };
  if ('user' in own.access.identity && own.access.identity.user === user) {
    throw new BulkheadError('PRIVILEGE_DENIED', `Access denied: '${user}' is the cluster's own user in HDFS`);
  }
  // Simple authentication believes any name, and a NameNode has many, so the path is closed on all of them.
  return { url, access, folder: '', closedFolder: own.folder };
}

export function openHdfs(transfers: TransferPool, location: HdfsLocation): HdfsStore {
  return new HdfsStore(transfers, location, location.access.nameNodes.length > 1 ? FAILOVER_RETRIES : DEFAULT_RETRIES);
}
