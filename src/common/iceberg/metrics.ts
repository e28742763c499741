/** What a file or a row group says of its columns, packed so that only those which a query uses are ever decoded. */

export interface ColumnMetrics {
  fieldId: number;
  /** Undefined where the writer does not say. */
  nullCount?: number;
  mayHoldNan: boolean;
  /** As bounds.ts reads them. */
  lower?: Buffer;
  upper?: Buffer;
}

/** Where each part of a column's head lies. Its bounds follow. */
const AT = { fieldId: 0, nullCount: 4, nan: 12, lower: 13, upper: 14 } as const;
const HEAD_BYTES = 15;
/** As a length, it stands for no bound. A longer bound is dropped. */
const NO_BOUND = 255;

const lengthOf = (bound?: Buffer): number => Math.min(bound?.length ?? NO_BOUND, NO_BOUND);
const heldBytes = (length: number): number => length % NO_BOUND;

export function packMetrics(columns: readonly ColumnMetrics[]): Buffer {
  const sizeOf = ({ lower, upper }: ColumnMetrics): number =>
    HEAD_BYTES + heldBytes(lengthOf(lower)) + heldBytes(lengthOf(upper));
  const bytes = Buffer.allocUnsafe(columns.reduce((sum, column) => sum + sizeOf(column), 0));
  let at = 0;
  for (const { fieldId, nullCount = -1, mayHoldNan, lower, upper } of columns) {
    bytes.writeInt32LE(fieldId, at + AT.fieldId);
    bytes.writeDoubleLE(nullCount, at + AT.nullCount);
    bytes[at + AT.nan] = Number(mayHoldNan);
    bytes[at + AT.lower] = lengthOf(lower);
    bytes[at + AT.upper] = lengthOf(upper);
    at += HEAD_BYTES;
    for (const bound of [lower, upper]) if (bound && bound.length < NO_BOUND) at += bound.copy(bytes, at);
  }
  return bytes;
}

export function findMetrics(bytes: Buffer, fieldId: number): ColumnMetrics | undefined {
  for (let at = 0; at < bytes.length; ) {
    const lowerLength = bytes[at + AT.lower] as number;
    const upperLength = bytes[at + AT.upper] as number;
    const middle = at + HEAD_BYTES + heldBytes(lowerLength);
    const end = middle + heldBytes(upperLength);
    if (bytes.readInt32LE(at + AT.fieldId) === fieldId) {
      const nullCount = bytes.readDoubleLE(at + AT.nullCount);
      return {
        fieldId,
        nullCount: nullCount < 0 ? undefined : nullCount,
        mayHoldNan: bytes[at + AT.nan] === 1,
        lower: lowerLength === NO_BOUND ? undefined : bytes.subarray(at + HEAD_BYTES, middle),
        upper: upperLength === NO_BOUND ? undefined : bytes.subarray(middle, end),
      };
    }
    at = end;
  }
  return undefined;
}
