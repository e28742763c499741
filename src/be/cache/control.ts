import { z } from 'zod';
import { tokenChecker } from '../../common/rpc/token.ts';
import type { CacheAnswer, CacheCall } from '../http/http-port.ts';
import type { BlockCache } from './block-cache.ts';

const capacity = z.string().regex(/^\d+$/).transform(Number).pipe(z.int().positive());
const REQUEST = z.discriminatedUnion('op', [
  // It always waits for the files to go, which also meets `sync=false`.
  z.strictObject({ op: z.literal('clear'), sync: z.enum(['true', 'false']).optional() }),
  z.strictObject({ op: z.literal('reset'), capacity, path: z.string().optional() }),
]);
const USAGE = 'Expected op=clear, or op=reset&capacity=BYTES with an optional path=FOLDER';

/** Doris's endpoint for emptying and resizing the cache, under the cluster token. */
export function cacheControl(cache: BlockCache, clusterToken: string): (call: CacheCall) => Promise<CacheAnswer> {
  const isAuthorized = tokenChecker(clusterToken);
  const answer = (httpStatus: number, msg: string): CacheAnswer => ({ httpStatus, msg });
  return async ({ authorization, query }) => {
    if (!isAuthorized(authorization)) return answer(401, 'Send the header "Authorization: Bearer <cluster token>"');
    const request = REQUEST.safeParse(query).data;
    if (request === undefined) return answer(400, USAGE);
    if (request.op === 'clear') {
      await cache.clear();
      return answer(200, 'The cache is empty');
    }
    const { folders } = cache.environment.disk;
    const chosen = folders.filter(({ path }) => path === (request.path ?? path));
    if (chosen.length === 0)
      return answer(400, `The cache's folders are ${folders.map(({ path }) => path).join(', ')}`);
    await Promise.all(chosen.map((folder) => folder.resize(request.capacity)));
    return answer(200, `Resized until the backend restarts: ${chosen.map(({ path }) => path).join(', ')}`);
  };
}
