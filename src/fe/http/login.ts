import { BulkheadError } from '../../common/errors.ts';
import type { Account } from '../auth/directory.ts';
import type { Services } from '../services.ts';
import type { Session } from '../session/session.ts';

export interface Credentials {
  user: string;
  password: string;
  clientHost: string;
}

/** Runs `work` in a session of its own, under the same passwords, throttling and limits as a MySQL login. */
export async function withLogin<T>(
  services: Services,
  { user, password, clientHost }: Credentials,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  return withOwnSession(services, await services.logins.authenticate(user, clientHost, password), clientHost, work);
}

/** Runs `work` in a session that has no MySQL connection. It is listed, counted and killed like any other. */
export async function withOwnSession<T>(
  { sessions }: Services,
  account: Account,
  clientHost: string,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const disconnect = (): void => session.running?.cancel(new BulkheadError('CANCELLED', 'The connection was killed'));
  const session: Session = sessions.open(account, { id: sessions.newId(), clientHost, disconnect });
  try {
    return await work(session);
  } finally {
    sessions.close(session);
  }
}
