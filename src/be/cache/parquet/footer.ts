import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import { BulkheadError, messageOf } from '../../../common/errors.ts';
import { MAX_PARQUET_CHUNK_BYTES, MAX_PARQUET_FOOTER_BYTES } from '../../../common/limits.ts';
import { numberIn, type Struct, structIn, ThriftReader, textIn, WIRE } from '../../../common/thrift.ts';
import { type Type, typeName } from '../../../common/types.ts';
import type { TableColumn } from '../../../generated/table.ts';
import type { ByteRange } from '../../../storage/object-store.ts';
import { asField, findField } from './iceberg-fields.ts';
import { hasShapeOf, leavesOf, type Part, partOf } from './nested-excerpt.ts';
import { columnsOf, type FileColumn } from './schema.ts';

export const MAGIC = Buffer.from('PAR1');
/** The footer's length, then the magic. */
const TRAILER_BYTES = 8;
/** About a quarter of a millisecond of parsing. */
const BYTES_BETWEEN_YIELDS = 32 * 1024;
const CHUNKS_BETWEEN_YIELDS = 256;

export const FILE = { version: 1, schema: 2, rowCount: 3, rowGroups: 4, properties: 5 } as const;
const PROPERTY = { key: 1, value: 2 } as const;
/** In our own files: the CRC-32 of each column chunk, row group by row group, in hexadecimal. */
const CHECKSUMS_PROPERTY = 'bulkhead.chunk_crc32';
const CHECKSUM_DIGITS = 8;
export const ROW_GROUP = { columns: 1, totalBytes: 2, rowCount: 3 } as const;
export const CHUNK = { filePath: 1, fileOffset: 2, metadata: 3, crypto: 8 } as const;
export const CHUNK_METADATA = {
  type: 1,
  encodings: 2,
  path: 3,
  codec: 4,
  valueCount: 5,
  uncompressedBytes: 6,
  compressedBytes: 7,
  dataOffset: 9,
  dictionaryOffset: 11,
  statistics: 12,
} as const;

export function badParquet(url: string, why: string): BulkheadError {
  return new BulkheadError('BAD_DATA', `Cannot read ${url} as Parquet: ${why}`);
}

export function trailerOf(footer: Buffer): Buffer {
  const length = Buffer.alloc(TRAILER_BYTES - MAGIC.length);
  length.writeUInt32LE(footer.length);
  return Buffer.concat([length, MAGIC]);
}

/** One leaf of one row group, as the file stores it. */
export interface ColumnChunk {
  /** The leaf, under the name of its column. */
  column: FileColumn;
  /** With NULLs, and for a nested column with empty lists. */
  valueCount: number;
  rowGroup: number;
  range: ByteRange;
  /** The CRC-32 of that range, if the file is ours and has checksums. */
  checksum: number | undefined;
  codec: number;
  uncompressedBytes: number;
}

interface RowGroupIndex {
  rowCount: number;
  /** Where each column chunk's metadata starts in the footer. It is parsed only if a query needs it. */
  chunkOffsets: Uint32Array;
}

interface Contents {
  schema: Struct[];
  rowGroups: RowGroupIndex[];
  checksums: string | undefined;
}

/** Reads a range of the object. */
type ReadRange = (range: ByteRange) => Promise<Buffer>;

/** For a reader whose memory and time on the event loop are charged. */
export interface FooterHooks {
  beforeRead(bytes: number): void;
  /** Before each step of parsing. */
  pause(): Promise<void>;
}

/** What a Parquet file says of itself. Scans ignore its statistics, because other writers' can be wrong. */
export class Footer {
  readonly url: string;
  readonly columns: readonly FileColumn[];
  readonly #rowGroups: readonly RowGroupIndex[];
  readonly #data: Buffer;
  readonly #dataEnd: number;
  readonly #leafCount: number;
  readonly #checksums: string | undefined;
  readonly #byFieldId = new Map<number | undefined, FileColumn>();
  readonly #byName = new Map<string, FileColumn>();

  private constructor(url: string, data: Buffer, dataEnd: number, { schema, rowGroups, checksums }: Contents) {
    const { columns, leafCount } = columnsOf(schema);
    if (rowGroups.some((group) => group.chunkOffsets.length !== leafCount)) {
      throw new Error('a row group does not match the schema');
    }
    this.url = url;
    this.columns = columns;
    this.#rowGroups = rowGroups;
    this.#data = data;
    this.#dataEnd = dataEnd;
    this.#leafCount = leafCount;
    this.#checksums = checksums;
    // Later entries win: an exact name beats one in another case, and the first of two equal names beats the second.
    for (const column of columns.toReversed()) this.#byName.set(column.name.toLowerCase(), column);
    for (const column of columns.toReversed()) this.#byName.set(column.name, column);
    for (const column of columns) this.#byFieldId.set(column.fieldId, column);
  }

