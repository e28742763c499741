import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import { tokenChecker } from '../../common/rpc/token.ts';
import type { BlockCache } from './block-cache.ts';

const capacity = z.string().regex(/^\d+$/).transform(Number).pipe(z.int().positive());
const REQUEST = z.discriminatedUnion('op', [
  // It always waits for the files to go, which also meets `sync=false`.
  z.strictObject({ op: z.literal('clear'), sync: z.enum(['true', 'false']).optional() }),
  z.strictObject({ op: z.literal('reset'), capacity, path: z.string().optional() }),
]);
const USAGE = 'Expected op=clear, or op=reset&capacity=BYTES with an optional path=FOLDER';

/** Doris's endpoint for emptying and resizing the cache, under the cluster token. */
export function serveCacheRoutes(http: FastifyInstance, cache: BlockCache, clusterToken: string): void {
  const isAuthorized = tokenChecker(clusterToken);
  http.route({
    method: ['GET', 'POST'],
    url: '/api/file_cache',
    exposeHeadRoute: false,
    async handler({ headers, query }, reply) {
      const refuse = (status: number, msg: string): unknown => reply.code(status).send({ status: 'FAILED', msg });
      if (!isAuthorized(headers.authorization))
        return refuse(401, 'Send the header "Authorization: Bearer <cluster token>"');
      const request = REQUEST.safeParse(query).data;
      if (request === undefined) return refuse(400, USAGE);
      if (request.op === 'clear') {
        await cache.clear();
        return { status: 'OK', msg: 'The cache is empty' };
      }
      const { folders } = cache.environment.disk;
      const chosen = folders.filter(({ path }) => path === (request.path ?? path));
      if (chosen.length === 0)
        return refuse(400, `The cache's folders are ${folders.map(({ path }) => path).join(', ')}`);
      await Promise.all(chosen.map((folder) => folder.resize(request.capacity)));
      return { status: 'OK', msg: `Resized until the backend restarts: ${chosen.map(({ path }) => path).join(', ')}` };
    },
  });
}
