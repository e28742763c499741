import { randomInt } from 'node:crypto';
import type { LiveBackend } from '../../../common/cluster-view.ts';
import { BulkheadError } from '../../../common/errors.ts';
import type { Relation } from '../../sql/relation.ts';
import type { TableSource } from '../../sql/table-source.ts';
import { divide } from '../divide.ts';
import type { QueryPlan } from '../plan.ts';
import { ColumnIds } from '../relations.ts';
import { splitsOf } from '../splits.ts';
import { type Share, shareOut } from './shares.ts';

export interface PlacedQuery {
  /** Runs on the BE of `own`, and gives the result. */
  root: Relation;
  /** One for each of the root's exchanges. Each runs on the BE of every one of `others`. */
  senders: Relation[];
  /** The table reference whose splits the shares hold. Absent when the query runs whole. */
  divided?: TableSource;
  /** As in DividedQuery. */
  isSpread?: boolean;
  own: Share;
  others: Share[];
}

export function pinnedAddress(plan: QueryPlan): string | undefined {
  return plan.sources.find((source) => source.pinnedTo)?.pinnedTo;
}

function pinnedBackend(address: string, backends: readonly LiveBackend[]): LiveBackend {
  const backend = backends.find((candidate) => candidate.address === address);
  if (backend) return backend;
  throw new BulkheadError('UNAVAILABLE', `Backend ${address} holds the data, but takes no work in this compute group`);
}

/** The BE whose cache should hold most of what the query reads. */
function bestBackend(sources: TableSource[], backends: readonly LiveBackend[]): LiveBackend {
  if (backends.length === 1) return backends[0] as LiveBackend;
  const rows = new Map<LiveBackend, number>();
  for (const source of sources) {
    for (const { backend, rowCount } of shareOut(splitsOf(source).splits, backends)) {
      rows.set(backend, (rows.get(backend) ?? 0) + rowCount);
    }
  }
  const [best] = [...rows].sort((left, right) => right[1] - left[1]);
  return best?.[0] ?? (backends[randomInt(backends.length)] as LiveBackend);
}

/** The BE that runs it, if it is plain without looking at its operators that it runs whole. */
export function soleBackend(
  { sources, options }: QueryPlan,
  backends: readonly LiveBackend[],
): LiveBackend | undefined {
  const isSmall = (source: TableSource): boolean =>
    splitsOf(source).rowCount < options.minDividedRows || splitsOf(source).count < 2;
  return backends.length === 1 || sources.every(isSmall) ? bestBackend(sources, backends) : undefined;
}

/** Decides where a query runs. `backends` is not empty, and is best the same array while its members are the same. */
export function place(plan: QueryPlan, backends: readonly LiveBackend[]): PlacedQuery {
  const { minDividedRows, spreadsResult } = plan.options;
  const ids = new ColumnIds(plan.nextColumnId);
  const pinnedTo = pinnedAddress(plan);
  const query = backends.length > 1 && !pinnedTo ? divide(plan.root, ids, minDividedRows, spreadsResult) : undefined;
  const [own, ...others] = query ? shareOut(splitsOf(query.divided).splits, backends) : [];
  if (query && own && others.length > 0) return { ...query, own, others };
  const backend = pinnedTo ? pinnedBackend(pinnedTo, backends) : bestBackend(plan.sources, backends);
  return { root: plan.root, senders: [], own: { backend, splits: [], rowCount: 0 }, others: [] };
}
