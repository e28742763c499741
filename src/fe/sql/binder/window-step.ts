import type { Computed, Relation, Scalar, WindowCall } from '../relation.ts';
import { ScalarMap } from '../scalar-map.ts';
import { columnRef, outputColumns, passThrough } from '../tree.ts';
import type { Statement } from './environment.ts';

/** Keys are computed beneath the window. DuckDB refuses a volatile one in it, and every metered string is volatile. */
export function windowStep(
  input: Relation,
  written: WindowCall[],
  rewrite: (scalar: Scalar) => Scalar,
  statement: Statement,
): Relation {
  const keys: Computed[] = [];
  const known = new ScalarMap<Scalar>();
  const compute = (value: Scalar): Scalar => {
    const column = statement.column('window key', value.type);
    keys.push({ column, value });
    return columnRef(column);
  };
  const asColumn = (key: Scalar): Scalar => {
    const value = rewrite(key);
    return value.kind === 'column' || value.kind === 'literal' ? value : known.obtain([value], () => compute(value));
  };
  const calls = written.map((call) => ({
    ...call,
    args: call.args.map((arg) => rewrite(arg)),
    partitionBy: call.partitionBy.map(asColumn),
    orderBy: call.orderBy.map((key) => ({ ...key, value: asColumn(key.value) })),
  }));
  const items = [...outputColumns(input).map(passThrough), ...keys];
  return { kind: 'window', input: keys.length > 0 ? { kind: 'project', input, items } : input, calls };
}
