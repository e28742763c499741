/** The packets that frame a reply. */
import { type BulkheadError, ERROR_CODES } from '../../../common/errors.ts';
import { PayloadWriter } from '../../../common/mysql/payload.ts';
import { Collation, FieldType } from '../../../common/mysql/protocol.ts';
import { isNested, type TypeKind } from '../../../common/types.ts';
import { MAX_HEADING_LENGTH } from '../../sql/binder/select-list.ts';
import type { ResultColumn } from '../../statements/result.ts';

const MAX_MESSAGE_LENGTH = 4096;
// Clients divide a length by this to count characters.
const UTF8_MAX_BYTES = 4;
const BINARY_FLAG = 0x80;
// In place of a number of decimals, for types that have no fixed number.
const ANY_DECIMALS = 31;

/** Each kind's field type, which decides its form in binary rows, and its display width. */
const FIELDS: Record<TypeKind, readonly [type: number, width: number]> = {
  NULL: [FieldType.NULL, 0],
  BOOLEAN: [FieldType.TINY, 1],
  TINYINT: [FieldType.TINY, 4],
  SMALLINT: [FieldType.SHORT, 6],
  INT: [FieldType.LONG, 11],
  BIGINT: [FieldType.LONGLONG, 20],
  LARGEINT: [FieldType.NEWDECIMAL, 40],
  DECIMAL: [FieldType.NEWDECIMAL, 1],
  FLOAT: [FieldType.FLOAT, 12],
  DOUBLE: [FieldType.DOUBLE, 22],
  DATE: [FieldType.DATE, 10],
  DATETIME: [FieldType.DATETIME, 19],
  TIME: [FieldType.TIME, 10],
  // As for MySQL's TEXT and BLOB, which information_schema calls them.
  STRING: [FieldType.VAR_STRING, 65_535],
  BINARY: [FieldType.VAR_STRING, 65_535],
  ARRAY: [FieldType.VAR_STRING, 65_535],
  MAP: [FieldType.VAR_STRING, 65_535],
  STRUCT: [FieldType.VAR_STRING, 65_535],
  BITMAP: [FieldType.VAR_STRING, 65_535],
  HLL: [FieldType.VAR_STRING, 65_535],
};

export function okPacket(status: number, affectedRows = 0, info = '', insertId = 0n): Buffer {
  const packet = new PayloadWriter().uint(1, 0).lengthEncoded(affectedRows);
  if (insertId < 2 ** 32) packet.lengthEncoded(Number(insertId));
  else
    packet
      .uint(1, 0xfe)
      .uint(4, Number(insertId & 0xffff_ffffn))
      .uint(4, Number(insertId >> 32n));
  packet.uint(2, status).uint(2, 0);
  return (info === '' ? packet : packet.lengthEncodedBytes(info)).finish();
}

/** By status, of which there are only a few. */
const EOF_PACKETS = new Map<number, Buffer>();

export function eofPacket(status: number): Buffer {
  const packet = EOF_PACKETS.get(status) ?? new PayloadWriter().uint(1, 0xfe).uint(2, 0).uint(2, status).finish();
  EOF_PACKETS.set(status, packet);
  return packet;
}

export function errorPacket(error: BulkheadError): Buffer {
  const [number, sqlState] = ERROR_CODES[error.code];
  const message = error.message.slice(0, MAX_MESSAGE_LENGTH);
  return new PayloadWriter().uint(1, 0xff).uint(2, number).bytes(`#${sqlState}${message}`).finish();
}

export function columnPacket({ name, type, origin, maxLength }: ResultColumn): Buffer {
  const [fieldType, width] = FIELDS[type.kind];
  const fraction = type.scale > 0 ? 1 + (type.kind === 'DECIMAL' ? 0 : type.scale) : 0;
  const isText = type.kind === 'STRING' || isNested(type);
  const packet = new PayloadWriter();
  const shownName = name.slice(0, MAX_HEADING_LENGTH);
  const { database = '', alias = '', table = '', column = '' } = origin ?? {};
  const length = isText
    ? Math.min((maxLength ?? width) * UTF8_MAX_BYTES, 0x7fff_ffff)
    : width + type.precision + fraction;
  for (const text of ['def', database, alias, table, shownName, column]) packet.lengthEncodedBytes(text);
  return packet
    .lengthEncoded(12)
    .uint(2, isText ? Collation.UTF8MB4_GENERAL_CI : Collation.BINARY)
    .uint(4, length)
    .uint(1, fieldType)
    .uint(2, isText ? 0 : BINARY_FLAG)
    .uint(1, type.kind === 'FLOAT' || type.kind === 'DOUBLE' ? ANY_DECIMALS : type.scale)
    .uint(2, 0)
    .finish();
}
