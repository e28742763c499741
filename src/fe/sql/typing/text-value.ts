import { isPacked, isSketch, type Type, type Value } from '../../../common/types.ts';
import { castLiteral } from './cast-literal.ts';
import { isFloating } from './kinds.ts';
import { stringLiteral } from './literals.ts';

const REAL = /^[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf|infinity)$|^nan$/i;

const EMPTY: Partial<Record<Type['kind'], string>> = { ARRAY: '[]', MAP: '{}' };

export function parseReal(text: string): number {
  return Number(text.replace(/inf(inity)?$/i, 'Infinity'));
}

function narrowed(value: number, type: Type): number | null {
  const stored = type.kind === 'FLOAT' ? Math.fround(value) : value;
  return Number.isFinite(stored) === Number.isFinite(value) ? stored : null;
}

/** Reads a value as a result shows it or a DEFAULT gives it. Null when the text spells no value of the type. */
export function valueFromText(text: string, type: Type): Value {
  if (isSketch(type)) return text === '' ? Buffer.of(0) : null;
  // Only the engine reads other nested values.
  if (isPacked(type)) return text.replace(/\s/g, '') === EMPTY[type.kind] ? Buffer.alloc(0) : null;
  if (isFloating(type)) return REAL.test(text) ? narrowed(parseReal(text), type) : null;
  if (type.kind === 'BOOLEAN' && /^(?:true|false)$/i.test(text)) return BigInt(/true/i.test(text));
  return castLiteral(stringLiteral(text), type) ?? null;
}