  /** The chunks have checksums only if the footer's own is given: other tools may copy ours into files that differ. */
  static async fetch(
    url: string,
    sizeBytes: number,
    read: ReadRange,
    checksum?: number,
    hooks?: FooterHooks,
  ): Promise<Footer> {
    const data = await fetchFooterBytes(url, sizeBytes, (range) => {
      hooks?.beforeRead(range.length);
      return read(range);
    });
    await hooks?.pause();
    if (checksum !== undefined && crc32(data) !== checksum) {
      throw new BulkheadError('BAD_DATA', `The file ${url} is damaged: its footer does not match its checksum`);
    }
    try {
      const contents = await parse(data, checksum !== undefined, hooks?.pause);
      return new Footer(url, data, sizeBytes - TRAILER_BYTES - data.length, contents);
    } catch (error) {
      throw badParquet(url, `its footer is damaged (${messageOf(error)})`);
    }
  }

  /** Roughly what it keeps in memory. */
  get memoryBytes(): number {
    return this.#data.buffer.byteLength + 1024 * this.#leafCount + 256 * this.#rowGroups.length;
  }

  get rowCounts(): number[] {
    return this.#rowGroups.map((group) => group.rowCount);
  }

  rowCount(rowGroup: number): number | undefined {
    return this.#rowGroups[rowGroup]?.rowCount;
  }

  /** By field id, or by name when that is 0. */
  find({
    fieldId,
    name,
    iceberg,
    type,
  }: Pick<TableColumn, 'fieldId' | 'name'> & Partial<TableColumn>): FileColumn | undefined {
    if (iceberg) {
      const column = this.#byFieldId.get(iceberg.id) ?? findField(this.columns, iceberg);
      return column && asField(column, iceberg, type as Type);
    }
    if (fieldId !== 0) return this.#byFieldId.get(fieldId);
    return this.#byName.get(name) ?? this.#byName.get(name.toLowerCase());
  }

  /** What must be fetched to read a column as `type`. */
  locate(rowGroup: number, column: FileColumn, type: Type): { part: Part; chunks: ColumnChunk[] } {
    const part = !column.unreadable && hasShapeOf(column, type) && partOf('', column, type);
    if (!part)
      throw badParquet(
        this.url,
        `column ${column.name} cannot be read: ${column.unreadable || `it is ${typeName(column.type)}`}`,
      );
    return { part, chunks: leavesOf(part).map((leaf) => this.chunk(rowGroup, { ...leaf, name: column.name })) };
  }

