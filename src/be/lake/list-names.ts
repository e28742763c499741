import { invalid } from '../../common/errors.ts';
import { MAX_CATALOG_NAMES } from '../../common/limits.ts';
import type { ListNamesRequest } from '../../generated/lake.ts';
import type { RestClient } from './rest-client.ts';

/** So that a catalog whose pages never end does not hold a statement to its timeout. */
const MAX_REQUESTS = 10_000;
const LEVEL_SEPARATOR = '\x1f';

/** A URL would take a name of only dots for a step along its path. */
export function pathPart(...levels: string[]): string {
  const odd = levels.find((name) => /^\.{0,2}$|[\p{Cc}\p{Cs}]/u.test(name));
  if (odd !== undefined) throw invalid(`'${odd}' cannot name a database or a table of a catalog`);
  return encodeURIComponent(levels.join(LEVEL_SEPARATOR));
}

export async function listNames(
  client: RestClient,
  { catalog, namespace, subject }: ListNamesRequest,
): Promise<string[]> {
  const absent = `Unknown database '${[catalog?.name, ...namespace].join('.')}'`;
  const names: string[] = [];
  let requests = 0;
  async function* itemsOf(path: string, member: string): AsyncGenerator<unknown> {
    for (let page = ''; ; ) {
      if (++requests > MAX_REQUESTS || names.length > MAX_CATALOG_NAMES) break;
      const address = page ? `${path}${path.includes('?') ? '&' : '?'}pageToken=${encodeURIComponent(page)}` : path;
      const { body } = await client.get(address, namespace.length > 0 ? ['UNKNOWN_DATABASE', absent] : undefined);
      const items = body[member] ?? [];
      if (!Array.isArray(items)) throw client.failure(`sent '${member}' that are no list`);
      yield* items.slice(0, MAX_CATALOG_NAMES + 1);
      page = `${body['next-page-token'] ?? ''}`;
      if (!page && names.length <= MAX_CATALOG_NAMES) return;
    }
    throw client.failure(`lists more than ${MAX_CATALOG_NAMES} names, or ${MAX_REQUESTS} pages`, 'LIMIT_EXCEEDED');
  }
  if (subject === 'EXISTENCE') {
    await client.get(`namespaces/${pathPart(...namespace)}`, ['UNKNOWN_DATABASE', absent]);
  } else if (subject === 'TABLES') {
    for await (const table of itemsOf(`namespaces/${pathPart(...namespace)}/tables`, 'identifiers')) {
      names.push(`${Object(table).name}`);
    }
  } else {
    const parents: string[][] = [[]];
    for (const parent of parents) {
      const query = parent.length > 0 ? `?parent=${pathPart(...parent)}` : '';
      for await (const levels of itemsOf(`namespaces${query}`, 'namespaces')) {
        // A catalog without levels may pass over the parent, and list the top again.
        if (!Array.isArray(levels) || levels.length !== parent.length + 1) continue;
        names.push(levels.join('.'));
        if (subject === 'NESTED_NAMESPACES') parents.push(levels.map(String));
      }
    }
  }
  return names.sort();
}
