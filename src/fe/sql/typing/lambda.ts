/** Expressions that are computed for each element of a row's arrays. */
import { BulkheadError } from '../../../common/errors.ts';
import { arrayType, elementType } from '../../../common/types.ts';
import { outerColumns } from '../outer-columns.ts';
import type { Scalar } from '../relation.ts';
import { argsOf } from '../tree.ts';

type Parameter = Extract<Scalar, { kind: 'column' }>;

/** In `body`, columns 1, 2, ... are the elements, and then the values that it has `captured` from the row. */
export interface Lambda {
  body: Scalar;
  captured: Scalar[];
  volatile: boolean;
}

/** Whether some rows may never need its later operands, which then must not fail. */
function guardsOperands(scalar: Scalar): boolean {
  if (scalar.kind === 'operator') return ['CASE', 'COALESCE', 'AND', 'OR'].includes(scalar.op);
  return scalar.kind === 'function' && scalar.body !== undefined;
}

/** Takes out the largest parts that are the same for every element, to be computed once a row. */
export function toLambda(parameters: Parameter[], expression: Scalar): Lambda {
  const places = new Map(parameters.map(({ id }, at) => [id, at + 1]));
  const varying = new Set<Scalar>();
  let volatile = false;
  const mark = (part: Scalar): boolean => {
    const isVolatile = part.kind === 'function' && part.volatile === true;
    volatile ||= isVolatile;
    const isParameter = part.kind === 'column' && places.has(part.id);
    const varies = argsOf(part).filter(mark).length > 0 || isVolatile || isParameter;
    if (part.kind === 'subquery' && (varies || parameters.some(({ id }) => outerColumns(part.query).has(id))))
      throw new BulkheadError('NOT_SUPPORTED', "A subquery cannot use a lambda's parameter");
    if (varies) varying.add(part);
    return varies;
  };
  mark(expression);

  const captured: Scalar[] = [];
  const capture = (part: Scalar): Scalar => {
    const id = (part.kind === 'column' && places.get(part.id)) || parameters.length + captured.push(part);
    if (part.kind === 'column') places.set(part.id, id);
    return { kind: 'column', type: part.type, id };
  };
  const lift = (part: Scalar, isGuarded: boolean, parent?: Scalar): Scalar => {
    // An open literal that stayed in the body would pin the plan to its value. IN takes only literals.
    if (part.kind === 'literal')
      return part.open && parent?.kind === 'operator' && parent.op !== 'IN' ? capture(part) : part;
    if (part.kind === 'column' || part.kind === 'subquery' || !(isGuarded || varying.has(part))) return capture(part);
    const guards = guardsOperands(part);
    return { ...part, args: part.args.map((arg, at) => lift(arg, isGuarded || (guards && at > 0), part)) };
  };
  return { body: lift(expression, false), captured, volatile };
}

/** The array of its results. */
export function applyLambda({ body, captured, volatile }: Lambda, arrays: Scalar[]): Scalar {
  const args = [...arrays, ...captured];
  return {
    kind: 'function',
    type: arrayType(body.type),
    name: 'array_map',
    args,
    body,
    arrays: arrays.length,
    volatile,
  };
}

/** For a function that is defined by a lambda. */
export function mapElements(arrays: Scalar[], build: (...elements: Scalar[]) => Scalar): Scalar {
  const parameters = arrays.map(
    ({ type }, at): Parameter => ({ kind: 'column', type: elementType(type), id: -1 - at }),
  );
  return applyLambda(toLambda(parameters, build(...parameters)), arrays);
}
