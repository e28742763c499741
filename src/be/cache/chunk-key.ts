// A chunk's key is a JSON array that says all there is to know about it, so two chunks can never share one:
//   [scope, object key, version, object size, row group, rows, field id, name, kind, precision, scale, default]
// A nested, derived or Iceberg column has one more item: an object with its whole type, expression or field.
// The engine joins a prefix, the row group and its rows, and a suffix.
import { createHash } from 'node:crypto';
import type { TypeKind } from '../../common/types.ts';
import { Expr, Literal, Type } from '../../generated/plan.ts';
import { Constants, type DataObject, IcebergField, type TableColumn } from '../../generated/table.ts';
import { sourceOf } from './derived-columns.ts';

type ObjectIdentity = Pick<DataObject, 'key' | 'version' | 'sizeBytes' | 'constants'>;

export interface ChunkIdentity {
  scope: string;
  object: ObjectIdentity;
  rowGroup: number;
  rows: number;
  column: TableColumn;
}

type KeyParts = [
  string,
  string,
  string,
  number,
  number,
  number,
  number,
  string,
  TypeKind,
  number,
  number,
  string,
  Extras?,
];

interface Extras {
  type?: string;
  derivation?: string;
  edition?: number;
  iceberg?: string;
}

/** Raise it when a kernel that derives columns changes its results, as chunks on disk outlive an upgrade. */
const DERIVATION_EDITION = 1;

const base64Of = (message: { finish(): Uint8Array }): string => Buffer.from(message.finish()).toString('base64');

/** Names a store together with whatever grants access to it, and reveals neither. */
export function scopeOf(...identity: string[]): string {
  return createHash('sha256').update(JSON.stringify(identity)).digest('base64url').slice(0, 22);
}

export function keyPrefix(scope: string, { key, version, sizeBytes, constants }: ObjectIdentity): string {
  const variant = constants ? version + base64Of(Constants.encode(constants)) : version;
  return `["${scope}",${JSON.stringify(key)},${JSON.stringify(variant)},${sizeBytes},`;
}

export function keySuffix(given: Omit<TableColumn, 'bounds'>): string {
  const { fieldId, name, type, missing, iceberg } = sourceOf(given);
  // A column with a field id keeps its chunks when it is renamed.
  const column = `${fieldId},${JSON.stringify(fieldId === 0 ? name : '')}`;
  const fallback = missing ? base64Of(Literal.encode(missing)) : '';
  const extras: Extras | undefined = (type?.members ?? given.derivation ?? iceberg) && {
    type: type?.members && base64Of(Type.encode(type)),
    derivation: given.derivation && base64Of(Expr.encode(given.derivation)),
    edition: given.derivation && DERIVATION_EDITION,
    iceberg: iceberg && base64Of(IcebergField.encode(iceberg)),
  };
  const more = extras ? `,${JSON.stringify(extras)}` : '';
  return `,${column},"${type?.kind}",${type?.precision},${type?.scale},"${fallback}"${more}]`;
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

/** For a key of the cluster's own store. */
export function parseChunkKey(text: string): ChunkIdentity {
  const [
    scope,
    key,
    version,
    sizeBytes,
    rowGroup,
    rows,
    fieldId,
    name,
    kind,
    precision,
    scale,
    fallback,
    extras,
  ]: KeyParts = JSON.parse(text);
  const missing = fallback ? Literal.decode(Buffer.from(fallback, 'base64')) : undefined;
  const stored = extras?.type ? Type.decode(Buffer.from(extras.type, 'base64')) : { kind, precision, scale };
  const derivation = extras?.derivation ? Expr.decode(Buffer.from(extras.derivation, 'base64')) : undefined;
  const column = {
    fieldId,
    name,
    type: derivation?.terms.at(-1)?.type ?? stored,
    missing,
    bounds: undefined,
    derivation,
  };
  return { scope, object: { key, version, sizeBytes }, rowGroup, rows, column };
}
