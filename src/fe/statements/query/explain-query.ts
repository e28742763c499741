import { FragmentStats } from '../../../generated/fragment.ts';
import { explain, explainOperators } from '../../planner/explain.ts';
import { type PlacedQuery, place } from '../../planner/placement/place.ts';
import type { QueryPlan } from '../../planner/plan.ts';
import { answerLocally, mayRunLocally } from '../../query/local-query.ts';
import type { StatementContext } from '../context.ts';

export type ExplainMode = 'plan' | 'verbose' | 'analyze';

export function describeOutcome(rowCount: number, startedAt: number): string[] {
  return ['Execution', `  Result rows: ${rowCount}`, `  Time: ${(performance.now() - startedAt).toFixed(1)} ms`];
}

function describeStats(stats: FragmentStats): string[] {
  const lookups = stats.cacheHits + stats.cacheMisses;
  const ratio = lookups === 0 ? '' : ` (${((100 * stats.cacheHits) / lookups).toFixed(1)}%)`;
  return [
    `  CPU time: ${(stats.cpuMicros / 1000).toFixed(1)} ms`,
    `  Peak memory: ${stats.peakMemoryBytes} bytes`,
    `  Spilled: ${stats.spilledBytes} bytes`,
    `  Scanned rows: ${stats.scannedRows}`,
    `  Cache hits: ${stats.cacheHits} of ${lookups} column chunks${ratio}`,
    `  Cache evictions: ${stats.cacheEvictions}`,
    `  Cache corruptions: ${stats.cacheCorruptions}`,
    `  Read from cache: ${stats.cacheBytes} bytes`,
    `  Read from peers: ${stats.peerBytes} bytes`,
    `  Read from store: ${stats.storeBytes} bytes in ${stats.storeRequests} requests`,
  ];
}

/** Runs the query as a client's would be, and drops the rows. */
async function analyze(plan: QueryPlan, context: StatementContext): Promise<string[]> {
  const startedAt = performance.now();
  const placements: PlacedQuery[] = [];
  let rowCount = 0;
  let stats = FragmentStats.create();
  await context.services.dispatcher.runPlan(
    plan,
    context,
    { output: 'MYSQL_TEXT', profile: 'EXACT' },
    (reply) => {
      rowCount += reply.rows?.rowCount ?? 0;
      stats = reply.stats ?? stats;
    },
    { onPlaced: (placed) => placements.push(placed) },
  );
  const outcome = describeOutcome(rowCount, startedAt);
  return [
    ...explain(placements.at(-1) as PlacedQuery, false, stats.operators),
    ...outcome,
    `  Queue time: ${context.activity.queueMs} ms`,
    ...describeStats(stats),
  ];
}

export async function explainQuery(plan: QueryPlan, mode: ExplainMode, context: StatementContext): Promise<string[]> {
  if (mayRunLocally(plan)) {
    const lines = ['On the frontend', ...explainOperators(plan.root, mode === 'verbose')];
    if (mode !== 'analyze') return lines;
    const startedAt = performance.now();
    const batches = await answerLocally(plan, {}, context.signal);
    const rowCount = batches?.reduce((sum, batch) => sum + batch.rowCount, 0);
    if (rowCount !== undefined) return [...lines, ...describeOutcome(rowCount, startedAt)];
  }
  const { computeGroup: group, group: workloadGroup, reason } = context.services.placer.place(context);
  const heading = [`Compute group ${group.name}`, `Workload group ${workloadGroup.name}: ${reason}`];
  if (mode === 'analyze') return [...heading, ...(await analyze(plan, context))];
  const placed = place(plan, context.services.cluster.requireBackends(group));
  return [...heading, ...explain(placed, mode === 'verbose')];
}
