import { randomBytes } from 'node:crypto';
import { BulkheadError } from '../../../common/errors.ts';
import { MAX_LOGIN_PACKET_BYTES } from '../../../common/limits.ts';
import { PayloadReader, PayloadWriter } from '../../../common/mysql/payload.ts';
import { Capability, Collation, MariadbCapability, Status } from '../../../common/mysql/protocol.ts';
import { SERVER_VERSION } from '../../sql/version-comments.ts';
import { readTicket } from '../../state/access/kerberos/tickets.ts';
import type { Credential } from '../../state/access/logins.ts';
import { isPasswordMethod, type PasswordMethod, type PasswordProof } from '../../state/access/password.ts';
import type { PacketChannel } from './channel.ts';
import type { TlsContext } from './tls-session.ts';

export interface TlsPolicy {
  context: TlsContext;
  required: boolean;
}

export interface LoginRequest {
  capabilities: number;
  /** What the driver calls itself, or empty. */
  clientName: string;
  user: string;
  /** `db`, `db@group`, `@group` or empty. */
  database: string;
  credential: Credential;
  /** How the client proves a password, should it change its user. */
  passwordMethod: PasswordMethod;
}

/** Says what a user logs in with, for one client. */
export interface Doorkeeper {
  kerberosPrincipal: string | undefined;
  wantedOf(user: string, hasPassword: boolean): Promise<'proof' | 'password' | 'ticket'>;
}

const OFFERED_METHOD: PasswordMethod = 'mysql_native_password';
const KERBEROS_METHOD = 'auth_gssapi_client';
const ALL_CAPABILITIES = Object.values<number>(Capability).reduce((all, flag) => all | flag);

function newChallenge(): Buffer {
  // Some clients treat it as text that ends at a NUL.
  return Buffer.from(randomBytes(15).toString('base64'));
}

function greeting(connectionId: number, challenge: Buffer, capabilities: number): Buffer {
  return new PayloadWriter()
    .uint(1, 10)
    .terminated(SERVER_VERSION)
    .uint(4, connectionId)
    .terminated(challenge.subarray(0, 8))
    .uint(2, capabilities & 0xffff)
    .uint(1, Collation.UTF8MB4_GENERAL_CI)
    .uint(2, Status.AUTOCOMMIT)
    .uint(2, capabilities >>> 16)
    .uint(1, challenge.length + 1)
    .bytes(Buffer.alloc(6))
    .uint(4, MariadbCapability.STMT_BULK_OPERATIONS)
    .terminated(challenge.subarray(8))
    .terminated(OFFERED_METHOD)
    .finish();
}

/** Sends what is queued and reads the client's answer. The login's own deadline bounds the wait. */
async function exchange(channel: PacketChannel, payload: Buffer): Promise<PayloadReader> {
  channel.write(payload);
  channel.send();
  return new PayloadReader(await channel.read(MAX_LOGIN_PACKET_BYTES));
}

async function switchTo(channel: PacketChannel, method: string, ...texts: (string | Buffer)[]): Promise<Buffer> {
  const request = new PayloadWriter().uint(1, 0xfe).terminated(method);
  for (const text of texts) request.terminated(text);
  return (await exchange(channel, request.finish())).rest();
}

/** Asks for a ticket, or for a password that the LDAP directory is to check. Undefined if a proof is all that may be asked for. */
async function readExternal(
  channel: PacketChannel,
  door: Doorkeeper,
  capabilities: number,
  user: string,
  hasPassword: boolean,
): Promise<Credential | undefined> {
  const wanted = capabilities & Capability.PLUGIN_AUTH ? await door.wantedOf(user, hasPassword) : 'proof';
  if (wanted === 'ticket') {
    const principal = door.kerberosPrincipal as string;
    return readTicket(await switchTo(channel, KERBEROS_METHOD, principal, 'Kerberos'), principal);
  }
  if (wanted === 'proof' || !channel.isEncrypted) return undefined;
  return (await switchTo(channel, 'mysql_clear_password')).toString().replace(/\0$/, '');
}

/** Asks the client to prove its password again. */
async function switchMethod(channel: PacketChannel, method: PasswordMethod): Promise<PasswordProof> {
  const challenge = newChallenge();
  const response = await switchTo(channel, method, challenge);
  // How MySQL's own client says, under caching_sha2_password, that it has no password.
  return { method, challenge, response: response.length === 1 && response[0] === 0 ? Buffer.alloc(0) : response };
}

