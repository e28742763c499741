/** LATERAL VIEW, UNNEST and the other functions in FROM whose rows the engine makes. */
import { BulkheadError, invalid } from '../../../common/errors.ts';
import { elementType, isNested } from '../../../common/types.ts';
import type { Expression, GeneratorCall, Join } from '../ast.ts';
import { findGenerator, type Generator } from '../functions/generators.ts';
import { freeColumns } from '../outer-columns.ts';
import type { Column, Relation, Scalar } from '../relation.ts';
import { argsOf, columnRef, outputColumns } from '../tree.ts';
import { isNull, not } from '../typing/build.ts';
import { caseWhen } from '../typing/conditional.ts';
import { BIGINT } from '../typing/kinds.ts';
import { exactValue } from '../typing/literals.ts';
import { makeArray, makeStruct } from '../typing/nested.ts';
import { bindArguments } from './call.ts';
import type { Surroundings } from './environment.ts';
import type { BoundFrom } from './from.ts';
import { type Field, Scope } from './scope.ts';

export const ONE_ROW: Relation = { kind: 'values', columns: [], rows: [[]] };

export interface BoundGenerator {
  /** Whether its rows depend on those of the tables before it. */
  isLateral: boolean;
  fields: Field[];
  /** With `isOuter`, a row of `input` that has no elements is kept. */
  over(input: Relation, isOuter?: boolean): Relation;
}

const isVolatile = (value: Scalar): boolean =>
  (value.kind === 'function' && value.volatile === true) || argsOf(value).some(isVolatile);

function inOrder({ name, args, argumentNames }: GeneratorCall, definition: Generator): Expression[] {
  if (!argumentNames) return args;
  const places = argumentNames.map((written) => definition.argumentNames.indexOf(written.toLowerCase()));
  return args.map((_, at) => {
    const given = args[places.indexOf(at)];
    if (given) return given;
    const names = definition.argumentNames.join(', ');
    throw invalid(
      names
        ? `The arguments of ${name.toUpperCase()} are ${names}`
        : `${name.toUpperCase()} takes no names for its arguments`,
    );
  });
}

type Named = [name: string, value: Scalar];

/** As in Doris, LATERAL VIEW makes one STRUCT of several columns that are given one name. It is NULL in a padded row. */
function named(columns: Named[], { name, alias, isView }: GeneratorCall, position: () => Scalar): Named[] {
  const names = alias?.columns;
  if (!names) return columns;
  if (names.length === columns.length) return columns.map(([, value], at) => [names[at] as string, value]);
  if (!isView || names.length > 1)
    throw invalid(`${name.toUpperCase()} has ${columns.length} columns, but ${names.length} are named`);
  const [fields, values] = [columns.map(([field]) => field), columns.map(([, value]) => value)];
  return [[names[0] as string, caseWhen([[not(isNull(position())), makeStruct(fields, values)]])]];
}

/** Its arguments may use the columns of the tables `before` it. */
export function bindGenerator(node: GeneratorCall, around: Surroundings, before?: BoundFrom): BoundGenerator {
  const { statement, commonTables, outer } = around;
  const { definition, isOuter: keepsEmpty } = findGenerator(node.name, node.args.length);
  const scope = new Scope(before?.fields ?? [], outer);
  const given = bindArguments(inOrder(node, definition), definition, {
    statement,
    commonTables,
    scope,
    clause: 'table function',
  });
  const read = freeColumns(given);
  const readsBefore = before !== undefined && outputColumns(before.relation).some(({ id }) => read.has(id));

  // The keys and the values of a random map must come from one draw.
  const drawn = given.map((value) =>
    isVolatile(value) && (isNested(value.type) || value.type.kind === 'STRING')
      ? statement.column('drawn', value.type)
      : undefined,
  );
  const {
    args,
    isSeries = false,
    givesPosition,
    columns,
  } = definition.bind(...given.map((value, at) => (drawn[at] ? columnRef(drawn[at]) : value)));
  for (const arg of args.slice(1)) statement.countReuse(arg);
  const types = isSeries ? [BIGINT] : args.map(({ type }) => elementType(type));
  const elements = types.map((type, at) =>
    statement.column(node.alias?.columns?.[at + (givesPosition ? 1 : 0)] ?? node.name, type),
  );
  let position: Column | undefined;
  const usePosition = (): Scalar => {
    position ??= statement.column('pos', BIGINT);
    return columnRef(position);
  };
  const qualifier = [(node.alias?.name || node.name).toLowerCase()];
  const values = named(
    columns(...(givesPosition ? [usePosition()] : []), ...elements.map(columnRef)),
    node,
    usePosition,
  );

  const withDrawn = (input: Relation): Relation =>
    drawn.reduce<Relation>(
      (rows, column, at) =>
        column ? { kind: 'unnest', input: rows, args: [makeArray([given[at] as Scalar])], elements: [column] } : rows,
      input,
    );
  return {
    isLateral: readsBefore || node.isView === true || given.some(isVolatile),
    fields: values.map(([name, value]) => ({ name, qualifier, use: () => value })),
    over: (input, isOuter = false) => ({
      kind: 'unnest',
      input: withDrawn(input),
      args,
      elements,
      position,
      isSeries,
      isOuter: isOuter || keepsEmpty,
    }),
  };
}

export function joinLaterally(left: Relation, right: BoundGenerator, type: Join['type'], condition?: Scalar): Relation {
  if (type === 'inner' && condition) return { kind: 'filter', input: right.over(left), predicate: condition };
  if (type === 'inner' || (type === 'left' && (!condition || exactValue(condition) === 1n)))
    return right.over(left, type === 'left');
  throw new BulkheadError(
    'NOT_SUPPORTED',
    'A function that reads the tables before it takes an inner join, or LEFT JOIN ... ON TRUE',
  );
}
