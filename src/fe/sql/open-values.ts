/**
 * Lets one plan serve many values of its parameters. Where a condition compares with a parameter, the binder makes an
 * open literal. Reading its `value` pins the parameter, so a rewrite that knows nothing of this stays right.
 */
import { sameType, type Value } from '../../common/types.ts';
import type { Constant, ExpressionContext } from './bind-context.ts';
import type { Operator, Scalar } from './relation.ts';
import { sameScalar } from './tree.ts';
import type { Literal } from './typing/literals.ts';

export type OpeningContext = ExpressionContext & { openValues?: OpenValues };

/** The binder's own typing of one comparison. It must not hold on to the statement. */
export type BindTest = (parameters: readonly Constant[]) => Scalar;

const CONNECTIVES: ReadonlySet<Operator> = new Set(['AND', 'OR', 'NOT', 'COALESCE']);
const COMPARISONS: ReadonlySet<Operator> = new Set([
  'EQUAL',
  'NOT_EQUAL',
  'LESS',
  'LESS_EQUAL',
  'GREATER',
  'GREATER_EQUAL',
  'IN',
]);

function sameConstant(left: Constant, right: Constant): boolean {
  return sameScalar({ kind: 'literal', ...left }, { kind: 'literal', ...right });
}

/** Whether `fresh` is `kept` but for the values of its open literals, which go to `values`. */
function match(kept: Scalar, fresh: Scalar, values: Value[]): boolean {
  if (kept === fresh) return true;
  if (kept.kind === 'literal' && kept.open) {
    if (fresh.kind !== 'literal' || fresh.value === null || !sameType(kept.type, fresh.type)) return false;
    values[kept.open.index] = fresh.value;
    return true;
  }
  if (kept.kind !== 'operator' || fresh.kind !== 'operator') return sameScalar(kept, fresh);
  if (kept.op !== fresh.op || kept.args.length !== fresh.args.length || !sameType(kept.type, fresh.type)) return false;
  return kept.args.every((arg, at) => match(arg, fresh.args[at] as Scalar, values));
}

/** What one plan has made of the parameters that it was made with. */
export class OpenValues {
  readonly #given: readonly Constant[];
  readonly #pinned = new Set<number>();
  readonly #tests: { bind: BindTest; bound: Scalar }[] = [];
  /** The values of the open literals in the execution that made the plan. */
  readonly samples: Value[] = [];

  constructor(given: readonly Constant[]) {
    this.#given = given;
  }

  /** For the binder's other uses of a parameter. Reading one pins it. */
  get parameters(): readonly Constant[] {
    const get = (given: readonly Constant[], key: string | symbol): unknown => {
      if (typeof key === 'string' && /^\d+$/.test(key) && Number(key) < given.length) this.#pinned.add(Number(key));
      return Reflect.get(given, key);
    };
    return new Proxy(this.#given, { get });
  }

  /** `bind` reads just the parameters at `positions`. */
  test(positions: readonly number[], bind: BindTest): Scalar {
    const unpinned = [...positions];
    const pin = (): void => {
      for (const at of unpinned.splice(0)) this.#pinned.add(at);
    };
    const opened = (scalar: Scalar): Scalar => {
      if (scalar.kind !== 'operator') return scalar;
      if (CONNECTIVES.has(scalar.op)) return { ...scalar, args: scalar.args.map(opened) };
      if (!COMPARISONS.has(scalar.op)) return scalar;
      const args = scalar.args.map((arg) => (arg.kind === 'literal' ? this.#open(arg, pin) : arg));
      return { ...scalar, args };
    };
    const bound = opened(bind(this.#given));
    this.#tests.push({ bind, bound });
    return bound;
  }

  /** The values of the open literals, unless these parameters would have been bound or planned in another way. */
  valuesFor(parameters: readonly Constant[]): Value[] | undefined {
    for (const at of this.#pinned) {
      if (!sameConstant(this.#given[at] as Constant, parameters[at] as Constant)) return undefined;
    }
    const values = this.samples.slice();
    try {
      for (const { bind, bound } of this.#tests) if (!match(bound, bind(parameters), values)) return undefined;
    } catch {
      // Binding afresh raises it in its turn.
      return undefined;
    }
    return values;
  }

  #open(given: Literal, pin: () => void): Literal {
    const { type, value } = given;
    if (value === null) return given;
    return {
      kind: 'literal',
      type,
      open: { index: this.samples.push(value) - 1, sample: value },
      get value() {
        pin();
        return value;
      },
    };
  }
}
