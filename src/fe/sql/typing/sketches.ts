import type { Type } from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { literal } from './literals.ts';

/** A BITMAP or an HLL of no values. */
export const emptySketch = (type: Type): Scalar => literal(type, Buffer.of(0));

/** The aggregate that unites values of BITMAP or HLL, or counts their union if its type is BIGINT. */
export const unionOf = (type: Type): string => `${type.kind.toLowerCase()}_union`;
