/** A BE that has run no query would pay in its first for a connection, and for loading and compiling the whole path. */
import type { LiveBackend } from '../../../common/cluster-view.ts';
import type { RpcClient } from '../../../common/rpc/client.ts';
import { NORMAL_GROUP } from '../../../common/workload/model.ts';
import { fragmentOf, writePlan } from '../../planner/fragments.ts';
import { ColumnIds, countOfRows, filterBy } from '../../planner/relations.ts';
import type { Relation } from '../../sql/relation.ts';
import { columnRef } from '../../sql/tree.ts';
import { compare } from '../../sql/typing/comparison.ts';
import { BIGINT, STRING } from '../../sql/typing/kinds.ts';
import { literal, stringLiteral } from '../../sql/typing/literals.ts';

/** Enough to go by way of kept parts too, and for V8 to leave its interpreter. */
const RUNS = 8;

/** `SELECT name, COUNT(*), SUM(n) FROM (VALUES ...) WHERE n > 0 GROUP BY name ORDER BY name` */
function smallQuery(): Relation {
  const ids = new ColumnIds(0);
  const [name, n] = [ids.column('name', STRING), ids.column('n', BIGINT)];
  const rows = [1n, 2n, 3n].map((value) => [stringLiteral(`${value % 2n}`), literal(BIGINT, value)]);
  const input = filterBy({ kind: 'values', columns: [name, n], rows }, [
    compare('>', columnRef(n), literal(BIGINT, 0n)),
  ]);
  const key = ids.compute('name', columnRef(name));
  const calls = [countOfRows(ids), { ...countOfRows(ids), name: 'sum', args: [columnRef(n)] }];
  const order = { value: columnRef(key.column), descending: false, nullsFirst: true };
  return { kind: 'sort', input: { kind: 'aggregate', input, keys: [key], calls }, keys: [order] };
}

/** When each had started. */
const rehearsed = new WeakMap<LiveBackend, number>();

/** Runs a small query on it, once in its life. */
export async function rehearse(
  rpc: RpcClient,
  backend: LiveBackend,
  workloadGroup: string,
  signal: AbortSignal,
): Promise<void> {
  if (rehearsed.get(backend) === backend.report.startedAtMs) return;
  rehearsed.set(backend, backend.report.startedAtMs);
  rpc.fragmentStream(backend.address, NORMAL_GROUP);
  const fragment = fragmentOf(writePlan(smallQuery()), [], { queryId: 'rehearsal', workloadGroup });
  fragment.output = 'MYSQL_TEXT';
  for (let run = 0; run < RUNS; run++) for await (const _ of rpc.runFragment(backend.address, fragment, [signal]));
}
