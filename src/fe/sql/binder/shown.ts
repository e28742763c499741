import { isNested, isPacked } from '../../../common/types.ts';
import type { BoundQuery, Column, Scalar } from '../relation.ts';
import { columnRef, outputColumns } from '../tree.ts';
import { BINARY } from '../typing/kinds.ts';
import { literal } from '../typing/literals.ts';
import { nestedText } from '../typing/nested.ts';

function shown(column: Column): Scalar {
  if (!isPacked(column.type)) return columnRef(column);
  return isNested(column.type) ? nestedText(columnRef(column)) : literal(BINARY, null);
}

/** As in Doris, a client gets a nested value as text, and a BITMAP or HLL as NULL. The outputs keep their types. */
export function shownToClient(query: BoundQuery): BoundQuery {
  if (!query.outputs.some(({ type }) => isPacked(type))) return query;
  let { nextColumnId } = query;
  const items = outputColumns(query.root).map((column) => {
    const value = shown(column);
    return { column: { ...column, id: nextColumnId++, type: value.type }, value };
  });
  return { ...query, root: { kind: 'project', input: query.root, items }, nextColumnId };
}
