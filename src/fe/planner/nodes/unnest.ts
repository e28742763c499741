import type { Scalar } from '../../sql/relation.ts';
import { outputColumns } from '../../sql/tree.ts';
import { exactValue } from '../../sql/typing/literals.ts';
import type { RelationOf } from '../relations.ts';
import { expressionsOver } from './expression.ts';
import type { NodeList } from './node-list.ts';

const isConstant = (value: Scalar): boolean => exactValue(value) !== undefined;

export function writeUnnest(relation: RelationOf<'unnest'>, list: NodeList): number {
  const { input, args, elements, position, passed, isSeries = false, isOuter = false } = relation;
  const given = outputColumns(input);
  const places = new Map(given.map(({ id }, at) => [id, at]));
  const unnest = {
    columns: (passed ?? given).map(({ id }) => places.get(id) as number),
    arguments: args.map(expressionsOver(given)),
    elementTypes: elements.map(({ type }) => type),
    isSeries,
    isOuter,
    givesPosition: position !== undefined,
  };
  const isOneRow = input.kind === 'values' && input.rows.length === 1 && given.length === 0;
  const standsAlone = isOneRow && isSeries && !isOuter && args.every(isConstant);
  return standsAlone ? list.add({ unnest }) : list.add({ unnest }, list.write(input));
}
