import type { Computed, Relation, Scalar } from '../../sql/relation.ts';
import { columnRef, passThrough } from '../../sql/tree.ts';
import { isFloating } from '../../sql/typing/kinds.ts';
import { bottomUp, type RelationOf } from '../relations.ts';
import { isPure, readsOnly } from '../scalars.ts';
import { inline } from './inline.ts';

function dropKeys(aggregate: RelationOf<'aggregate'>): Relation {
  const determining = new Map<number, Scalar>();
  const plainKeys = new Set<Computed>();
  for (const key of aggregate.keys) {
    // 0 and -0 form one group, but a function can tell them apart.
    if (key.value.kind !== 'column' || isFloating(key.value.type) || determining.has(key.value.id)) continue;
    determining.set(key.value.id, columnRef(key.column));
    plainKeys.add(key);
  }
  const needed = aggregate.keys.filter(
    (key) => plainKeys.has(key) || !isPure(key.value) || !readsOnly(key.value, determining),
  );
  // With no key at all, an empty input would give a row.
  const keys = needed.length > 0 ? needed : aggregate.keys.slice(0, 1);
  if (keys.length === aggregate.keys.length) return aggregate;
  const items = [
    ...aggregate.keys.map((key) =>
      keys.includes(key) ? passThrough(key.column) : { ...key, value: inline(key.value, determining) },
    ),
    ...aggregate.calls.map((call) => passThrough(call.column)),
  ];
  return { kind: 'project', input: { ...aggregate, keys }, items };
}

/** `GROUP BY a, a + 1, 'x'` groups by `a` alone, and computes the other keys once a group. */
export function dropDependentKeys(root: Relation): Relation {
  return bottomUp(root, (node) =>
    node.kind === 'aggregate' && node.keys.length > 1 && !node.groupingSets ? dropKeys(node) : node,
  );
}
