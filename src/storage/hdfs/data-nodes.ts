/** Which DataNode a file's bytes go to or come from. */

import { lookup } from 'node:dns/promises';
import { LRUCache } from 'lru-cache';
import { unlessAborted } from '../../common/stop.ts';
import { isListed } from '../endpoints.ts';
import type { ByteRange } from '../object-store.ts';
import { Silence } from '../transfer-protocol.ts';
import { type Answer, type Method, textOf } from './exchange.ts';
import { hopeless, isFailure, NO_ANSWER } from './failures.ts';
import { ask, type Call, type Query } from './name-nodes.ts';
import type { HdfsAccess } from './protocol.ts';

/** HDFS's default. Any DataNode serves any range, so with smaller blocks it only fetches some from its peers. */
const BLOCK_BYTES = 128 * 1024 * 1024;
/** Long enough for a scan to finish a file. */
const REUSE_MS = 10_000;
/** A NameNode goes on naming a dead DataNode for ten minutes. */
const SHUN_MS = 60_000;

/** For each list of NameNodes, the addresses of DataNodes that did not answer, and until when to pass them over. */
const shunned = new LRUCache<string, Map<string, number>>({ max: 256 });
/** Where a NameNode sent the latest read of a block, without its range. */
const redirects = new LRUCache<string, Promise<string | undefined>>({ max: 1024, ttl: REUSE_MS });

export async function destinationOf(answer: Answer, { allowedEndpoints }: HdfsAccess): Promise<URL> {
  await textOf(answer);
  const { origin, protocol } = answer.url;
  const { location = '' } = answer.response.headers;
  if (!/^https?:/.test(location) || !URL.canParse(location)) throw hopeless(`${origin} named no DataNode`);
  const url = new URL(location);
  if (protocol === 'https:' && url.protocol !== protocol)
    throw hopeless(`${origin} redirects to ${url.origin}, without TLS`);
  if (!allowedEndpoints || isListed(url.origin, allowedEndpoints)) return url;
  const remedy = 'An administrator can add it, or *.domain:port for all DataNodes, to hdfs_allowed_endpoints';
  throw hopeless(`Access denied to ${url.origin}, where the NameNode redirects. ${remedy}`);
}

/** Has a NameNode choose a DataNode, other than those that have just failed if there is another. */
export async function askForDataNode(call: Call, method: Method, parameters: Query): Promise<Answer> {
  const id = call.access.nameNodes.join();
  const failed = [...(shunned.get(id) ?? [])].filter(([, untilMs]) => untilMs > performance.now());
  if (failed.length > 0) {
    try {
      return await ask(call, method, { ...parameters, excludedatanodes: failed.map(([address]) => address).join() });
    } catch (error) {
      if (!isFailure(error, 'IOException', 'NullPointerException')) throw error;
    }
  }
  shunned.delete(id);
  return ask(call, method, parameters);
}

export async function atDataNode<T>({ access, attempt }: Call, url: URL, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (attempt.signal.reason instanceof Silence || (!attempt.signal.aborted && isFailure(error, NO_ANSWER))) {
      // A NameNode knows its DataNodes by address, though it redirects by name.
      const found = await lookup(url.hostname, 4).catch(() => undefined);
      const id = access.nameNodes.join();
      if (found) shunned.set(id, (shunned.get(id) ?? new Map()).set(found.address, performance.now() + SHUN_MS));
    }
    throw error;
  }
}

/** Undefined unless the range is there to see: a gateway may have sealed it in the query. */
function withoutRange({ href, searchParams }: URL, { offset, length }: ByteRange): string | undefined {
  if (searchParams.get('offset') !== `${offset}` || searchParams.get('length') !== `${length}`) return undefined;
  return href.replace(/(?<=[?&])(?:offset|length)=\d+&?/g, '').replace(/(?<![?&])$/, '&');
}

/**
 * Where to read the range, or the answer of a gateway such as HttpFS, which sends the bytes itself. A scan reads a
 * file in many ranges, and asks a NameNode for the first only. The DataNode checks the user's rights each time.
 */
export async function findRange(call: Call, range: ByteRange, afresh: boolean): Promise<URL | Answer> {
  const { access, path, credentials, attempt } = call;
  const block = Math.floor(range.offset / BLOCK_BYTES);
  const id = JSON.stringify([access.nameNodes, access.allowedEndpoints, credentials, path, block]);
  const earlier = afresh ? undefined : redirects.get(id);
  const known = earlier && (await unlessAborted(earlier, attempt.signal));
  if (known) return new URL(`${known}offset=${range.offset}&length=${range.length}`);
  const finding = askForDataNode(call, 'GET', { op: 'OPEN', ...range }).then<URL | Answer>((answer) =>
    answer.response.statusCode === 200 ? answer : destinationOf(answer, access),
  );
  // If the earlier one was of no use, as a gateway's is not, later reads need not wait for this one.
  if (!earlier) {
    const reusable = finding.then((found) => (found instanceof URL ? withoutRange(found, range) : undefined));
    redirects.set(
      id,
      reusable.catch(() => undefined),
    );
  }
  return finding;
}
