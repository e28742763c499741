/** What Hadoop's exceptions and the network's errors mean for a request. */
import { messageOf } from '../../common/errors.ts';
import { RequestFailed } from '../retries.ts';

export const NOT_FOUND = 'FileNotFoundException';
export const STANDBY = 'StandbyException';
export const BAD_TOKEN = 'InvalidToken';
export const NO_ANSWER = 'NoAnswer';

/** A store's error text is shown to users, so it is kept short. */
const MAX_CAUSE_CHARS = 400;
/** Plain IOException is what a lost DataNode or an unreachable block gives. */
const TRANSIENT_EXCEPTIONS =
  /^(IO|Retriable|SafeMode|BlockMissing|CannotObtainBlockLength|Connect|ConnectTimeout|SocketTimeout|EOF)Exception$/;
const HOPELESS_NETWORK_CODE = /^(ENOTFOUND|ERR_INVALID|ERR_TLS|ERR_SSL|EPROTO|HPE_|UNABLE_TO)|CERT/;

export const hopeless = (cause: string): RequestFailed => new RequestFailed({ cause, transient: false });

export const isFailure = (error: unknown, ...names: string[]): error is RequestFailed =>
  error instanceof RequestFailed && names.includes(error.failure.name ?? '');

export function networkFailure(origin: string, error: unknown): RequestFailed {
  if (error instanceof RequestFailed) return error;
  const { code = '' } = error as NodeJS.ErrnoException;
  const message = messageOf(error).split('\n')[0] ?? '';
  const cause = `${origin} did not answer: ${message.includes(code) ? message : `${message} (${code})`.trim()}`;
  return new RequestFailed({ cause, transient: !HOPELESS_NETWORK_CODE.test(code), name: NO_ANSWER });
}

function remoteException(body: string): { exception: string; message: string } | undefined {
  try {
    const { exception, message } = JSON.parse(body).RemoteException;
    return { exception: String(exception), message: String(message ?? '').split('\n')[0] ?? '' };
  } catch {
    return undefined;
  }
}

/** For a reply whose status is not the one that was hoped for. */
export function refusal(origin: string, httpStatus: number, body: string): RequestFailed {
  const failed = (cause: string, transient: boolean, name?: string): RequestFailed =>
    new RequestFailed({ cause: cause.slice(0, MAX_CAUSE_CHARS), transient, httpStatus, name });
  const remote = remoteException(body);
  if (!remote) {
    if (body.includes('Hadoop IPC port')) return failed(`${origin} is an RPC port, and not a web server's`, false);
    // A NameNode opens its port before it is ready.
    return failed(`${origin} answered HTTP ${httpStatus}`, httpStatus >= 500 || [408, 429].includes(httpStatus));
  }
  const { exception, message } = remote;
  if (exception === NOT_FOUND) return failed(`no such file (${message})`, false, NOT_FOUND);
  // Checking a token wraps both of these in a SecurityException, and only its text tells them apart.
  const wrapped = /^(SecurityException|InvalidToken)$/.test(exception) ? `${exception} ${message}` : exception;
  if (/Standby|ObserverRetryOnActive/.test(wrapped)) return failed(`${origin} is a standby`, true, STANDBY);
  if (wrapped.includes(BAD_TOKEN)) return failed('the delegation token has expired or is unknown', false, BAD_TOKEN);
  const transient = TRANSIENT_EXCEPTIONS.test(exception) && !/out of the range|must both be directories/.test(message);
  return failed(`${exception}: ${message}`, transient, exception);
}
