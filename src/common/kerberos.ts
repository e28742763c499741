/**
 * Kerberos, through the `kerberos` package, which is installed only where it is used. The system's library takes its
 * keytab from the environment, so a process has one, with as many principals in it as it needs.
 */
import { accessSync, constants, mkdirSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { BulkheadError, messageOf } from './errors.ts';

/** Tokens are in base64. */
interface Library {
  GSS_MECH_OID_SPNEGO: number;
  initializeClient(
    service: string,
    options: { principal: string; mechOID: number },
  ): Promise<{ step(token: string): Promise<string> }>;
  initializeServer(service: string): Promise<{
    step(token: string): Promise<string | null>;
    username: string;
    targetName: string;
  }>;
  principalDetails(service: string, host: string): Promise<string>;
}

export interface AcceptedTicket {
  /** Both principals are whole, with their realms. */
  client: string;
  service: string;
  /** Proves this server to a client that asked for that. Otherwise empty. */
  reply: Buffer;
}

let library: Library | undefined;
let lastAsked: Promise<unknown> = Promise.resolve();

function load(): Library {
  try {
    return createRequire(import.meta.url)('kerberos');
  } catch (error) {
    const remedy =
      "Install libkrb5-dev (or krb5-devel), then run 'npm install --build-from-source kerberos@7.1.0' where Bulkhead " +
      'is installed, with -g if Bulkhead was';
    throw new Error(`--kerberos-keytab needs the kerberos package (${messageOf(error).split('\n')[0]}). ${remedy}`);
  }
}

function loaded(): Library {
  if (library) return library;
  throw new BulkheadError('NOT_SUPPORTED', 'Kerberos is not set up: start the server with --kerberos-keytab');
}

/** Without the words that the library puts before most failures. */
function causeOf(error: unknown): string {
  return messageOf(error).replace(/^Unspecified GSS failure\.[^:]*: |: (Success|Unknown error)?$/g, '');
}

/** Call it at start, on the main thread. Tickets, and the record of those that were accepted, are kept in `dataDir`. */
export function useKeytab(keytab: string, dataDir: string): void {
  library = load();
  try {
    accessSync(keytab, constants.R_OK);
  } catch (error) {
    throw new Error(`--kerberos-keytab: expected a file that this user can read (${messageOf(error)})`);
  }
  const folder = join(dataDir, 'kerberos');
  const tickets = join(folder, 'tickets');
  // They may be from keys that the keytab no longer has.
  rmSync(tickets, { recursive: true, force: true });
  mkdirSync(tickets, { recursive: true, mode: 0o700 });
  Object.assign(process.env, {
    KRB5_KTNAME: `FILE:${keytab}`,
    KRB5_CLIENT_KTNAME: `FILE:${keytab}`,
    KRB5CCNAME: `DIR:${tickets}`,
    KRB5RCACHEDIR: folder,
  });
}

/** The whole principal, such as `HTTP/fe1@CORP`, if the keytab has keys for this service. */
export function principalInKeytab(service: string, host: string): Promise<string | undefined> {
  return loaded()
    .principalDetails(service, host)
    .catch(() => undefined);
}

/** Checks a Kerberos or SPNEGO token against any key of the keytab. It does not call the KDC. */
export async function acceptTicket(token: Buffer): Promise<AcceptedTicket> {
  const kerberos = loaded();
  try {
    const context = await kerberos.initializeServer('');
    const reply = await context.step(token.toString('base64'));
    return { client: context.username, service: context.targetName, reply: Buffer.from(reply ?? '', 'base64') };
  } catch (error) {
    throw new BulkheadError('ACCESS_DENIED', causeOf(error));
  }
}

/**
 * The `authorization` header for one request to `HTTP/host`, as a principal of the keytab. The
 * library fetches tickets, keeps them, and gets new ones before they expire.
 */
export function negotiateHeader(host: string, principal: string): Promise<string> {
  const ask = async (): Promise<string> => {
    const kerberos = loaded();
    try {
      const options = { principal, mechOID: kerberos.GSS_MECH_OID_SPNEGO };
      const context = await kerberos.initializeClient(`HTTP@${host}`, options);
      return `Negotiate ${await context.step('')}`;
    } catch (error) {
      throw new BulkheadError(
        'UNAVAILABLE',
        `Cannot get a Kerberos ticket for HTTP/${host} as ${principal}: ${causeOf(error)}`,
      );
    }
  };
  // One at a time: a KDC that hangs would otherwise hold all of the threads that Node reads files on.
  const asked = lastAsked.then(ask, ask);
  lastAsked = asked;
  return asked;
}
