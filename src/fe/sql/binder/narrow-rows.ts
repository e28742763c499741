import type { Relation, Scalar } from '../relation.ts';
import { textValue } from '../typing/literals.ts';

/** Each is a pass over the rows, on the event loop. */
const MAX_TESTS = 8;

/**
 * Drops the rows of a list that a predicate's tests on text already rule out. Clients ask information_schema about one
 * table at a time, and DuckDB is slow to read a long list.
 */
export function narrowRows(input: Relation, predicate: Scalar): Relation {
  const tests = predicate.kind === 'operator' && predicate.op === 'AND' ? predicate.args : [predicate];
  return tests.slice(0, MAX_TESTS).reduce(narrowByPrefix, input);
}

function narrowByPrefix(input: Relation, test: Scalar): Relation {
  if (input.kind !== 'values' || test.kind !== 'operator' || (test.op !== 'EQUAL' && test.op !== 'LIKE')) return input;
  const [subject, operand] = test.args as [Scalar, Scalar];
  const position = input.columns.findIndex(({ id }) => subject.kind === 'column' && id === subject.id);
  const prefix = test.op === 'LIKE' ? textValue(operand)?.replace(/[%_\\].*/s, '') : textValue(operand);
  if (position < 0 || !prefix) return input;
  return { ...input, rows: input.rows.filter((row) => textValue(row[position] as Scalar)?.startsWith(prefix) ?? true) };
}
