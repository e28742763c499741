import { duckdbTypeName, type Type } from '../../common/types.ts';
import type { ExpressionContext } from '../sql/bind-context.ts';
import type { Scalar } from '../sql/relation.ts';
import { duckdbCall } from '../sql/typing/build.ts';
import { castTo } from '../sql/typing/cast.ts';
import { coalesce } from '../sql/typing/conditional.ts';
import { hasDate, isInteger, STRING } from '../sql/typing/kinds.ts';
import { tryCast } from '../sql/typing/try-cast.ts';
import { inSessionZone } from '../sql/typing/zoned-text.ts';

const INTEGER_TEXT = `CASE lower(trim($1)) WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE $1 END`;

const DASHED_DATE = String.raw`regexp_replace($1, '^\s*(\d{4})[-/.]?(\d\d?)[-/.]?(\d\d?)[ T]?(.*?)\s*$', '\1-\2-\3 \4')`;
const DELIMITED_DATETIME = String.raw`regexp_replace(${DASHED_DATE}, ' (\d\d)(\d\d)(\d\d)', ' \1:\2:\3')`;

/** What the sink stores for `value`, which it reads in more spellings than CAST does. It does not matter for a bad value. */
export function storedValue(value: Scalar, type: Type, context: ExpressionContext): Scalar {
  if (value.type.kind !== 'STRING') return tryCast(value, type);
  if (isInteger(type)) return duckdbCall('cast', type, `TRY_CAST(${INTEGER_TEXT} AS ${duckdbTypeName(type)})`, value);
  if (!hasDate(type)) return castTo(value, type);
  const respelled = inSessionZone(duckdbCall('respell', STRING, DELIMITED_DATETIME, value), context);
  return coalesce(castTo(value, type), castTo(respelled, type));
}