/** A client keeps its own method where it can: MySQL 9 no longer has the one that all others do. */
function methodFor(preferred: string): PasswordMethod {
  if (isPasswordMethod(preferred)) return preferred;
  return preferred === 'sha256_password' ? 'caching_sha2_password' : OFFERED_METHOD;
}

function readClientName(reader: PayloadReader): string {
  const attributes = new PayloadReader(reader.lengthEncodedBytes());
  while (attributes.remaining > 0) {
    const [key, value] = [attributes.lengthEncodedBytes(), attributes.lengthEncodedBytes()];
    if (key.toString() === '_client_name') return value.toString();
  }
  return '';
}

export async function readLogin(
  channel: PacketChannel,
  connectionId: number,
  door: Doorkeeper,
  tls?: TlsPolicy,
): Promise<LoginRequest> {
  const challenge = newChallenge();
  const offered = tls ? ALL_CAPABILITIES : ALL_CAPABILITIES & ~Capability.SSL;
  let reader = await exchange(channel, greeting(connectionId, challenge, offered));
  let capabilities = reader.uint(4) & offered;
  if (tls && capabilities & Capability.SSL) {
    channel.startTls(tls.context);
    reader = new PayloadReader(await channel.read(MAX_LOGIN_PACKET_BYTES));
    capabilities = reader.uint(4) & offered;
  } else if (tls?.required) {
    throw new BulkheadError('TLS_REQUIRED', 'This server accepts only TLS connections; turn TLS on in your client');
  }
  if (!(capabilities & Capability.PROTOCOL_41)) {
    throw new BulkheadError('NOT_SUPPORTED', 'The client must speak version 4.1 of the MySQL protocol');
  }
  // The largest packet that the client takes, its character set, and padding.
  reader.bytes(28);
  const user = reader.terminatedBytes().toString();
  const lengthEncoded = capabilities & Capability.PLUGIN_AUTH_LENENC_DATA;
  const response = lengthEncoded ? reader.lengthEncodedBytes() : reader.bytes(reader.uint(1));
  const database = capabilities & Capability.CONNECT_WITH_DB ? reader.terminatedBytes().toString() : '';
  const method = capabilities & Capability.PLUGIN_AUTH ? reader.terminatedBytes().toString() : OFFERED_METHOD;
  const clientName = capabilities & Capability.CONNECT_ATTRS && reader.remaining > 0 ? readClientName(reader) : '';
  // A client that prefers a method other than the one offered may send no response and wait to be asked.
  const answered = isPasswordMethod(method) && (method === OFFERED_METHOD || response.length > 1);
  const passwordMethod = methodFor(method);
  const hasPassword = answered ? response.length > 0 : method !== KERBEROS_METHOD;
  const credential =
    (await readExternal(channel, door, capabilities, user, hasPassword)) ??
    (answered ? { method, challenge, response } : await switchMethod(channel, passwordMethod));
  return { capabilities, clientName, user, database, credential, passwordMethod };
}

/** Reads COM_CHANGE_USER. Its own response is to an old challenge, so it is asked for another. */
export async function readChangeUser(
  channel: PacketChannel,
  reader: PayloadReader,
  door: Doorkeeper,
  { capabilities, passwordMethod }: LoginRequest,
): Promise<Pick<LoginRequest, 'user' | 'database' | 'credential'>> {
  const user = reader.terminatedBytes().toString();
  const hasPassword = reader.bytes(reader.uint(1)).length > 0;
  const database = reader.terminatedBytes().toString();
  const external = await readExternal(channel, door, capabilities, user, hasPassword);
  return { user, database, credential: external ?? (await switchMethod(channel, passwordMethod)) };
}

/** Writes what must come before the OK. */
export function confirmLogin(channel: PacketChannel, credential: Credential): void {
  if (typeof credential === 'string') return;
  if ('reply' in credential && credential.reply.length > 0) channel.write(credential.reply);
  const isCached = 'response' in credential && credential.method === 'caching_sha2_password';
  // "Fast authentication succeeded", unless there is no password.
  if (isCached && credential.response.length > 0) channel.write(Buffer.of(1, 3));
}
