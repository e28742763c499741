import { BulkheadError } from '../../../common/errors.ts';
import type { Type } from '../../../common/types.ts';
import type { Alias, GeneratorCall, Join, TableReference } from '../ast.ts';
import type { ViewColumn } from '../bind-context.ts';
import { bareDatabase, catalogOf } from '../catalog-names.ts';
import type { Column, JoinType, Relation, Scalar } from '../relation.ts';
import { columnRef } from '../tree.ts';
import { connect } from '../typing/build.ts';
import { boundType } from '../typing/column-type.ts';
import { compareInZone } from '../typing/comparison.ts';
import { asBoolean, coalesce } from '../typing/conditional.ts';
import { withBarriers } from './barrier.ts';
import { type BoundCommonTable, bindCommonTable } from './common-table.ts';
import { type BoundRelation, findCommonTable, type Statement, type Surroundings } from './environment.ts';
import { bindExpression } from './expression.ts';
import { type BoundGenerator, bindGenerator, joinLaterally, ONE_ROW } from './generator.ts';
import { guarded } from './guard.ts';
import { ListingUse } from './listing.ts';
import { bindQueryNode } from './query.ts';
import type { FoundTable, NamedTable } from './resolve-tables.ts';
import { columnField, type Field, groupByName, Scope } from './scope.ts';

export interface BoundFrom {
  relation: Relation;
  fields: Field[];
}

/** `taken` holds the names of the tables bound so far in this FROM clause. */
export function bindFrom(node: TableReference, around: Surroundings, taken = new Set<string>()): BoundFrom {
  if (node.kind === 'join') return around.statement.nested(() => bindJoin(node, around, taken));
  if (node.kind === 'generator') {
    const { over, fields } = generatorIn(node, around, taken);
    return { relation: over(ONE_ROW), fields };
  }
  around.statement.countTable();
  const name = node.alias?.name ?? (node.kind === 'table' ? node.table.name : undefined);
  const database = node.kind === 'table' ? (node.alias ?? around.statement.tables?.get(node))?.database : undefined;
  const qualifier = [catalogOf(database), bareDatabase(database), name].flatMap((part) =>
    part === undefined ? [] : [part.toLowerCase()],
  );
  if (name !== undefined) take(name, qualifier, taken);
  const { relation, fields } =
    node.kind === 'derived'
      ? fromQuery(bindQueryNode(node.query, around), qualifier)
      : bindNamed(node, around, qualifier);
  around.statement.countCopied(fields.length / FIELDS_PER_WEIGHT);
  const visible = node.kind === 'table' ? around.statement.tables?.get(node)?.visible : undefined;
  return { relation, fields: renamed(visible ? only(visible, fields) : fields, node.alias) };
}

function take(name: string, qualifier: string[], taken: Set<string>): void {
  if (taken.size === taken.add(qualifier.join('.')).size) {
    throw new BulkheadError('DUPLICATE_ALIAS', `Not unique table/alias: '${name}'`);
  }
}

function generatorIn(
  node: GeneratorCall,
  around: Surroundings,
  taken: Set<string>,
  before?: BoundFrom,
): BoundGenerator {
  around.statement.countTable();
  if (node.alias?.name) take(node.alias.name, [node.alias.name.toLowerCase()], taken);
  return bindGenerator(node, around, before);
}

function only(names: string[], fields: Field[]): Field[] {
  const byName = groupByName(fields, (field) => field.name);
  return names.flatMap((name) => byName.get(name.toLowerCase()) ?? []);
}

/** A column that is never used costs far less than an expression. */
const FIELDS_PER_WEIGHT = 4;

function fromQuery({ relation, columns }: BoundRelation, qualifier: string[]): BoundFrom {
  return { relation, fields: columns.map((column) => columnField(column, qualifier)) };
}

function renamed(fields: Field[], alias: Alias | null): Field[] {
  if (!alias?.columns) return fields;
  const names = alias.columns;
  if (names.length !== fields.length) {
    throw new BulkheadError('INVALID', `'${alias.name}' has ${fields.length} columns, but ${names.length} are named`);
  }
  return fields.map((field, i) => ({ ...field, name: names[i] as string }));
}

function bindNamed(node: NamedTable, around: Surroundings, qualifier: string[]): BoundFrom {
  const { statement } = around;
  const found = statement.tables?.get(node);
  if (found && found.kind !== 'view') return bindTable(found, statement, qualifier);
  const name = node.kind === 'table' ? node.table.name : node.name;
  if (found) {
    const view = statement.expandView(found.edition, () =>
      bindQueryNode(found.query, { statement, commonTables: undefined, outer: undefined }),
    );
    const fields = viewFields(name, found.columns, view.columns, qualifier);
    const whole = { relation: withBarriers(view.relation), fields };
    // A view's columns are numbered from 1.
    return found.guard
      ? guarded(
          whole,
          fields.map((_, at) => at + 1),
          found.guard,
          statement,
        )
      : whole;
  }
  const common = findCommonTable(around.commonTables, name);
  if (!common) throw new BulkheadError('INTERNAL', `Table '${name}' was not looked up`);
  const bound = bindCommonTable(common);
  const { relation, fields } = 'table' in bound ? fromShared(bound, statement, qualifier) : fromQuery(bound, qualifier);
  return { relation, fields: renamed(fields, common.table.alias) };
}

/** By name if the query now gives other columns, as a `*` does after one is dropped. */
function viewFields(view: string, declared: ViewColumn[], columns: Column[], qualifier: string[]): Field[] {
  const unchanged =
    declared.length === columns.length && declared.every(({ nameInQuery }, i) => columns[i]?.name === nameInQuery);
  const byName = unchanged ? undefined : groupByName(columns, (column) => column.name);
  return declared.map(({ name, nameInQuery }, i) => {
    const [column, another] = byName ? (byName.get(nameInQuery.toLowerCase()) ?? []) : [columns[i]];
    if (column && !another) return columnField(column, qualifier, name);
    throw new BulkheadError('UNKNOWN_COLUMN', `View '${view}' no longer has its column '${name}'; create it again`);
  });
}

