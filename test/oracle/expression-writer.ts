import { decimalType, duckdbTypeName, MAX_DECIMAL_PRECISION } from '../../src/common/types.ts';
import { packedListOf } from '../../src/fe/sql/packed-list.ts';
import type { AggregateCall, Column, Relation, Scalar, SortKey, WindowCall } from '../../src/fe/sql/relation.ts';
import { replaceScalar } from '../../src/fe/sql/tree.ts';
import { BIGINT, DOUBLE, isExact, isInteger, LARGEINT } from '../../src/fe/sql/typing/kinds.ts';
import { exactValue, literal } from '../../src/fe/sql/typing/literals.ts';
import { aggregateForm, aggregateResult } from './aggregates.ts';
import { type OrderTerm, orderSql } from './block.ts';
import { exactConstant } from './exact-sql.ts';
import { FUNCTIONS } from './functions.ts';
import { literalSql } from './literal-sql.ts';
import { operatorSql } from './operator-sql.ts';
import { expand, fill, holdAs, type Term, term } from './term.ts';
import { frameSql, windowForm } from './windows.ts';

type ColumnId = Pick<Column, 'id' | 'type'>;

/** More rows than one query can aggregate. Were it wrong, a narrowing cast would fail rather than mislead. */
const MAX_ROWS = 10n ** 13n;

export class ExpressionWriter {
  readonly #columns = new Map<number, Term>();
  readonly #subquery: (query: Relation) => string;
  readonly #name: (column: ColumnId) => string;

  constructor(subquery: (query: Relation) => string, name: (column: ColumnId) => string) {
    this.#subquery = subquery;
    this.#name = name;
  }

  /** Records how a column is held, for those who read it. */
  declare(column: ColumnId, { held, magnitude }: Term): void {
    this.#columns.set(column.id, { text: this.#name(column), held, magnitude, unrepeatable: false });
  }

  column(column: ColumnId): Term {
    return this.#columns.get(column.id) ?? term(this.#name(column), column.type);
  }

  exactly(scalar: Scalar): Term {
    if (scalar.kind === 'literal') return term(literalSql(scalar.value, scalar.type), scalar.type);
    return holdAs(this.write(scalar), scalar.type);
  }

  write(scalar: Scalar): Term {
    const { type } = scalar;
    switch (scalar.kind) {
      case 'column':
        return this.column(scalar);
      case 'literal':
        if (typeof scalar.value === 'bigint' && isExact(type)) return exactConstant(scalar.value, type);
        return term(literalSql(scalar.value, type), type, [], 0n);
      case 'operator':
        return operatorSql(scalar, (arg) => this.write(arg));
      case 'function': {
        const list = packedListOf(scalar);
        if (list) {
          const item = (_: unknown, at: number) => literal(list.subject.type, list.at(at));
          return this.write({ kind: 'operator', type, op: 'IN', args: [list.subject, ...Array.from(list, item)] });
        }
        if (scalar.body)
          return this.write(
            replaceScalar(scalar.body, (part) => (part.kind === 'column' ? scalar.args[part.id - 1] : undefined)),
          );
        const args = scalar.args.map((arg) => this.exactly(arg));
        const form = FUNCTIONS[scalar.name];
        if (form === undefined) throw new Error(`The oracle has no form of ${scalar.name}`);
        const template = typeof form === 'string' ? form : form(scalar);
        const call = term(`${expand(template, args)}::${duckdbTypeName(type)}`, type, args);
        return scalar.volatile ? { ...call, unrepeatable: true } : call;
      }
      case 'subquery': {
        const left = scalar.args.map((arg) => this.exactly(arg).text).join(', ');
        const test = { scalar: '', exists: 'EXISTS ', in: `(${left}) IN ` }[scalar.test];
        return { ...term(`(${test}(${this.#subquery(scalar.query)}))`, type), unrepeatable: true };
      }
    }
  }

  /** Constants order nothing, and DuckDB would take an integer for a position. */
  order(keys: SortKey[]): OrderTerm[] {
    return keys
      .filter((key) => key.value.kind !== 'literal')
      .map(({ value, descending, nullsFirst }) => ({
        key: this.write(value).text,
        direction: `${descending ? 'DESC' : 'ASC'} NULLS ${nullsFirst ? 'FIRST' : 'LAST'}`,
      }));
  }

  aggregate(call: AggregateCall, keyNames: string[]): Term {
    if (call.name === 'grouping') {
      const keys = call.args.map((position) => keyNames[Number(exactValue(position))]);
      return term(`GROUPING(${keys.join(', ')})::BIGINT`, BIGINT);
    }
    const order = orderSql(this.order(call.orderBy));
    return this.#call(call, (name, args) => `${name}(${call.distinct ? 'DISTINCT ' : ''}${args}${order})`);
  }

  window(call: WindowCall): Term {
    const keys = call.partitionBy.map((key) => this.write(key).text);
    const partition = keys.length > 0 ? `PARTITION BY ${keys.join(', ')}` : '';
    const order = call.orderBy.length > 0 ? orderSql(this.order(call.orderBy)) || ' ORDER BY NULL' : '';
    return this.#call(
      call,
      (name, args) =>
        `${name}(${call.distinct ? 'DISTINCT ' : ''}${args}) OVER (${partition}${order} ${frameSql(call.frame)})`,
    );
  }

  /** A template is one call, `name(arguments)`, and names each of its values once. */
  #call(call: AggregateCall | WindowCall, finish: (name: string, args: string) => string): Term {
    const { name, column } = call;
    const basic = (name === 'count' && call.args.length < 2) || name === 'sum' || name === 'min' || name === 'max';
    const args = call.args.map((arg) => (basic ? this.write(arg) : this.exactly(arg)));
    const form = ('frame' in call && windowForm(call)) || aggregateForm(name, call.args);
    const open = form.indexOf('(');
    const texts = args.map((arg) => arg.text);
    const text = finish(form.slice(0, open), fill(form.slice(open + 1, -1), texts));
    const [first] = args as [Term];
    if (!basic) return term(`(${aggregateResult(name, text)})::${duckdbTypeName(column.type)}`, column.type);
    if (name === 'count') return term(`(${text})`, BIGINT, [], MAX_ROWS);
    if (name !== 'sum') return { ...first, text: `(${text})` };
    if (!isExact(first.held)) return term(`(${text})`, DOUBLE);
    const held = isInteger(first.held) ? LARGEINT : decimalType(MAX_DECIMAL_PRECISION, first.held.scale);
    return term(`(${text})`, held, [], first.magnitude * MAX_ROWS);
  }
}
