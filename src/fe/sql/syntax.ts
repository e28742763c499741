/** Builds the parts of the syntax tree that the grammar reads as flat lists, so that long chains need no recursion. */
import { BulkheadError } from '../../common/errors.ts';
import {
  MAX_SHOW_PATTERN_LENGTH,
  MAX_SQL_NESTING,
  MAX_SQL_TERMS,
  MAX_WRITTEN_NAME_LENGTH,
} from '../../common/limits.ts';
import type { BinaryOperator, Call, Expression, Join, Query, QueryBody, SetOperation, TableReference } from './ast.ts';

export function call(name: string, ...args: Expression[]): Call {
  return { kind: 'call', name, args };
}

export function text(value: string): Expression {
  return { kind: 'string', value };
}

export function negatedIf(negated: unknown, operand: Expression): Expression {
  return negated ? { kind: 'unary', op: 'not', operand } : operand;
}

/** A constant in a list costs less than other terms, and nothing while its row of an INSERT is left as text. */
export const TERMS_PER_CONSTANT = 1 / 5;

/** Every token, comment and escape counts a little, so that no kind of repetition is free. */
export const TERMS_PER_TOKEN = 1 / 32;

export function checkTerms(count: number): void {
  if (count > MAX_SQL_TERMS) {
    throw new BulkheadError(
      'LIMIT_EXCEEDED',
      `The SQL has more than ${MAX_SQL_TERMS} terms, where a constant in a list counts as ${TERMS_PER_CONSTANT}; use IN for a chain of ORs, and a table for a longer list`,
    );
  }
}

export function checkNesting(depth: number): void {
  if (depth > MAX_SQL_NESTING) {
    throw new BulkheadError('LIMIT_EXCEEDED', `The statement nests more than ${MAX_SQL_NESTING} levels deep`);
  }
}

export const fitsName = (name: string): boolean => name.length <= MAX_WRITTEN_NAME_LENGTH;

export function checkedShowPattern(pattern: string): string {
  if (pattern.length <= MAX_SHOW_PATTERN_LENGTH) return pattern;
  throw new BulkheadError('LIMIT_EXCEEDED', `The pattern of a SHOW has at most ${MAX_SHOW_PATTERN_LENGTH} characters`);
}

export function checkedName(name: string): string {
  if (fitsName(name)) return name;
  throw new BulkheadError('LIMIT_EXCEEDED', `A name or alias has more than ${MAX_WRITTEN_NAME_LENGTH} characters`);
}

type Infix = BinaryOperator | 'and' | 'or';

const PRECEDENCE: Partial<Record<Infix, number>> = {
  or: 1,
  xor: 2,
  and: 3,
  '|': 4,
  '&': 5,
  '<<': 6,
  '>>': 6,
  '+': 7,
  '-': 7,
  '*': 8,
  '/': 8,
  '%': 8,
  div: 8,
  '^': 9,
};

/** Groups `head op operand op operand ...` by precedence, from the left. */
export function foldInfix(head: Expression, tail: [Infix, Expression][]): Expression {
  let next = 0;
  const climb = (first: Expression, above: number): Expression => {
    let left = first;
    for (let step = tail[next]; step && (PRECEDENCE[step[0]] as number) > above; step = tail[next]) {
      const op = step[0];
      next++;
      const right = climb(step[1], PRECEDENCE[op] as number);
      if (op !== 'and' && op !== 'or') left = { kind: 'binary', op, left, right };
      else if (left !== first && left.kind === 'logical' && left.op === op) left.operands.push(right);
      else left = { kind: 'logical', op, operands: [left, right] };
    }
    return left;
  };
  return tail.length === 0 ? head : climb(head, 0);
}

export function applyPrefix(operand: Expression, op: '+' | '-' | '~' | '!'): Expression {
  if (op === '+') return operand;
  if (op === '-' && operand.kind === 'number' && !operand.text.startsWith('-')) {
    return { kind: 'number', text: `-${operand.text}` };
  }
  return { kind: 'unary', op: op === '!' ? 'not' : op, operand };
}

type SetStep = [Pick<SetOperation, 'op' | 'all'>, QueryBody];

