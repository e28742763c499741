import { isUtf8 } from 'node:buffer';
import { BulkheadError } from '../../common/errors.ts';

/** SQL as a client sent it. */
export function textOf(sql: string | Uint8Array): string {
  if (typeof sql === 'string') return sql;
  if (!isUtf8(sql)) throw new BulkheadError('SYNTAX', "The SQL is not valid UTF-8; write bytes as x'...'");
  return Buffer.from(sql.buffer, sql.byteOffset, sql.length).toString();
}