/** A table gains each column when it is first used. */
function lazyColumns(statement: Statement, qualifier: string[]) {
  const columns: Column[] = [];
  const positions: number[] = [];
  const fieldsOf = (
    declared: readonly { name: string; type: Type; hidden?: boolean }[],
    check?: (position: number) => void,
  ): Field[] =>
    declared.map(({ name, type, hidden }, position) => {
      let column: Column | undefined;
      const use = (): Scalar => {
        if (!column) {
          check?.(position);
          column = statement.column(name, type);
          columns.push(column);
          positions.push(position);
        }
        return columnRef(column);
      };
      return { name, qualifier, hidden, use };
    });
  return { columns, positions, fieldsOf };
}

function fromShared(bound: BoundCommonTable, statement: Statement, qualifier: string[]): BoundFrom {
  const { columns, positions, fieldsOf } = lazyColumns(statement, qualifier);
  return { relation: { kind: 'shared', table: bound.table, columns, positions }, fields: fieldsOf(bound.columns) };
}

function bindTable(table: Exclude<FoundTable, { kind: 'view' }>, statement: Statement, qualifier: string[]): BoundFrom {
  const { columns, positions, fieldsOf } = lazyColumns(statement, qualifier);
  if (table.kind === 'listing') {
    const use = new ListingUse(table, columns, positions);
    statement.listings.push(use);
    return { relation: use.relation, fields: fieldsOf(table.columns) };
  }
  const { source } = table;
  const typed = source.columns.map((column) =>
    boundType(column) === column.type ? column : { ...column, type: boundType(column) },
  );
  const fields = fieldsOf(typed, (position) => {
    const { name, unreadable } = source.columns[position] ?? {};
    if (unreadable)
      throw new BulkheadError('NOT_SUPPORTED', `Column '${name}' of ${source.name} cannot be read: ${unreadable}`);
  });
  const scan: Relation = { kind: 'scan', source, columns, positions };
  if (source.prepare) statement.scansToPrepare.push(scan);
  const predicate = table.only?.((position) => (fields[position] as Field).use());
  const whole: BoundFrom = { relation: predicate ? { kind: 'filter', input: scan, predicate } : scan, fields };
  return table.guard
    ? guarded(
        whole,
        source.columns.map(({ fieldId }) => fieldId),
        table.guard,
        statement,
      )
    : whole;
}

function bindJoin(node: Join, around: Surroundings, taken: Set<string>): BoundFrom {
  const { statement, commonTables, outer } = around;
  const left = bindFrom(node.left, around, taken);
  const generator = node.right.kind === 'generator' ? generatorIn(node.right, around, taken, left) : undefined;
  const right = generator
    ? { relation: generator.over(ONE_ROW), fields: generator.fields }
    : bindFrom(node.right, around, taken);
  let fields = left.fields.concat(right.fields);
  statement.countCopied(fields.length / FIELDS_PER_WEIGHT);
  let condition: Scalar | undefined;
  if (node.on) {
    condition = asBoolean(
      bindExpression(node.on, { statement, commonTables, scope: new Scope(fields, outer), clause: 'on clause' }),
    );
  } else if (node.using || node.natural) {
    ({ fields, condition } = joinByNames(node, new Scope(left.fields), new Scope(right.fields), statement));
  }
  if (generator?.isLateral) return { relation: joinLaterally(left.relation, generator, node.type, condition), fields };
  const [side, test] = node.type.split(' ') as [JoinType, JoinType?];
  if (!test)
    return { relation: { kind: 'join', type: side, left: left.relation, right: right.relation, condition }, fields };
  const [kept, probed] = side === 'left' ? [left, right] : [right, left];
  return {
    relation: { kind: 'join', type: test, left: kept.relation, right: probed.relation, condition },
    fields: kept.fields,
  };
}

/** USING and NATURAL: each shared name becomes one column. Those come first, then the left table's others. */
function joinByNames(
  node: Join,
  left: Scope,
  right: Scope,
  { context, viewEdition }: Statement,
): { fields: Field[]; condition: Scalar | undefined } {
  const [first, second] = node.type === 'right' && viewEdition === 1 ? [right, left] : [left, right];
  const named = new Set(node.using?.map((name) => name.toLowerCase()));
  for (const name of node.using ?? []) first.resolve([], name, 'from clause');
  const isShared = ({ name, qualifiedOnly, hidden }: Field): boolean =>
    !qualifiedOnly &&
    !(hidden && node.natural) &&
    (node.natural ? second.matches([], name).length > 0 : named.has(name.toLowerCase()));
  const pairs = first.fields
    .filter(isShared)
    .map(({ name }) => [left.resolve([], name, 'from clause'), right.resolve([], name, 'from clause')] as const);
  const merged = pairs.map(([a, b]): Field => {
    const { name, use } = node.type === 'right' ? b : a;
    return { name, qualifier: [], use: node.type === 'full' ? () => coalesce(a.use(), b.use()) : use };
  });
  const paired = new Set(pairs.flat());
  const rest = [...first.fields, ...second.fields].map((field) =>
    paired.has(field) ? { ...field, qualifiedOnly: true } : field,
  );
  const equalities = pairs.map(([a, b]) => compareInZone('=', a.use(), b.use(), context));
  return { fields: [...merged, ...rest], condition: pairs.length > 0 ? connect('AND', equalities) : undefined };
}
