import type { FastifyInstance } from 'fastify';
import type { Logins } from '../../state/access/logins.ts';

/** Offers Kerberos wherever a route asks for a password, and completes the exchange of a client that has used it. */
export function offerNegotiate(http: FastifyInstance, logins: Logins): void {
  if (!logins.kerberosPrincipal) return;
  http.addHook('onSend', async ({ headers: { authorization } }, reply) => {
    const challenge = reply.getHeader('www-authenticate');
    const token = /^Negotiate /i.test(authorization ?? '') && logins.takeReply(authorization as string);
    if (token && !challenge) reply.header('www-authenticate', `Negotiate ${token.toString('base64')}`);
    else if (!authorization && `${challenge}`.startsWith('Basic ')) {
      reply.header('www-authenticate', ['Negotiate', challenge]);
    }
  });
}
