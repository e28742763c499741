/** A load reads this column of a Parquet file to learn each row's origin, as table.proto describes it for text. */
export const ORIGIN_FIELD_ID = 0xffffffff;

/** As kOriginLineBits in native/load/load_limits.h. */
const ROW_BITS = 40n;

export function originOf(filePosition: number, rowNumber: number): bigint {
  return (BigInt(filePosition) << ROW_BITS) + BigInt(rowNumber);
}
