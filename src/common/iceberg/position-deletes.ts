/** Writes the Parquet file that lists one data file's deleted rows. It takes about a byte for each, and needs no BE. */
import { encodeStruct, type Field, i32, i64, list, struct, text } from '../thrift.ts';
import { DELETED_PATH_ID, DELETED_POSITION_ID } from './metadata.ts';

// From parquet.thrift.
const [INT64, BYTE_ARRAY] = [2, 6];
const [PLAIN, RLE, DELTA, DICTIONARY] = [0, 3, 5, 8];
const [DATA_PAGE, DICTIONARY_PAGE] = [0, 2];
const [REQUIRED, UTF8, UNCOMPRESSED] = [0, 0, 0];

const MAGIC = Buffer.from('PAR1');
const MINIBLOCK_VALUES = 32;
const MINIBLOCKS = 4;
const BLOCK_VALUES = MINIBLOCKS * MINIBLOCK_VALUES;

function varint(value: number): number[] {
  return value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))];
}

function lengthOf({ length }: Buffer): Buffer {
  return Buffer.from(Uint32Array.of(length).buffer);
}

/** DELTA_BINARY_PACKED, with 1 as every block's least delta and widths of whole bytes. */
function encodePositions(first: number, positions: Uint32Array): Buffer {
  const header = [BLOCK_VALUES, MINIBLOCKS, positions.length, 2 * (first + (positions[0] as number))].flatMap(varint);
  const out = Buffer.alloc(header.length + 5 * (positions.length + BLOCK_VALUES));
  out.set(header);
  const gapAt = (index: number): number => (positions[index] as number) - (positions[index - 1] as number) - 1;
  let [at, widthAt] = [header.length, 0];
  for (let start = 1; start < positions.length; start += MINIBLOCK_VALUES) {
    if (start % BLOCK_VALUES === 1) {
      out[at] = 2;
      widthAt = at + 1;
      at = widthAt + MINIBLOCKS;
    }
    const end = Math.min(start + MINIBLOCK_VALUES, positions.length);
    let bits = 0;
    for (let index = start; index < end; index++) bits |= gapAt(index);
    const bytes = Math.ceil((32 - Math.clz32(bits)) / 8);
    out[widthAt++] = 8 * bytes;
    for (let index = start; index < end; index++) {
      for (let byte = 0; byte < bytes; byte++) out[at + (index - start) * bytes + byte] = gapAt(index) >>> (8 * byte);
    }
    at += MINIBLOCK_VALUES * bytes;
  }
  return Buffer.from(out.subarray(0, at));
}

function page(type: number, count: number, encoding: number, body: Buffer): Buffer {
  const values = { 1: i32(count), 2: i32(encoding) };
  const details = type === DATA_PAGE ? { 5: struct({ ...values, 3: i32(RLE), 4: i32(RLE) }) } : { 7: struct(values) };
  const header = struct({ 1: i32(type), 2: i32(body.length), 3: i32(body.length), ...details });
  return Buffer.concat([encodeStruct(header.value), body]);
}

export class PositionDeleteWriter {
  readonly #dictionary: Buffer;
  readonly #parts: Buffer[] = [MAGIC];
  readonly #rowGroups: Field[] = [];
  #offset = MAGIC.length;
  #rows = 0;

  constructor(dataPath: string) {
    const path = Buffer.from(dataPath);
    this.#dictionary = page(DICTIONARY_PAGE, 1, PLAIN, Buffer.concat([lengthOf(path), path]));
  }

  /** `positions` count from the row `first`. They are in order, and after those added before. */
  add(first: number, positions: Uint32Array): void {
    const { length: count } = positions;
    if (count === 0) return;
    const start = this.#offset;
    // Codes of one bit, in one run of zeros.
    const paths = page(DATA_PAGE, count, DICTIONARY, Buffer.from([1, ...varint(2 * count), 0]));
    const numbers = page(DATA_PAGE, count, DELTA, encodePositions(first, positions));
    const columns = [
      this.#chunk('file_path', BYTE_ARRAY, [PLAIN, DICTIONARY], count, paths, this.#dictionary),
      this.#chunk('pos', INT64, [DELTA], count, numbers),
    ];
    this.#rowGroups.push(struct({ 1: list(columns), 2: i64(this.#offset - start), 3: i64(count) }));
    this.#rows += count;
  }

  finish(): Buffer {
    const schema = [
      struct({ 4: text('schema'), 5: i32(2) }),
      struct({ 1: i32(BYTE_ARRAY), 3: i32(REQUIRED), 4: text('file_path'), 6: i32(UTF8), 9: i32(DELETED_PATH_ID) }),
      struct({ 1: i32(INT64), 3: i32(REQUIRED), 4: text('pos'), 9: i32(DELETED_POSITION_ID) }),
    ];
    const writer = text('bulkhead version 1.0.0 (build 0)');
    const footer = encodeStruct(
      struct({ 1: i32(1), 2: list(schema), 3: i64(this.#rows), 4: list(this.#rowGroups), 6: writer }).value,
    );
    return Buffer.concat([...this.#parts, footer, lengthOf(footer), MAGIC]);
  }

  #chunk(name: string, type: number, encodings: number[], count: number, data: Buffer, dictionary?: Buffer): Field {
    const start = this.#offset;
    const bytes = dictionary ? Buffer.concat([dictionary, data]) : data;
    this.#parts.push(bytes);
    this.#offset += bytes.length;
    const metadata = struct({
      1: i32(type),
      2: list(encodings.map(i32)),
      3: list([text(name)]),
      4: i32(UNCOMPRESSED),
      5: i64(count),
      6: i64(bytes.length),
      7: i64(bytes.length),
      9: i64(this.#offset - data.length),
      11: dictionary && i64(start),
    });
    return struct({ 2: i64(0), 3: metadata });
  }
}
