/** A scan of a table's files gives this BIGINT column without reading anything, as table.proto describes it. */
export const ROW_ID_FIELD_ID = 0xfffffffe;

/** As kRowPositionBits in native/column/row_set.h. No row group of a table has more rows than these can number. */
export const ROW_POSITION_BITS = 17;
