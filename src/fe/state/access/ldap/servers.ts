import type { Counter } from 'prom-client';
import { BulkheadError, messageOf } from '../../../../common/errors.ts';
import type { Logger } from '../../../../common/log.ts';
import { LdapConnection, type LdapSettings } from './connection.ts';

/** After a server has hung, logins are refused at once for this long, so that they do not pile up behind one another. */
const REST_MS = 2000;
const SLOW_MS = 1000;

/** Its message is for strangers, and its cause for the operator. */
export class DirectoryError extends BulkheadError {
  constructor(cause: unknown) {
    const hint = "Local accounts can still log in, and the FE's log has the cause";
    super('UNAVAILABLE', `The LDAP directory cannot be reached, so the login cannot be checked. ${hint}`, { cause });
  }
}

/** The servers of one directory. The last that answered is tried first. */
export class LdapServers {
  readonly #settings: LdapSettings;
  readonly #log: Logger;
  readonly #connections: Counter;
  #preferred = 0;
  #resting: { untilMs: number; error: DirectoryError } | undefined;

  constructor(settings: LdapSettings, log: Logger, connections: Counter) {
    this.#settings = settings;
    this.#log = log;
    this.#connections = connections;
  }

  /** `work` may run once for each server, and any failure of it is taken for that server's. */
  async ask<T>(work: (connection: LdapConnection) => Promise<T>): Promise<T> {
    const startMs = performance.now();
    if (this.#resting && startMs < this.#resting.untilMs) throw this.#resting.error;
    const { hosts } = this.#settings;
    const first = this.#preferred;
    const causes: string[] = [];
    for (let tried = 0; tried < hosts.length; tried++) {
      const index = (first + tried) % hosts.length;
      const connection = new LdapConnection(this.#settings, hosts[index] as string);
      try {
        await connection.open();
        const result = await work(connection);
        this.#preferred = index;
        this.#connections.inc({ outcome: 'ok' });
        return result;
      } catch (error) {
        this.#connections.inc({ outcome: 'failed' });
        causes.push(`${hosts[index]}: ${describeFailure(error)}`);
      } finally {
        connection.close();
      }
    }
    const error = new DirectoryError(causes.join('; '));
    this.#log.warn({ cause: error.cause }, 'the LDAP directory failed');
    if (performance.now() - startMs > SLOW_MS) this.#resting = { untilMs: performance.now() + REST_MS, error };
    throw error;
  }
}

/** The message of a result code is often empty, and so is that of a refusal by each of a host's addresses. */
function describeFailure(error: unknown): string {
  if (error instanceof AggregateError) return error.errors.map(messageOf).join(', ');
  return error instanceof Error && error.name !== 'Error' ? `${error.name} ${error.message}` : messageOf(error);
}
