/** WebHDFS's requests, made on a transfer thread. */
import { lookup } from 'node:dns/promises';
import { LRUCache } from 'lru-cache';
import { messageOf } from '../../common/errors.ts';
import { isListed } from '../endpoints.ts';
import { readSource } from '../local-file.ts';
import { type ByteRange, splitRange } from '../object-store.ts';
import { RequestFailed } from '../retries.ts';
import { type Attempt, Silence } from '../transfer-protocol.ts';
import { type Answer, begin, exchange, jsonOf, type Method, textOf } from './exchange.ts';
import { BAD_TOKEN, hopeless, isFailure, NO_ANSWER, NOT_FOUND, networkFailure } from './failures.ts';
import { tokenOf } from './login.ts';
import { askActive, urlOf } from './name-nodes.ts';
import type { ArgsOf, Entry, HdfsAccess, HdfsRequest, Operation, ResultOf } from './protocol.ts';

type Query = Record<string, string | number | undefined>;

interface Call {
  access: HdfsAccess;
  path: string;
  attempt: Attempt;
  credentials: Query;
}

/** Bodies are sent in slices, so that a slow upload can be told from a stalled one. */
const SLICE_BYTES = 1024 * 1024;
/** Every replica writes the last block to its disk before the upload is answered. */
const CLOSE_SILENCE_MS = 60_000;
/** A NameNode goes on naming a dead DataNode for ten minutes. */
const SHUN_MS = 60_000;

/** For each list of NameNodes, the addresses of DataNodes that did not answer, and until when to pass them over. */
const shunned = new LRUCache<string, Map<string, number>>({ max: 256 });

function ask({ access, path, attempt, credentials }: Call, method: Method, parameters: Query): Promise<Answer> {
  return askActive(access, attempt.signal, (origin) =>
    exchange(method, urlOf(origin, path, { ...parameters, ...credentials }), attempt.signal),
  );
}

