import { BulkheadError } from '../../../common/errors.ts';
import { isNested } from '../../../common/types.ts';
import type { BinaryOperator, Comparison, Expression } from '../ast.ts';
import type { Constant, ExpressionContext } from '../bind-context.ts';
import { addInterval } from '../functions/intervals.ts';
import { parseJson } from '../functions/json.ts';
import type { BindTest, OpeningContext } from '../open-values.ts';
import type { Scalar } from '../relation.ts';
import { argsOf } from '../tree.ts';
import { addressType, asAddress, isAddress } from '../typing/addresses.ts';
import { type Arithmetic, arithmetic, bitwise, signChange } from '../typing/arithmetic.ts';
import { connect, isNull, kernelCall, not, operator } from '../typing/build.ts';
import { castTo, tryCast } from '../typing/cast.ts';
import { asNumber } from '../typing/coercion.ts';
import { namesJson, resolveType } from '../typing/column-type.ts';
import { between, compare, compareInZone, compareRows, inList } from '../typing/comparison.ts';
import { asBoolean, caseWhen, coalesce } from '../typing/conditional.ts';
import { isBareJson, jsonText, jsonValue } from '../typing/json-value.ts';
import { BIGINT, BINARY, BOOLEAN, hasDate, isNumeric, isText, STRING } from '../typing/kinds.ts';
import {
  FALSE,
  integerLiteral,
  isNullLiteral,
  literal,
  NULL,
  numberLiteral,
  stringLiteral,
  TRUE,
  typeLiteral,
} from '../typing/literals.ts';
import { fieldOf, nestedJson, nestedText } from '../typing/nested.ts';
import { once, weightOf } from '../typing/once.ts';
import { inSessionZone, inSessionZoneBesideDates, type Zoned } from '../typing/zoned-text.ts';
import { bindCall } from './call.ts';
import { checkedDivisor } from './divisor.ts';
import type { Environment } from './environment.ts';
import { constantsOf, itemsOf } from './long-lists.ts';
import { bindExists, bindQuantified, bindScalarSubquery, operandCountError } from './subquery.ts';

type Node<Kind> = Extract<Expression, { kind: Kind }>;

export function bindExpression(node: Expression, environment: Environment): Scalar {
  const { statement } = environment;
  const bound = statement.nested(() => bindNode(node, environment));
  if (statement.expanding || node.kind === 'variable') statement.countCopied(weightOf(bound));
  // A plan repeats the whole type in each expression that has it.
  if (isNested(bound.type)) statement.countCopied(weightOf(typeLiteral(bound.type)) - 1);
  return bound;
}

/** The items of a row constructor, or a lone value. */
function bindRow(node: Expression, environment: Environment): Scalar[] {
  return (node.kind === 'row' ? node.items : [node]).map((item) => bindExpression(item, environment));
}

function bindNode(node: Expression, environment: Environment): Scalar {
  const bind = (child: Expression): Scalar => bindExpression(child, environment);
  const { context } = environment.statement;
  switch (node.kind) {
    case 'null':
      return NULL;
    case 'boolean':
      return node.value ? TRUE : FALSE;
    case 'number':
      return numberLiteral(node.text);
    case 'string':
      return stringLiteral(node.value);
    case 'hex':
      return literal(BINARY, Buffer.from(node.digits.length % 2 === 0 ? node.digits : `0${node.digits}`, 'hex'));
    case 'parameter':
      return constant(context.parameters[node.index]);
    case 'variable':
      return constant(context.variable(node.scope, node.name));
    case 'name':
      return bindName(node, environment);
    case 'unary':
      if (node.op === 'not') return not(asBoolean(bind(node.operand)));
      return node.op === '-' ? signChange('NEGATE', bind(node.operand)) : bitwise('~', bind(node.operand));
    case 'binary':
      return bindBinary(node, environment);
    case 'logical':
      return connect(
        node.op === 'and' ? 'AND' : 'OR',
        node.operands.map((operand) => asBoolean(bind(operand))),
      );
    case 'is': {
      if (node.value === null) return isNull(bind(node.operand));
      const truth = asBoolean(bind(node.operand));
      return coalesce(node.value ? truth : not(truth), FALSE);
    }
    case 'between':
      return bindTest('between', [node.operand, node.low, node.high], environment);
    case 'in':
      if (node.operand.kind === 'row') return bindRowIn(node, environment);
      return bindTest('in', [node.operand, ...node.list], environment);
    case 'long in':
      return bindLongIn(node, environment);
    case 'quantified':
      return bindQuantified(node.op, node.all, bindRow(node.operand, environment), node.query, environment);
    case 'exists':
      return bindExists(node.query, environment);
    case 'subquery':
      return bindScalarSubquery(node.query, environment);
    case 'case':
      return bindCase(node, bind, context);
    case 'cast':
      return bindCast(node, bind(node.operand), context);
    case 'call':
      return bindCall(node, environment);
    case 'row':
      throw operandCountError(1);
    case 'lambda':
      throw new BulkheadError('INVALID', 'A lambda can only be an argument of a function that takes one');
    case 'interval':
      throw new BulkheadError('INVALID', 'An INTERVAL can only be added to or subtracted from a date');
  }
}