/** INTERSECT binds tighter than UNION and EXCEPT. A run of one operator becomes one node. */
function foldSetOperations(head: QueryBody, tail: SetStep[]): QueryBody {
  const extend = (left: QueryBody, [{ op, all }, right]: SetStep): QueryBody => {
    if (left.kind !== 'set' || left.op !== op || left.all !== all)
      return { kind: 'set', op, all, inputs: [left, right] };
    left.inputs.push(right);
    return left;
  };
  const terms: SetStep[] = [[{ op: 'union', all: true }, head]];
  for (const step of tail) {
    const last = terms.at(-1) as SetStep;
    if (step[0].op === 'intersect') last[1] = extend(last[1], step);
    else terms.push(step);
  }
  return terms.slice(1).reduce(extend, (terms[0] as SetStep)[1]);
}

export interface QueryTail {
  steps: SetStep[];
  orderBy: Query['orderBy'];
  limit: Query['limit'];
}

export function finishQuery(head: QueryBody, { steps, orderBy, limit }: QueryTail, common: Query['with'] = []): Query {
  const body = steps.length === 0 ? head : foldSetOperations(head, steps);
  if (body.kind === 'query' && orderBy.length === 0 && !limit && common.length === 0) return body;
  return { kind: 'query', with: common, body, orderBy, limit };
}

/** Words that cannot be a bare column name or alias, because the grammar would read them two ways. */
export const RESERVED_WORDS: ReadonlySet<string> = new Set(
  `all and as asc between by case collate cross desc distinct div else except exists false for from group having in inner
  intersect interval into is join lateral left like limit minus mod natural not null on or order outer over partition qualify
  regexp right rlike select set straight_join then true union using values when where window with xor`.split(/\s+/),
);

export function cannotNameFunction(word: string): boolean {
  const name = word.toLowerCase();
  return RESERVED_WORDS.has(name) && name !== 'left' && name !== 'right' && name !== 'mod' && name !== 'like';
}

/** Elsewhere, `x -> ...` is the operator of JSON. */
export const takesLambda = (name: string): boolean =>
  /^(array_(map|filter|exists|count|sort(by)?|(first|last)(_index)?|match_(any|all))|(any|all|none)_match|transform(_keys|_values)?|map_(filter|apply))$/i.test(
    name,
  );

export const namesGenerator = (name: string): boolean =>
  /^(unnest|numbers|generate_series|(pos)?explode\w*)$/i.test(name);

type JoinStep = Omit<Join, 'left'>;

export const joinAll = (head: TableReference, steps: JoinStep[]): TableReference =>
  steps.reduce<TableReference>((left, step) => ({ ...step, left }), head);

/** A comma binds loosest, but a function after one must see the tables before it. Inner and left joins allow that. */
export function joinByCommas([first, ...rest]: [TableReference, JoinStep[]][]): TableReference {
  return rest.reduce<TableReference>(
    (left, [head, steps]) => {
      const isLateral = head.kind === 'generator' && steps.every(({ type }) => !/right|full/.test(type));
      const right = isLateral ? head : joinAll(head, steps);
      return joinAll({ kind: 'join', type: 'inner', left, right }, isLateral ? steps : []);
    },
    joinAll(...(first as [TableReference, JoinStep[]])),
  );
}

export const TIME_UNIT = /^(year|quarter|month|week|day|hour|minute|second|millisecond|microsecond)s?$/i;

export function typedLiteral(name: string, value: string): Expression {
  const fractionDigits = Math.min(/\.(\d+)$/.exec(value)?.[1]?.length ?? 0, 6);
  const args = name === 'DATE' ? [] : [fractionDigits];
  return { kind: 'cast', operand: text(value), type: { name, args, unsigned: false }, strict: true };
}

const SPECIAL_CALLS =
  '(?:(?:try_)?cast|convert|extract|timestamp(?:diff|add)|substr(?:ing)?|position|trim|char|row)\\s*\\(';
const SPECIAL_CALL = new RegExp(`${SPECIAL_CALLS}|binary\\b`, 'iy');
const SPECIAL_FORM = new RegExp(
  `${SPECIAL_CALLS}|null|true|false|date|time|case|interval|exists|binary|current_|localtime|utc_|[xn]'|_`,
  'iy',
);

/** One look ahead spares most operands a try at every special form. */
export function startsSpecialForm(input: string, offset: number): boolean {
  SPECIAL_FORM.lastIndex = offset;
  return SPECIAL_FORM.test(input);
}

/** A special form that failed must not be read again as a plain call. */
export function startsSpecialCall(input: string, offset: number): boolean {
  SPECIAL_CALL.lastIndex = offset;
  return SPECIAL_CALL.test(input);
}
