/** WebHDFS's requests, made on a transfer thread. */
import { messageOf } from '../../common/errors.ts';
import { readSource } from '../local-file.ts';
import { type ByteRange, splitRange } from '../object-store.ts';
import { RequestFailed } from '../retries.ts';
import type { Attempt } from '../transfer-protocol.ts';
import { askForDataNode, atDataNode, destinationOf, findRange } from './data-nodes.ts';
import { type Answer, begin, exchange, jsonOf, textOf } from './exchange.ts';
import { BAD_TOKEN, hopeless, isFailure, NOT_FOUND, networkFailure } from './failures.ts';
import { LOGIN_MS, tokenOf } from './login.ts';
import { ask, type Call, type Query } from './name-nodes.ts';
import type { ArgsOf, Entry, HdfsRequest, Operation, ResultOf } from './protocol.ts';

/** Bodies are sent in slices, so that a slow upload can be told from a stalled one. */
const SLICE_BYTES = 1024 * 1024;
/** Every replica writes the last block to its disk before the upload is answered. */
const CLOSE_SILENCE_MS = 60_000;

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

async function read(call: Call, { range, afresh }: ArgsOf<'read'>): Promise<Uint8Array> {
  const { attempt } = call;
  const found = await findRange(call, range, afresh);
  if (!(found instanceof URL)) return bytesOf(found, range, attempt);
  return atDataNode(call, found, async () => bytesOf(await exchange('GET', found, attempt.signal), range, attempt));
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
  { hdfs: access, path, operation, args, silenceMs }: HdfsRequest<Op>,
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
  attempt.allowSilence(LOGIN_MS);
  const { token, forget } = await tokenOf(access, identity, attempt.signal);
  attempt.allowSilence(silenceMs);
  return run({ delegation: token }).catch((error: unknown) => {
    if (!isFailure(error, BAD_TOKEN)) throw error;
    forget();
    throw new RequestFailed({ ...error.failure, transient: true });
  });
}
