/** Doris's kinds of mask. */
import { isPacked, type Type } from '../../common/types.ts';
import type { MaskName } from './guard.ts';
import { isAddress } from './typing/addresses.ts';
import { isJson } from './typing/json-value.ts';
import { hasDate, isNumeric, isText } from './typing/kinds.ts';

interface MaskKind {
  /** Over the column `c`. Undefined if it does not suit the type. */
  sqlFor(type: Type): string | undefined;
  /** Otherwise it gives a value of the column's type. */
  givesText?: boolean;
}

const ofText = (sql: string): MaskKind => ({
  sqlFor: (type) => (isPacked(type) ? undefined : sql.replaceAll('$', 'CAST(c AS STRING)')),
  givesText: true,
});

function defaultFor(type: Type): string {
  if (isNumeric(type)) return '0';
  if (hasDate(type)) return "'1970-01-01'";
  return isText(type) && !isJson(type) && !isAddress(type) ? "''" : 'NULL';
}

export const MASKS: Record<MaskName, MaskKind> = {
  MASK_REDACT: ofText("REGEXP_REPLACE(MASK($, 'X', 'x', '0'), '[^[:ascii:]]', 'x')"),
  MASK_SHOW_LAST_4: ofText("LPAD(RIGHT($, 4), CHAR_LENGTH($), 'X')"),
  MASK_SHOW_FIRST_4: ofText("RPAD(LEFT($, 4), CHAR_LENGTH($), 'X')"),
  MASK_HASH: ofText('SHA2($, 256)'),
  MASK_DATE_SHOW_YEAR: { sqlFor: (type) => (hasDate(type) ? "DATE_TRUNC(c, 'year')" : undefined) },
  MASK_DEFAULT: { sqlFor: defaultFor },
  MASK_NULL: { sqlFor: () => 'NULL' },
  MASK_NONE: { sqlFor: () => 'c' },
};
