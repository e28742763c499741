import { encodeStruct, type Field, i32, i64, list, numberIn, struct, text } from '../../../common/thrift.ts';
import { duckdbTypeName, isNested, MAX_DECIMAL_PRECISION, type Type } from '../../../common/types.ts';
import type { Literal } from '../../../generated/plan.ts';
import type { ExternalStore } from '../../../generated/table.ts';
import type { ByteRange } from '../../../storage/object-store.ts';
import { damageMessage } from './checksums.ts';
import { CHUNK, CHUNK_METADATA, type ColumnChunk, FILE, MAGIC, ROW_GROUP, trailerOf } from './footer.ts';
import { nestedExpression, type Part, schemaOf } from './nested-excerpt.ts';
import { ELEMENT, type FileColumn } from './schema.ts';
import { decimalText } from './wide-decimal.ts';

export interface FetchedChunk extends ColumnChunk {
  /** Its bytes, in order. */
  pieces: Buffer[];
}

export interface WantedColumn {
  type: Type;
  /** Undefined when the file lacks the column, which then has the value `missing` throughout. */
  part: Part | undefined;
  /** One for each of the part's leaves. */
  chunks: FetchedChunk[];
  missing?: Literal | undefined;
}

/** Where a chunk lies in an excerpt. With no checksum, those of its pages are verified, if they have any. */
export interface ChunkCheck extends ByteRange {
  checksum: number | undefined;
  /** For when it fails. */
  message: string;
}

/**
 * A small Parquet file made of a few column chunks of one row group. DuckDB decodes it without parsing the whole
 * footer again, and sees neither the writer's statistics nor its column names.
 */
export interface Excerpt {
  pieces: Buffer[];
  /** One SQL expression for each wanted column, over the excerpt's columns. */
  expressions: string[];
  checks: ChunkCheck[];
}

const [REQUIRED, OPTIONAL] = [0, 1];
const PLAIN = 0;
const RANGES: Partial<Record<Type['kind'], string>> = {
  DATE: "DATE '0000-01-01' AND DATE '9999-12-31'",
  DATETIME: "TIMESTAMP '0000-01-01' AND TIMESTAMP '9999-12-31 23:59:59.999999'",
};

function schemaElement({ name, column: { element, annotations, isOptional } }: Part): Field {
  const copied = (id: number): Field | undefined => {
    const value = numberIn(element, id);
    return value === undefined ? undefined : i32(value);
  };
  return struct({
    [ELEMENT.type]: copied(ELEMENT.type),
    [ELEMENT.typeLength]: copied(ELEMENT.typeLength),
    [ELEMENT.repetition]: i32(isOptional ? OPTIONAL : REQUIRED),
    [ELEMENT.name]: text(name),
    ...annotations,
  });
}

function chunkMetadata(chunk: ColumnChunk, name: string, offset: number, valueCount: number): Field {
  // The reader takes the pages as they come, so the first may be a dictionary.
  const metadata = struct({
    [CHUNK_METADATA.type]: i32(numberIn(chunk.column.element, ELEMENT.type) ?? 0),
    [CHUNK_METADATA.encodings]: list([i32(PLAIN)]),
    [CHUNK_METADATA.path]: list([text(name)]),
    [CHUNK_METADATA.codec]: i32(chunk.codec),
    [CHUNK_METADATA.valueCount]: i64(valueCount),
    [CHUNK_METADATA.uncompressedBytes]: i64(chunk.uncompressedBytes),
    [CHUNK_METADATA.compressedBytes]: i64(chunk.range.length),
    [CHUNK_METADATA.dataOffset]: i64(offset),
  });
  return struct({ [CHUNK.fileOffset]: i64(0), [CHUNK.metadata]: metadata });
}

/** Where instants are moved to. */
export type Zone = Pick<ExternalStore, 'zoneName' | 'zoneOffsetSeconds'>;

function wallClock(utc: string, { zoneName, zoneOffsetSeconds }: Zone): string {
  if (zoneName) return `timezone('${zoneName.replaceAll("'", "''")}', make_timestamptz(epoch_us(${utc})))`;
  return zoneOffsetSeconds ? `${utc} + to_seconds(${zoneOffsetSeconds})` : utc;
}

