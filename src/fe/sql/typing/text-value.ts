import type { Type, Value } from '../../../common/types.ts';
import { castLiteral } from './cast-literal.ts';
import { isFloating } from './kinds.ts';
import { stringLiteral } from './literals.ts';

const REAL = /^[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf|infinity)$|^nan$/i;

export function parseReal(text: string): number {
  return Number(text.replace(/inf(inity)?$/i, 'Infinity'));
}

/** Reads a value as a result shows it or a DEFAULT gives it. Null when the text spells no value of the type. */
export function valueFromText(text: string, type: Type): Value {
  if (isFloating(type)) return REAL.test(text) ? parseReal(text) : null;
  if (type.kind === 'BOOLEAN' && /^(?:true|false)$/i.test(text)) return BigInt(/true/i.test(text));
  return castLiteral(stringLiteral(text), type) ?? null;
}
