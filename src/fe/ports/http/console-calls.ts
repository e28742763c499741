/** The calls of src/common/console-api.ts. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { KEY_HEADER, type ReplyOf, VIEWS, type ViewName } from '../../../common/console-api.ts';
import { BulkheadError } from '../../../common/errors.ts';
import { MAX_CONSOLE_SQL_BYTES, MAX_LOGIN_PACKET_BYTES } from '../../../common/limits.ts';
import { FUNCTION_GROUPS } from '../../sql/functions/registry.ts';
import { Access } from '../../state/access/access.ts';
import { type Account, quoteAccount } from '../../state/access/directory.ts';
import { Client } from '../../statements/client.ts';
import type { Services } from '../../statements/services.ts';
import { type ConsoleLogin, ConsoleLogins, type Secrets } from './console-logins.ts';
import { runAtOnce, starterOf, type WithClient } from './console-sql.ts';
import { readView } from './console-views.ts';

const LOGIN = z.object({ user: z.string(), password: z.string() });
const VIEW_NAMES = z.object({ names: z.array(z.enum(Object.keys(VIEWS) as ViewName[])) });
const SCRIPT = z.object({ sql: z.string(), mode: z.enum(['form', 'listing']) });
const RUN_ID = z.string().max(64);
const RUN = z.object({
  id: RUN_ID,
  after: RUN_ID.optional(),
  script: z.object({ sql: z.string(), isProfile: z.boolean().optional(), isLong: z.boolean().optional() }).optional(),
  seen: z.int().min(0),
  cancel: z.boolean().optional(),
});

/** A host's ports share their cookies, and may be those of different FEs. */
const cookieName = ({ port }: FastifyRequest): string => `bulkhead_${port ?? ''}`;

function secretsOf(request: FastifyRequest): Secrets {
  return { cookie: request.cookies[cookieName(request)] ?? '', key: String(request.headers[KEY_HEADER]) };
}

/** With no path, the cookie goes only to these calls, wherever a proxy has put them. */
function cookieOptions({ headers }: FastifyRequest): { httpOnly: true; sameSite: 'strict'; secure: boolean } {
  return { httpOnly: true, sameSite: 'strict', secure: headers.origin?.startsWith('https:') === true };
}

export function routeCalls(scope: FastifyInstance, services: Services): void {
  const logins = new ConsoleLogins();
  const loginOf = async (request: FastifyRequest): Promise<[ConsoleLogin, Account]> => {
    await services.catalog.catchUp();
    return logins.find(secretsOf(request), services.directory.current, request.ip, Date.now());
  };
  const clientsOf =
    (account: Account, { ip }: FastifyRequest): WithClient =>
    (work) =>
      services.sessions.within(account, ip, (session) => work(new Client(services, session)));
  const small = { bodyLimit: MAX_LOGIN_PACKET_BYTES };
  // A stranger's long body is never read.
  const long = { bodyLimit: MAX_CONSOLE_SQL_BYTES, onRequest: loginOf };

  const admit = async (account: Account, request: FastifyRequest, reply: FastifyReply): Promise<ReplyOf<'login'>> => {
    await services.sessions.within(account, request.ip, (session) =>
      new Client(services, session).runAsStatement({ sql: 'CONSOLE LOGIN' }, async () => {}),
    );
    const { cookie, key } = logins.add(account, Date.now());
    reply.setCookie(cookieName(request), cookie, cookieOptions(request));
    return { key };
  };

  scope.post('/console/api/login', small, async (request, reply): Promise<ReplyOf<'login'>> => {
    const { user, password } = LOGIN.parse(request.body);
    return admit(await services.logins.authenticate(user, request.ip, password), request, reply);
  });

  const kerberos = services.logins.kerberosPrincipal !== undefined;
  scope.post('/console/api/loginMethods', small, async (): Promise<ReplyOf<'loginMethods'>> => ({ kerberos }));

  scope.post('/console/api/kerberosLogin', small, async (request, reply): Promise<ReplyOf<'kerberosLogin'>> => {
    const { authorization = '' } = request.headers;
    if (/^Negotiate /i.test(authorization)) {
      return admit(await services.logins.authenticateHttp(authorization, request.ip), request, reply);
    }
    if (kerberos) reply.header('www-authenticate', 'Negotiate');
    const remedy = "Run kinit, and see that this host is among the browser's trusted ones (AuthServerAllowlist)";
    throw new BulkheadError('ACCESS_DENIED', `The browser sent no Kerberos ticket. ${remedy}`);
  });

  scope.post('/console/api/logout', small, async (request, reply): Promise<ReplyOf<'logout'>> => {
    logins.remove(secretsOf(request));
    reply.clearCookie(cookieName(request), { ...cookieOptions(request), path: undefined });
    return {};
  });

  scope.post('/console/api/views', small, async (request): Promise<ReplyOf<'views'>> => {
    const [login, account] = await loginOf(request);
    const { names } = VIEW_NAMES.parse(request.body);
    const access = new Access(account);
    const identity = { account: quoteAccount(account), isAdmin: access.isAdmin, mayGrant: access.has('GRANT') };
    return services.sessions.within(account, request.ip, async (session) => {
      const views: ReplyOf<'views'>['views'] = {};
      for (const name of new Set(names)) {
        views[name] = await readView(new Client(services, session), login, name);
        // Tenants' queries go between the views.
        await nextTurn();
      }
      return { identity, views };
    });
  });

  scope.post('/console/api/sql', long, async (request, reply): Promise<ReplyOf<'sql'>> => {
    const gone = new AbortController();
    reply.raw.once('close', () => gone.abort(new BulkheadError('CANCELLED', 'The console closed the connection')));
    const [, account] = await loginOf(request);
    const script = SCRIPT.parse(request.body);
    return clientsOf(account, request)((client) => runAtOnce(client, script, gone.signal));
  });

  scope.post('/console/api/run', long, async (request): Promise<ReplyOf<'run'>> => {
    const [login, account] = await loginOf(request);
    const run = RUN.parse(request.body);
    return login.boxes.follow(run, run.script && starterOf(run.script, clientsOf(account, request)));
  });

  scope.post('/console/api/functions', small, async (request): Promise<ReplyOf<'functions'>> => {
    await loginOf(request);
    return Object.values(FUNCTION_GROUPS)
      .flat()
      .flatMap(({ names, parameterText, summary }) =>
        names.map((name) => ({ name, parameters: parameterText, summary })),
      );
  });
}