/** For a column that has been widened since: what gives the value of our CAST, where DuckDB's would give another. */
function beforeWidening(name: string, { type: stored }: FileColumn, type: Type): string {
  if (stored.kind === 'FLOAT' && type.kind === 'DOUBLE') return `CAST(${name} AS VARCHAR)`;
  if (type.kind !== 'STRING') return name;
  if (stored.kind === 'DECIMAL') return `CAST(${name} AS DECIMAL(${MAX_DECIMAL_PRECISION}, ${stored.scale}))`;
  const format = { DATE: '-%m-%d', DATETIME: '-%m-%d %H:%M:%S' }[stored.kind as string];
  return format ? `lpad(CAST(year(${name}) AS VARCHAR), 4, '0') || strftime(${name}, '${format}')` : name;
}

function expression(name: string, column: FileColumn, type: Type, zone: Zone): string {
  const own = column.fieldId === undefined || column.isInstant ? name : beforeWidening(name, column, type);
  const stored = column.rescale?.replaceAll('$1', name) ?? own;
  const value = `CAST(${column.isInstant ? wallClock(stored, zone) : stored} AS ${duckdbTypeName(type)})`;
  const range = RANGES[type.kind];
  if (range === undefined) return value;
  return `CASE WHEN ${value} NOT BETWEEN ${range} THEN error('a date is outside the years 0 to 9999') ELSE ${value} END`;
}

function expressionFor(part: Part, zone: Zone): string {
  if (part.members.length === 0) return expression(part.name, part.column, part.type, zone);
  return nestedExpression(part, (value, { column, type }) => {
    const sql = expression(value, column, type, zone);
    return sql === `CAST(${value} AS ${duckdbTypeName(type)})` ? undefined : sql;
  });
}

function constant({ exact, real, text: bytes }: Literal, type: Type): string {
  if (bytes !== undefined) return `${type.kind === 'STRING' ? 'decode' : ''}(unhex('${bytes.toString('hex')}'))`;
  if (exact === undefined) return real === undefined ? 'NULL' : `'${real}'`;
  const digits = BigInt(exact);
  if (type.kind === 'DATE') return `DATE '1970-01-01' + ${digits}`;
  if (type.kind === 'DATETIME') return `make_timestamp(${digits})`;
  return type.kind === 'DECIMAL' ? `'${decimalText(digits, type.scale)}'` : `'${digits}'`;
}

/** With no chunks at all, there are no pieces. */
export function makeExcerpt(url: string, wanted: readonly WantedColumn[], rows: number, zone: Zone = {}): Excerpt {
  const pieces: Buffer[] = [MAGIC];
  const elements: Field[] = [];
  const chunks: Field[] = [];
  const checks: ChunkCheck[] = [];
  let offset = MAGIC.length;
  let uncompressedBytes = 0;
  const expressions = wanted.map(({ type, part: unnamed, chunks: leaves, missing = {} }, index) => {
    if (!unnamed) return `CAST(${constant(missing, type)} AS ${isNested(type) ? 'BLOB' : duckdbTypeName(type)})`;
    const part = { ...unnamed, name: `c${index}` };
    elements.push(...schemaOf(part, schemaElement));
    for (const chunk of leaves) {
      chunks.push(chunkMetadata(chunk, part.name, offset, isNested(type) ? chunk.valueCount : rows));
      pieces.push(...chunk.pieces);
      checks.push({ offset, length: chunk.range.length, checksum: chunk.checksum, message: damageMessage(url, chunk) });
      offset += chunk.range.length;
      uncompressedBytes += chunk.uncompressedBytes;
    }
    return expressionFor(part, zone);
  });
  if (chunks.length === 0) return { pieces: [], expressions, checks };

  const root = struct({
    [ELEMENT.name]: text('excerpt'),
    [ELEMENT.childCount]: i32(wanted.filter(({ part }) => part).length),
  });
  const rowGroup = struct({
    [ROW_GROUP.columns]: list(chunks),
    [ROW_GROUP.totalBytes]: i64(uncompressedBytes),
    [ROW_GROUP.rowCount]: i64(rows),
  });
  const footer = encodeStruct(
    struct({
      [FILE.version]: i32(1),
      [FILE.schema]: list([root, ...elements]),
      [FILE.rowCount]: i64(rows),
      [FILE.rowGroups]: list([rowGroup]),
    }).value,
  );
  return { pieces: [...pieces, footer, trailerOf(footer)], expressions, checks };
}
