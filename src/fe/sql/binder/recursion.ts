/** WITH RECURSIVE, under MySQL's rules. */
import { BulkheadError } from '../../../common/errors.ts';
import type { Type } from '../../../common/types.ts';
import type { QueryBody } from '../ast.ts';
import { isCorrelated } from '../outer-columns.ts';
import type { Column, Relation } from '../relation.ts';
import { columnRef } from '../tree.ts';
import { castTo } from '../typing/cast.ts';
import { BIGINT, cappedDecimal, isInteger } from '../typing/kinds.ts';
import type { BoundRelation, CommonTables, Surroundings } from './environment.ts';
import { bindBody, bindLimit, withCommonTables, withValues } from './query.ts';
import { mentions } from './resolve-tables.ts';

function invalid(name: string, rule: string): BulkheadError {
  return new BulkheadError('INVALID', `Recursive Common Table Expression '${name}' ${rule}`);
}

/** Takes the SELECTs that name the table off the end of its UNION. */
function takeApart(body: QueryBody, name: string): { first: QueryBody; steps: QueryBody[]; distinct: boolean } {
  if (body.kind !== 'set' || body.op !== 'union') throw invalid(name, 'should contain a UNION');
  const start = body.inputs.findIndex((input, at) => at > 0 && mentions(input, name));
  const [leading, steps] = [body.inputs.slice(0, start), body.inputs.slice(start)];
  const first = leading.length === 1 ? (leading[0] as QueryBody) : { ...body, inputs: leading };
  const isMixed = mentions(first, name);
  if (start < 0 || !steps.every((step) => mentions(step, name)) || (isMixed && first.kind !== 'set')) {
    throw invalid(name, 'should have one or more non-recursive query blocks followed by one or more recursive ones');
  }
  if (isMixed)
    throw new BulkheadError('NOT_SUPPORTED', `The recursive parts of '${name}' cannot mix UNION and UNION ALL`);
  return { first, steps, distinct: !body.all };
}

/** The first round decides the types, with room for its numbers to grow. */
function roomyType({ name, type }: Column, table: string): Type {
  if (type.kind === 'NULL') throw invalid(table, `needs a type for '${name}': write CAST(NULL AS ...)`);
  if (type.kind === 'DECIMAL') return cappedDecimal(Infinity, type.scale);
  return isInteger(type) && type.kind !== 'LARGEINT' ? BIGINT : type;
}

/** Whether each of its rows comes from one row of the last round, so that rounds can be worked on one at a time. */
function followsRounds(step: Relation, rounds: Relation | undefined): boolean {
  if (step.kind === 'filter' || step.kind === 'project' || step.kind === 'unnest')
    return followsRounds(step.input, rounds);
  if (step.kind !== 'join' || step.type === 'full') return step === rounds;
  return (
    (step.type !== 'right' && followsRounds(step.left, rounds)) ||
    ((step.type === 'inner' || step.type === 'right') && followsRounds(step.right, rounds))
  );
}

export function bindRecursion({ table, surroundings }: CommonTables): BoundRelation {
  const { statement } = surroundings;
  const { query } = table;
  const { name } = table.alias;
  const { first, steps, distinct } = takeApart(query.body, name);
  if (query.orderBy.length > 0)
    throw new BulkheadError('NOT_SUPPORTED', `ORDER BY is not supported in recursive '${name}'`);
  if (query.with.some((inner) => mentions(inner.query, name))) throw invalid(name, 'cannot be read by its own WITH');

  const anchor = bindBody(first, withCommonTables(query, surroundings));
  const types = anchor.columns.map((column) => roomyType(column, name));
  const newColumns = (): Column[] =>
    anchor.columns.map((column, at) => statement.column(column.name, types[at] as Type));
  const converted = (part: BoundRelation): Relation => {
    if (part.columns.length !== types.length) {
      throw new BulkheadError('COLUMN_COUNT_MISMATCH', 'The used SELECT statements have a different number of columns');
    }
    if (surroundings.outer && isCorrelated(part.relation)) {
      throw new BulkheadError('NOT_SUPPORTED', `Recursive '${name}' cannot read the columns of an outer query`);
    }
    const values = part.columns.map((column, at) => castTo(columnRef(column), types[at] as Type));
    return withValues(part, values, statement);
  };

  const readers: Relation[] = [];
  const rounds = (): BoundRelation => {
    const columns = newColumns();
    const relation: Relation = { kind: 'rounds', which: 'last', columns };
    readers.push(relation);
    return { relation, columns };
  };
  const within: Surroundings = withCommonTables(query, {
    ...surroundings,
    commonTables: { table, surroundings, rounds },
  });
  const inputs = steps.map((written) => {
    statement.countTable();
    const step = bindBody(written, within);
    const [reader, another] = readers.splice(0);
    if (another || !followsRounds(step.relation, reader)) {
      const forbidden =
        'a subquery, an aggregate, a window, DISTINCT, ORDER BY, LIMIT or the padded side of an outer join';
      throw invalid(name, `must be read just once by each recursive SELECT, and not through ${forbidden}`);
    }
    return converted(step);
  });

  const step: Relation =
    inputs.length === 1
      ? (inputs[0] as Relation)
      : { kind: 'set', op: 'union', all: true, inputs, columns: newColumns() };
  const limit = query.limit && bindLimit(query.limit, surroundings);
  const maxDepth = Number(statement.context.variable('session', 'cte_max_recursion_depth').value);
  const recursion = { step, distinct, maxDepth, enoughRows: limit ? limit.offset + limit.count : undefined };
  const columns = newColumns();
  const shared = { name, query: converted(anchor), recursion };
  const input: Relation = { kind: 'shared', table: shared, columns, positions: [...columns.keys()] };
  return { relation: limit ? { kind: 'limit', input, ...limit } : input, columns };
}