  chunk(rowGroup: number, column: FileColumn): ColumnChunk {
    const fail = (why: string): BulkheadError => badParquet(this.url, `column ${column.name} ${why}`);
    const chunk = this.#describe(rowGroup, column);
    if (chunk.has(CHUNK.crypto)) throw fail('is encrypted');
    if ((chunk.get(CHUNK.filePath)?.value as Buffer | undefined)?.length) throw fail('is stored in another file');
    const number = (id: number): number => numberIn(structIn(chunk, CHUNK.metadata), id) ?? -1;
    // Writers put 0 in either offset when there is no such page.
    const starts = [number(CHUNK_METADATA.dictionaryOffset), number(CHUNK_METADATA.dataOffset)];
    const offset = Math.min(...starts.filter((start) => start >= MAGIC.length));
    const length = number(CHUNK_METADATA.compressedBytes);
    if (length <= 0 || offset + length > this.#dataEnd) throw fail(`of row group ${rowGroup} lies outside the file`);
    const uncompressedBytes = Math.max(length, number(CHUNK_METADATA.uncompressedBytes));
    if (uncompressedBytes > MAX_PARQUET_CHUNK_BYTES) {
      const limit = `${MAX_PARQUET_CHUNK_BYTES / 2 ** 30} GiB`;
      throw fail(`holds more than ${limit} in one row group; write the file with smaller row groups`);
    }
    const at = (rowGroup * this.#leafCount + column.leaf) * CHECKSUM_DIGITS;
    const digits = this.#checksums?.slice(at, at + CHECKSUM_DIGITS);
    const checksum = digits === undefined ? undefined : Number.parseInt(digits, 16);
    const codec = number(CHUNK_METADATA.codec);
    const valueCount = number(CHUNK_METADATA.valueCount);
    return { column, valueCount, rowGroup, range: { offset, length }, checksum, codec, uncompressedBytes };
  }

  /** For an Iceberg table, whose own bounds come from these. */
  statistics(rowGroup: number, column: FileColumn): Struct | undefined {
    return structIn(structIn(this.#describe(rowGroup, column), CHUNK.metadata), CHUNK_METADATA.statistics);
  }

  #describe(rowGroup: number, { leaf }: FileColumn): Struct {
    return new ThriftReader(this.#data, this.#rowGroups[rowGroup]?.chunkOffsets[leaf]).struct();
  }

  /** Row group by row group. */
  async allChunks(): Promise<ColumnChunk[]> {
    const chunks: ColumnChunk[] = [];
    for (const rowGroup of this.#rowGroups.keys()) {
      for (const column of this.columns) {
        for (const chunk of this.locate(rowGroup, column, column.type).chunks) {
          if (chunks.push(chunk) % CHUNKS_BETWEEN_YIELDS === 0) await yieldToEventLoop();
        }
      }
    }
    return chunks;
  }
}

async function fetchFooterBytes(url: string, sizeBytes: number, read: ReadRange): Promise<Buffer> {
  if (sizeBytes < MAGIC.length + TRAILER_BYTES) throw badParquet(url, `it is only ${sizeBytes} bytes long`);
  // Enough for most footers in one request, yet small beside even one column of the file.
  const guess = Math.min(sizeBytes, 256 * 1024, Math.max(8 * 1024, Math.floor(sizeBytes / 1024)));
  const tail = await read({ offset: sizeBytes - guess, length: guess });
  const magic = tail.subarray(-MAGIC.length);
  if (magic.toString() === 'PARE') throw badParquet(url, 'it is encrypted');
  if (!magic.equals(MAGIC)) throw badParquet(url, 'it does not end with PAR1, so it is cut short or of another format');
  const length = tail.readUInt32LE(guess - TRAILER_BYTES);
  if (length > sizeBytes - MAGIC.length - TRAILER_BYTES) throw badParquet(url, 'its footer is longer than the file');
  if (length > MAX_PARQUET_FOOTER_BYTES) {
    throw badParquet(url, `its footer is over the limit of ${MAX_PARQUET_FOOTER_BYTES / 2 ** 20} MiB`);
  }
  const lacking = length + TRAILER_BYTES - guess;
  if (lacking <= 0) return tail.subarray(-lacking, -TRAILER_BYTES);
  const head = await read({ offset: sizeBytes - guess - lacking, length: lacking });
  return Buffer.concat([head, tail], length);
}

function indexRowGroup(reader: ThriftReader): RowGroupIndex {
  const group = { rowCount: -1, chunkOffsets: new Uint32Array() };
  for (const [id, wire] of reader.fields()) {
    if (id === ROW_GROUP.columns) {
      group.chunkOffsets = new Uint32Array(reader.structCount(wire)).map(() => {
        const start = reader.offset;
        reader.skip(WIRE.struct);
        return start;
      });
    } else if (id === ROW_GROUP.rowCount && wire === WIRE.i64) {
      group.rowCount = reader.field(wire).value as number;
    } else {
      reader.skip(wire);
    }
  }
  if (!Number.isSafeInteger(group.rowCount) || group.rowCount < 0) throw new Error('a row count is not valid');
  return group;
}

async function parse(
  data: Buffer,
  hasChecksums: boolean,
  pause: () => Promise<void> = yieldToEventLoop,
): Promise<Contents> {
  const reader = new ThriftReader(data);
  let yieldedAt = 0;
  async function readList<T>(wire: number, readItem: () => T): Promise<T[]> {
    const items: T[] = [];
    for (let remaining = reader.structCount(wire); remaining > 0; remaining--) {
      items.push(readItem());
      if (reader.offset - yieldedAt < BYTES_BETWEEN_YIELDS) continue;
      yieldedAt = reader.offset;
      await pause();
    }
    return items;
  }
  const readElement = (): Struct => {
    const element = reader.struct();
    if (element.size === 0) throw new Error('the schema is malformed');
    return element;
  };
  let schema: Struct[] = [];
  let rowGroups: RowGroupIndex[] | undefined;
  let rowCount: unknown;
  let properties: Struct[] = [];
  for (const [id, wire] of reader.fields()) {
    if (id === FILE.schema) schema = await readList(wire, readElement);
    else if (id === FILE.rowGroups) rowGroups = await readList(wire, () => indexRowGroup(reader));
    else if (id === FILE.rowCount) rowCount = reader.field(wire).value;
    else if (id === FILE.properties && hasChecksums) properties = await readList(wire, () => reader.struct());
    else reader.skip(wire);
  }
  if (rowGroups === undefined) throw new Error('it lists no row groups');
  // COUNT(*) is answered from these counts alone. Some writers leave the total at 0.
  if (rowCount !== 0 && rowCount !== rowGroups.reduce((sum, group) => sum + group.rowCount, 0)) {
    throw new Error('its row counts disagree');
  }
  const listed = properties.find((property) => textIn(property, PROPERTY.key) === CHECKSUMS_PROPERTY);
  if (hasChecksums && !listed) throw new Error('it lists no checksums');
  return { schema, rowGroups, checksums: listed && textIn(listed, PROPERTY.value) };
}
