// A chunk's key is a JSON array that says all there is to know about it, so two chunks can never share one:
//   [scope, object key, version, object size, row group, rows, field id, name, kind, precision, scale, default]
// The engine joins a prefix, the row group and its rows, and a suffix.
import { createHash } from 'node:crypto';
import type { TypeKind } from '../../common/types.ts';
import { Literal } from '../../generated/plan.ts';
import type { DataObject, TableColumn } from '../../generated/table.ts';

type ObjectIdentity = Pick<DataObject, 'key' | 'version' | 'sizeBytes'>;

export interface ChunkIdentity {
  scope: string;
  object: ObjectIdentity;
  rowGroup: number;
  rows: number;
  column: TableColumn;
}

type KeyParts = [string, string, string, number, number, number, number, string, TypeKind, number, number, string];

/** Names a store together with whatever grants access to it, and reveals neither. */
export function scopeOf(...identity: string[]): string {
  return createHash('sha256').update(JSON.stringify(identity)).digest('base64url').slice(0, 22);
}

export function keyPrefix(scope: string, { key, version, sizeBytes }: ObjectIdentity): string {
  return `["${scope}",${JSON.stringify(key)},${JSON.stringify(version)},${sizeBytes},`;
}

export function keySuffix({ fieldId, name, type, missing }: Omit<TableColumn, 'bounds'>): string {
  // A column with a field id keeps its chunks when it is renamed.
  const column = `${fieldId},${JSON.stringify(fieldId === 0 ? name : '')}`;
  const fallback = missing ? Buffer.from(Literal.encode(missing).finish()).toString('base64') : '';
  return `,${column},"${type?.kind}",${type?.precision},${type?.scale},"${fallback}"]`;
}

export function chunkKey({ scope, object, rowGroup, rows, column }: ChunkIdentity): string {
  return `${keyPrefix(scope, object)}${rowGroup},${rows}${keySuffix(column)}`;
}

/** A split's deleted rows are kept in memory under its prefix too, and so leave with its file. */
export const deletesSuffix = (id: string): string => `,"${id}"]`;

export function deletesKey(scope: string, object: ObjectIdentity, rowGroup: number, rows: number, id: string): string {
  return `${keyPrefix(scope, object)}${rowGroup},${rows}${deletesSuffix(id)}`;
}

/** For a key of the cluster's own store, whose objects' keys need no escapes. */
export function objectKeyOf(key: string): string {
  const start = key.indexOf('","') + 3;
  return key.slice(start, key.indexOf('"', start));
}

/** Tests, without parsing it, whether a key is of that scope and, if any are given, of one of those objects. */
export function keyFilter(scope: string, objectKeys: readonly string[]): (key: string) => boolean {
  const start = `["${scope}",`;
  const objects = new Set(objectKeys);
  return (key) => key.startsWith(start) && (objects.size === 0 || objects.has(objectKeyOf(key)));
}

export function parseChunkKey(text: string): ChunkIdentity {
  const [scope, key, version, sizeBytes, rowGroup, rows, fieldId, name, kind, precision, scale, fallback]: KeyParts =
    JSON.parse(text);
  const missing = fallback ? Literal.decode(Buffer.from(fallback, 'base64')) : undefined;
  const column = { fieldId, name, type: { kind, precision, scale }, missing, bounds: undefined };
  return { scope, object: { key, version, sizeBytes }, rowGroup, rows, column };
}