async function destinationOf(answer: Answer, { allowedEndpoints }: HdfsAccess): Promise<URL> {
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
async function askForDataNode(call: Call, method: Method, parameters: Query): Promise<Answer> {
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

async function atDataNode<T>({ access, attempt }: Call, url: URL, work: () => Promise<T>): Promise<T> {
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

async function bytesOf(
  { url, response }: Answer,
  { offset, length }: ByteRange,
  attempt: Attempt,
): Promise<Uint8Array> {
  try {
    if (response.statusCode !== 200) throw hopeless(`${url.origin} answered HTTP ${response.statusCode}`);
    const announced = Number(response.headers['content-length'] ?? length);
    if (announced < length) throw hopeless(`it ends before byte ${offset + length}`);
    const data = Buffer.allocUnsafeSlow(length);
    let filled = 0;
    for await (const piece of response as AsyncIterable<Buffer>) {
      if (filled + piece.length > length) throw hopeless(`${url.origin} sent more than the ${length} bytes asked for`);
      filled += piece.copy(data, filled);
      attempt.progress(piece.length);
    }
    if (filled < length) throw new Error(`the reply held ${filled} of ${length} bytes`);
    return data;
  } catch (error) {
    response.destroy();
    throw networkFailure(url.origin, error);
  }
}

async function read(call: Call, { range }: ArgsOf<'read'>): Promise<Uint8Array> {
  const { access, attempt } = call;
  const answer = await askForDataNode(call, 'GET', { op: 'OPEN', ...range });
  // A gateway such as HttpFS sends the bytes itself.
  if (answer.response.statusCode === 200) return bytesOf(answer, range, attempt);
  const url = await destinationOf(answer, access);
  return atDataNode(call, url, async () => bytesOf(await exchange('GET', url, attempt.signal), range, attempt));
}

async function upload(url: URL, { source, pieces }: ArgsOf<'create'>, attempt: Attempt): Promise<undefined> {
  const length = pieces.reduce((sum, piece) => sum + piece.length, 0);
  const headers = { 'content-type': 'application/octet-stream', 'content-length': length };
  const { request, answer } = begin('PUT', url, headers, attempt.signal);
  // A refusal may come at any time, and a write to a closed socket may never call back.
  const refused = answer.then(() => new Promise<never>(() => {}));
  refused.catch(() => {});
  const send = async (piece: ByteRange): Promise<void> => {
    const data = await readSource(source, piece).catch((error: unknown) => {
      throw hopeless(`the local file is unreadable: ${messageOf(error)}`);
    });
    for (const slice of splitRange({ offset: 0, length: data.length }, SLICE_BYTES)) {
      const bytes = data.subarray(slice.offset, slice.offset + slice.length);
      await Promise.race([refused, new Promise((resolve) => request.write(bytes, resolve))]);
      attempt.progress(0);
    }
  };
  try {
    for (const piece of pieces) await attempt.step(() => send(piece));
    request.end();
    attempt.allowSilence(CLOSE_SILENCE_MS);
    const { statusCode } = (await answer).response;
    await textOf(await answer);
    if (statusCode !== 201) throw hopeless(`${url.origin} answered HTTP ${statusCode}`);
  } catch (error) {
    request.destroy();
    throw error;
  }
}

async function create(call: Call, args: ArgsOf<'create'>): Promise<undefined> {
  // Without sync_block, a closed file may be in no DataNode's disk yet.
  const parameters = { op: 'CREATE', createflag: 'create,sync_block', permission: args.permission };
  const url = await destinationOf(await askForDataNode(call, 'PUT', parameters), call.access);
  return atDataNode(call, url, () => upload(url, args, call.attempt));
}

function entryOf({ pathSuffix, type, length, fileId, modificationTime }: Record<string, unknown>): Entry {
  if (typeof pathSuffix !== 'string' || /\/|^\.\.?$/.test(pathSuffix) || !Number.isSafeInteger(length)) {
    throw new Error('not a FileStatus');
  }
  const version = `${fileId}-${modificationTime}`;
  return { name: pathSuffix, isFolder: type === 'DIRECTORY', sizeBytes: length as number, version };
}

function unlessNotFound(asking: Promise<Answer>): Promise<Answer | undefined> {
  return asking.catch((error: unknown) => (isFailure(error, NOT_FOUND) ? undefined : Promise.reject(error)));
}

const OPERATIONS: { [Op in Operation]: (call: Call, args: ArgsOf<Op>) => Promise<ResultOf<Op>> } = {
  read,
  create,
  async stat(call) {
    const answer = await unlessNotFound(ask(call, 'GET', { op: 'GETFILESTATUS' }));
    return answer && jsonOf(answer, ({ FileStatus }) => entryOf(FileStatus));
  },
  async list(call, { prefix, after }) {
    const answer = await unlessNotFound(ask(call, 'GET', { op: 'LISTSTATUS_BATCH', startafter: after }));
    if (!answer) return { entries: [] };
    return jsonOf(answer, ({ DirectoryListing: { partialListing, remainingEntries } }) => {
      const page: Entry[] = partialListing.FileStatuses.FileStatus.map(entryOf);
      const last = remainingEntries > 0 ? page.at(-1)?.name : undefined;
      if (remainingEntries > 0 && (!last || last === after)) return undefined;
      // A file lists as itself, with no name.
      return { entries: page.filter(({ name }) => name !== '' && name.startsWith(prefix)), last };
    });
  },
  async rename(call, { to, overwrite }) {
    // With options it is atomic, and says why it fails.
    const answer = await ask(call, 'PUT', {
      op: 'RENAME',
      destination: to,
      renameoptions: overwrite ? 'OVERWRITE' : 'NONE',
    });
    const text = await textOf(answer);
    if (answer.response.statusCode !== 200 || text.includes('false')) throw hopeless('HDFS refused to rename it');
  },
  async delete(call) {
    const answer = await unlessNotFound(ask(call, 'DELETE', { op: 'DELETE' }));
    if (answer) await jsonOf(answer, ({ boolean }) => boolean);
  },
};

export async function performHdfs<Op extends Operation>(
  { hdfs: access, path, operation, args }: HdfsRequest<Op>,
  attempt: Attempt,
): Promise<ResultOf<Op>> {
  const { identity } = access;
  const run = (credentials: Query): Promise<ResultOf<Op>> =>
    OPERATIONS[operation]({ access, path, attempt, credentials }, args);
  if ('delegationToken' in identity) return run({ delegation: identity.delegationToken });
  if ('user' in identity) {
    return run({ 'user.name': identity.user }).catch((error: unknown) => {
      const wantsLogin = error instanceof RequestFailed && error.failure.httpStatus === 401;
      throw wantsLogin ? hopeless(`${error.message}. ${access.advice.kerberos}`) : error;
    });
  }
  const { token, forget } = await tokenOf(access, identity, attempt.signal);
  return run({ delegation: token }).catch((error: unknown) => {
    if (!isFailure(error, BAD_TOKEN)) throw error;
    forget();
    throw new RequestFailed({ ...error.failure, transient: true });
  });
}
