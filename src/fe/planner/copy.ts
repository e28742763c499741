import type { Column, Relation } from '../sql/relation.ts';
import { replaceScalars } from '../sql/tree.ts';
import { bottomUp, type ColumnIds, mapSubqueries } from './relations.ts';

function mapOwnColumns(node: Relation, map: (column: Column) => Column): Relation {
  const each = <T extends { column: Column }>(items: T[]): T[] =>
    items.map((item) => ({ ...item, column: map(item.column) }));
  switch (node.kind) {
    case 'project':
      return { ...node, items: each(node.items) };
    case 'aggregate':
      return { ...node, keys: each(node.keys), calls: each(node.calls) };
    case 'window':
      return { ...node, calls: each(node.calls), passed: node.passed?.map(map) };
    case 'unnest': {
      const { elements, position, passed } = node;
      return { ...node, elements: elements.map(map), position: position && map(position), passed: passed?.map(map) };
    }
    case 'join':
      return node.mark ? { ...node, mark: map(node.mark) } : node;
    default:
      return 'columns' in node ? { ...node, columns: node.columns.map(map) } : node;
  }
}

/** The same relation with new ids for its own columns, so that one tree can hold both. */
export function copyOf(relation: Relation, ids: ColumnIds): Relation {
  const renamed = new Map<number, Column>();
  const rename = ({ id, name, type }: Column): Column => {
    const column = renamed.get(id) ?? ids.column(name, type);
    renamed.set(id, column);
    return column;
  };
  const visit = (part: Relation): Relation =>
    bottomUp(part, (node) => mapSubqueries(mapOwnColumns(node, rename), ({ query }) => visit(query)));
  return replaceScalars(visit(relation), (scalar) => {
    const column = scalar.kind === 'column' ? renamed.get(scalar.id) : undefined;
    return column && { kind: 'column', type: scalar.type, id: column.id };
  });
}
