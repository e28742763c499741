/** Writes a relation as the nodes of plan.proto. */
import type { Scan } from '../../../generated/plan.ts';
import type { Relation } from '../../sql/relation.ts';
import { outputColumns } from '../../sql/tree.ts';
import type { RelationOf } from '../relations.ts';
import { isPure } from '../scalars.ts';
import { writeAggregate } from './aggregate.ts';
import { expressionsOver } from './expression.ts';
import { writeJoin } from './join.ts';
import { NodeList } from './node-list.ts';
import { SharedWriter } from './shared.ts';
import { writeLimit, writeSort } from './sort.ts';
import { writeUnnest } from './unnest.ts';
import { writeWindow } from './window.ts';

/** Names a scan's table and columns within its fragment. */
export type ScanResolver = (scan: RelationOf<'scan'>) => Scan;

function writeRelation(relation: Relation, list: NodeList, resolve: ScanResolver, shared: SharedWriter): number {
  switch (relation.kind) {
    case 'scan':
      return list.add({ scan: resolve(relation) });
    case 'exchange':
      return list.add({ receive: { exchange: relation.index } });
    case 'shared':
      return shared.read(relation, list);
    case 'rounds':
      return shared.readRounds(relation, list);
    case 'values': {
      const { columns, rows } = relation;
      const cells = rows.flat().map(expressionsOver([]));
      return list.add({ values: { types: columns.map(({ type }) => type), rows: rows.length, cells } });
    }
    case 'filter': {
      const predicate = expressionsOver(outputColumns(relation.input), true)(relation.predicate);
      return list.add({ filter: { predicate } }, list.write(relation.input));
    }
    // The kernels raise an error only for a row that all the steps before have kept.
    case 'barrier':
      return list.write(relation.input);
    case 'project': {
      const columns = relation.items.map((item) => item.value).map(expressionsOver(outputColumns(relation.input)));
      const rows = list.add({ project: { columns } }, list.write(relation.input));
      // A projection is computed again whenever its rows are narrowed or joined. A concatenation keeps the values.
      return relation.items.every(({ value }) => isPure(value)) ? rows : list.add({ concat: {} }, rows);
    }
    case 'aggregate':
      return writeAggregate(relation, list);
    case 'sort':
      return writeSort(relation, list);
    case 'limit':
      return writeLimit(relation, list);
    case 'join':
      return writeJoin(relation, list);
    case 'set':
      if (relation.op !== 'union' || !relation.all) throw new Error(`A plan cannot hold this ${relation.op}`);
      return list.add({ concat: {} }, ...relation.inputs.map((input) => list.write(input)));
    case 'unnest':
      return writeUnnest(relation, list);
    case 'window':
      return writeWindow(relation, list);
  }
}

/** Without `resolve` the nodes can be explained, and run only if they scan nothing. */
export function writeNodes(root: Relation, resolve: ScanResolver = () => ({ table: 0, columns: [] })): NodeList {
  const shared = new SharedWriter();
  const list = new NodeList((relation, self) => writeRelation(relation, self, resolve, shared));
  shared.finish(list.write(root), list);
  return list;
}
