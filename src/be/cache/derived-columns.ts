/** Columns that are computed from a stored one, such as a path of JSON, and cached like any other. */
import type { TableColumn } from '../../generated/table.ts';

type Column = Omit<TableColumn, 'bounds'>;

/** The stored column that it is computed from, or else itself. */
export function sourceOf(column: Column): TableColumn {
  const { fieldId, name, missing, derivation, iceberg } = column;
  const type = derivation ? derivation.terms[0]?.type : column.type;
  return { fieldId, name, missing, type, bounds: undefined, iceberg };
}

/** A table's columns as the engine numbers them: after its own come the sources of those that are derived. */
export function withSources(
  columns: readonly TableColumn[],
  keyOf: (column: Column) => string,
): { all: readonly TableColumn[]; sources: (number | undefined)[] } {
  if (!columns.some(({ derivation }) => derivation)) return { all: columns, sources: [] };
  const all = [...columns];
  const places = new Map<string, number>();
  const sources = columns.map((column) => {
    if (!column.derivation) return undefined;
    const source = sourceOf(column);
    const key = keyOf(source);
    if (!places.has(key)) places.set(key, all.push(source) - 1);
    return places.get(key);
  });
  return { all, sources };
}
