import { type ChannelOptions, Metadata, type ServiceError, type StatusObject, status } from '@grpc/grpc-js';
import type { Failure } from '../../generated/backend.ts';
import { BulkheadError, ERROR_CODES, type ErrorCode, toBulkheadError } from '../errors.ts';
import { MAX_RPC_MESSAGE_BYTES } from '../limits.ts';

/** Raised whenever the messages in proto/ change meaning. An FE uses only BEs that report its own. */
export const PROTOCOL_VERSION = 4;

export const CHANNEL_OPTIONS: ChannelOptions = {
  'grpc.max_receive_message_length': MAX_RPC_MESSAGE_BYTES,
  'grpc.max_send_message_length': MAX_RPC_MESSAGE_BYTES,
  // Pings end the calls of a peer that hangs or vanishes without closing its socket.
  'grpc.keepalive_time_ms': 10_000,
  'grpc.keepalive_timeout_ms': 20_000,
  // The default of 64 KiB would make a large result wait for a round trip at every step. With several MiB, what a
  // slow client leaves waiting grows old enough that V8 must collect its whole heap to free it.
  'grpc-node.flow_control_window': 1 << 20,
  'grpc.enable_channelz': 0,
};

/** The process at `address` could not be reached, went away or is draining. Another may be able to do the work. */
export class PeerUnavailableError extends BulkheadError {
  readonly address: string;

  constructor(address: string, message: string) {
    super('UNAVAILABLE', message);
    this.address = address;
  }
}

export function formatAddress(host: string, port: number): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}

const CODE_KEY = 'bulkhead-code';
const PEER_KEY = 'bulkhead-peer-bin';

/** Status details travel in an HTTP/2 header, percent-encoded, and peers cap those at as little as 8 KiB. */
const MAX_DETAILS_LENGTH = 800;

const STATUS_CODES: Partial<Record<ErrorCode, status>> = {
  ACCESS_DENIED: status.UNAUTHENTICATED,
  BAD_DATA: status.DATA_LOSS,
  CANCELLED: status.CANCELLED,
  CRASHED: status.INTERNAL,
  INTERNAL: status.INTERNAL,
  LIMIT_EXCEEDED: status.RESOURCE_EXHAUSTED,
  MEMORY_LIMIT: status.RESOURCE_EXHAUSTED,
  NOT_SUPPORTED: status.UNIMPLEMENTED,
  OUT_OF_RANGE: status.OUT_OF_RANGE,
  PRIVILEGE_DENIED: status.PERMISSION_DENIED,
  STORAGE: status.FAILED_PRECONDITION,
  TIMEOUT: status.DEADLINE_EXCEEDED,
  UNAVAILABLE: status.UNAVAILABLE,
};

export function toStatus(failure: unknown): StatusObject {
  const error = toBulkheadError(failure);
  const metadata = new Metadata();
  metadata.set(CODE_KEY, error.code);
  if (error instanceof PeerUnavailableError) metadata.set(PEER_KEY, Buffer.from(error.address));
  // The round trip through UTF-8 mends a surrogate pair that the cut split, which could not be percent-encoded.
  const details = Buffer.from(error.message.slice(0, MAX_DETAILS_LENGTH)).toString();
  return { code: STATUS_CODES[error.code] ?? status.INVALID_ARGUMENT, details, metadata };
}

export function toFailure(error: BulkheadError): Failure {
  const peer = error instanceof PeerUnavailableError ? error.address : '';
  return { code: error.code, message: error.message.slice(0, MAX_DETAILS_LENGTH), peer };
}

export function fromFailure({ code, message, peer }: Failure, address: string): BulkheadError {
  if (code === 'UNAVAILABLE') return new PeerUnavailableError(peer || address, message);
  return new BulkheadError(Object.hasOwn(ERROR_CODES, code) ? (code as ErrorCode) : 'INTERNAL', message);
}

/** The error that a call to `address` ended with, as its server threw it. */
export function fromStatus(error: ServiceError, address: string): BulkheadError {
  const code = error.metadata?.get(CODE_KEY)[0]?.toString();
  const peer = error.metadata?.get(PEER_KEY)[0]?.toString() ?? '';
  if (code !== undefined) return fromFailure({ code, message: error.details, peer }, address);
  if (error.code === status.RESOURCE_EXHAUSTED) return new BulkheadError('LIMIT_EXCEEDED', error.details);
  if (error.code === status.INTERNAL && !error.details.includes('RST_STREAM')) {
    return new BulkheadError('INTERNAL', `${address} failed: ${error.details}`);
  }
  return new PeerUnavailableError(address, `No answer from ${address}: ${error.details}`);
}