function constant(given: Constant | undefined): Scalar {
  if (!given) throw new BulkheadError('INVALID', 'Only a prepared statement can have ? parameters');
  return literal(given.type, given.value);
}

type Test = Comparison | 'between' | 'in';

function typedTest(test: Test, operands: Scalar[], zoned: Zoned): Scalar {
  const values = inSessionZoneBesideDates(operands, zoned) as [Scalar, Scalar, Scalar];
  if (test === 'in') return inList(values[0], values.slice(1));
  return test === 'between' ? between(...values) : compare(test, values[0], values[1]);
}

/** A number among `operands` is the position of a parameter. */
function testOfParameters(test: Test, operands: (Scalar | number)[], zoned: Zoned): BindTest {
  return (parameters) => {
    const given = operands.map((operand) => (typeof operand === 'number' ? constant(parameters[operand]) : operand));
    return typedTest(test, given, zoned);
  };
}

function isClosed(scalar: Scalar): boolean {
  return scalar.kind !== 'subquery' && !(scalar.kind === 'literal' && scalar.open) && argsOf(scalar).every(isClosed);
}

/** Only WHERE and ON leave parameters open. Elsewhere it can matter whether two expressions are the same. */
function bindTest(test: Test, nodes: Expression[], environment: Environment): Scalar {
  const { statement, clause } = environment;
  const context: OpeningContext = statement.context;
  const open = clause === 'where clause' || clause === 'on clause' ? context.openValues : undefined;
  const operands = nodes.map((node) =>
    open && node.kind === 'parameter' ? node.index : bindExpression(node, environment),
  );
  const positions = operands.filter((operand) => typeof operand === 'number');
  if (!open || positions.length === 0) return typedTest(test, operands as Scalar[], context);
  if (statement.expanding) statement.countCopied(positions.length);
  const bind = testOfParameters(test, operands, { timeZone: context.timeZone });
  const mayOpen = operands.every((operand) => typeof operand === 'number' || isClosed(operand));
  return mayOpen ? open.test(positions, bind) : bind(context.parameters);
}

/** `a.b` is the field of a STRUCT if no table `a` has that column. */
function bindField({ qualifier, name }: Node<'name'>, environment: Environment): Scalar | undefined {
  const { alias, scope, withinAggregate = false } = environment;
  if (qualifier.length === 0 || scope.reaches(qualifier, name)) return undefined;
  const parent: Node<'name'> = { kind: 'name', qualifier: qualifier.slice(0, -1), name: qualifier.at(-1) as string };
  const selected = qualifier.length === 1 ? alias?.(parent.name, withinAggregate) : undefined;
  const struct =
    selected ??
    (scope.reaches(parent.qualifier, parent.name) ? bindName(parent, environment) : bindField(parent, environment));
  return struct?.type.kind === 'STRUCT' ? fieldOf(struct, name) : undefined;
}

function bindName(node: Node<'name'>, environment: Environment): Scalar {
  const { qualifier, name } = node;
  const { alias, scope, clause, withinAggregate = false } = environment;
  const selected = qualifier.length === 0 ? alias?.(name, withinAggregate) : bindField(node, environment);
  return selected ?? scope.resolve(qualifier, name, clause).use();
}

const ARITHMETIC: Partial<Record<BinaryOperator, Arithmetic>> = {
  '+': 'ADD',
  '-': 'SUBTRACT',
  '*': 'MULTIPLY',
  '/': 'DIVIDE',
  div: 'INTEGER_DIVIDE',
  '%': 'MODULO',
};

