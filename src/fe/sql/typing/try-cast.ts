import { sameType, type Type } from '../../../common/types.ts';
import { toTemplate } from '../duckdb/generate.ts';
import type { Scalar } from '../relation.ts';
import { duckdbCall } from './build.ts';
import { castTo } from './cast.ts';
import { isText } from './kinds.ts';

/** As `castTo`, but a number outside the type's range gives NULL too. */
export function tryCast(value: Scalar, type: Type): Scalar {
  if (sameType(value.type, type) || isText(type)) return castTo(value, type);
  const cast = toTemplate(castTo({ kind: 'column', type: value.type, id: 1 }, type));
  return duckdbCall('try_cast', type, `invoke(lambda given: try(${cast.replaceAll('$1', 'given')}), $1)`, value);
}