function bindBinary({ op, left, right }: Node<'binary'>, environment: Environment): Scalar {
  const bind = (child: Expression): Scalar => bindExpression(child, environment);
  const { context } = environment.statement;
  if (right.kind === 'interval' && (op === '+' || op === '-'))
    return addInterval(inSessionZone(bind(left), context), bind(right.amount), right.unit, op);
  if (left.kind === 'interval' && op === '+')
    return addInterval(inSessionZone(bind(right), context), bind(left.amount), left.unit, op);
  const operation = ARITHMETIC[op];
  if (operation && (op === '/' || op === 'div' || op === '%')) {
    const dividend = bind(left);
    return arithmetic(operation, dividend, checkedDivisor(dividend, bind(right), environment.statement));
  }
  if (operation) return arithmetic(operation, bind(left), bind(right));
  if (op === 'xor') return operator('NOT_EQUAL', BOOLEAN, asBoolean(bind(left)), asBoolean(bind(right)));
  if (op === '&' || op === '|' || op === '^' || op === '<<' || op === '>>') return bitwise(op, bind(left), bind(right));
  if (left.kind !== 'row') return bindTest(op as Comparison, [left, right], environment);
  return compareRows(
    op as Comparison,
    bindRow(left, environment),
    rowOfWidth(right, left.items.length, environment),
    context,
  );
}

function rowOfWidth(node: Expression, width: number, environment: Environment): Scalar[] {
  if (node.kind !== 'row' || node.items.length !== width) throw operandCountError(width);
  return bindRow(node, environment);
}

function bindLongIn({ operand, list }: Node<'long in'>, environment: Environment): Scalar {
  if (operand.kind === 'row') return bindRowIn({ kind: 'in', operand, list: itemsOf(list) }, environment);
  const { statement } = environment;
  const subject = bindExpression(operand, environment);
  if (statement.expanding) statement.countCopied(list.count);
  const plain = isBareJson(subject.type) ? jsonValue(subject) : subject;
  const packed = isAddress(subject.type) ? undefined : statement.lists.bind(plain, list, statement.context);
  return packed ?? typedTest('in', [subject, ...constantsOf(list)], statement.context);
}

function bindRowIn({ operand, list }: Node<'in'>, environment: Environment): Scalar {
  const subject = bindRow(operand, environment);
  const width = subject.length;
  const { context } = environment.statement;
  const cells = list.flatMap((item) => rowOfWidth(item, width, environment));
  const anyEqual = (args: Scalar[]): Scalar =>
    connect(
      'OR',
      list.map((_, i) => compareRows('=', args.slice(0, width), args.slice((i + 1) * width, (i + 2) * width), context)),
    );
  return once('in', [...subject, ...cells], anyEqual, subject);
}

function bindCase(
  { operand, branches, otherwise }: Node<'case'>,
  bind: (child: Expression) => Scalar,
  context: ExpressionContext,
): Scalar {
  const subject = operand && bind(operand);
  const bound = branches.map(([test, result]): [Scalar, Scalar] => [bind(test), bind(result)]);
  const fallback = otherwise ? bind(otherwise) : NULL;
  if (!subject) return caseWhen(bound, fallback);
  const build = ([value, last, ...pairs]: [Scalar, Scalar, ...Scalar[]]): Scalar =>
    caseWhen(
      bound.map((_, i) => [compareInZone('=', value, pairs[2 * i] as Scalar, context), pairs[2 * i + 1] as Scalar]),
      last,
    );
  return once('case', [subject, fallback, ...bound.flat()], build, [subject]);
}

function bindCast(node: Node<'cast'>, given: Scalar, context: ExpressionContext): Scalar {
  const { type: written, strict, tried } = node;
  const type = resolveType(written);
  const address = addressType(written.name);
  if (address) {
    const text = isNumeric(given.type) ? kernelCall('inet_ntoa', STRING, tryCast(given, BIGINT)) : jsonValue(given);
    return asAddress(castTo(text, STRING), address);
  }
  const toJson = namesJson(written);
  if (toJson && isBareJson(given.type)) return jsonText(given);
  if (type.kind === 'STRING' && isAddress(given.type)) return bindCast(node, { ...given, type }, context);
  const printed = isText(type) && isNested(given.type) ? (toJson ? nestedJson : nestedText)(given) : given;
  const plain = isText(type) && !toJson ? jsonValue(printed) : printed;
  const value = hasDate(type) || type.kind === 'TIME' ? inSessionZone(plain, context) : plain;
  const result = (tried ? tryCast : castTo)(
    isNumeric(type) && value.type.kind === 'BINARY' ? asNumber(value) : value,
    type,
  );
  if (strict && isNullLiteral(result)) throw new BulkheadError('BAD_VALUE', `Incorrect ${written.name} value`);
  if (toJson) return parseJson(result);
  const [length] = written.args;
  if (type.kind === 'BINARY' && length !== undefined)
    throw new BulkheadError('NOT_SUPPORTED', `A cast to ${written.name} takes no length`);
  if (type.kind !== 'STRING' || length === undefined) return result;
  return operator('SUBSTRING', STRING, result, integerLiteral(1), integerLiteral(Math.min(length, 2 ** 31)));
}
