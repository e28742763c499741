/** Avro's container files, a few records at a time, so that callers can take turns. avsc's streams cannot be paced so. */
import { randomBytes } from 'node:crypto';
import { createRequire } from 'node:module';
import { promisify } from 'node:util';
import { deflateRaw, inflateRaw } from 'node:zlib';
import avro from 'avsc';
import { BulkheadError, messageOf } from '../errors.ts';

const MAGIC = Buffer.from('Obj\x01', 'latin1');
/** Writers end a block at about 64 KB. */
const MAX_BLOCK_BYTES = 64 * 1024 * 1024;

/** Some writers put a whole file in one block. */
const RECORDS_PER_STEP = 64;
/** These count numbers and lengths, which may take a byte each in a file and far more in memory. A column has about 14. */
const VALUES_PER_STEP = 20_000;
const MAX_RECORD_VALUES = 250_000;

/** Told the size of each block once it has been decompressed, when the one before is done with. */
export type HoldBlock = (bytes: number) => void;

const record = (fields: Record<string, unknown>): avro.Type =>
  avro.Type.forSchema({
    type: 'record',
    fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
  } as avro.Schema);
const SYNC = { type: 'fixed', name: 'Sync', size: 16 };
const HEADER = record({
  magic: { type: 'fixed', name: 'Magic', size: MAGIC.length },
  meta: { type: 'map', values: 'bytes' },
  sync: SYNC,
});
const BLOCK = record({ count: 'long', data: 'bytes', sync: SYNC });

const BIG_LONG = avro.types.LongType.__with({
  fromBuffer: (bytes: Buffer) => bytes.readBigInt64LE(),
  toBuffer: (value: bigint) => Buffer.from(BigInt64Array.of(value).buffer),
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value: unknown) => typeof value === 'bigint',
  compare: (left: bigint, right: bigint) => Number(left - right),
});

interface Tap {
  buf: Buffer;
  pos: number;
  readLong(): number;
  unpackLongBytes(): Buffer;
}
const { Tap } = createRequire(import.meta.url)('avsc/lib/utils.js') as { Tap: new (bytes: Buffer) => Tap };

/** avsc looks for the end of its input only after a value, which a damaged count can make endless. */
class Input extends Tap {
  /** In what `read` gave last. */
  values = 0;

  override readLong(): number {
    this.#requireMore();
    return super.readLong();
  }

  override unpackLongBytes(): Buffer {
    this.#requireMore();
    return super.unpackLongBytes();
  }

  #requireMore(): void {
    if (this.pos >= this.buf.length) throw new Error('it is cut short or damaged');
    if (++this.values > MAX_RECORD_VALUES) throw new Error(`a record has more than ${MAX_RECORD_VALUES} values`);
  }

  read<T>(type: avro.Type): T {
    this.values = 0;
    const value = (type as unknown as { _read(tap: Tap): T })._read(this);
    if (this.pos > this.buf.length) throw new Error('it is cut short');
    return value;
  }
}

/** An array's elements must use up input where `Input` sees it. Those of Iceberg's files do. */
function refuseEndlessArrays(schema: unknown): undefined {
  const { type, items } = schema as { type?: string; items?: { fields?: { type: unknown }[] } };
  const isCounted = (member: unknown): boolean => member === 'int' || member === 'long' || Array.isArray(member);
  if (type !== 'array' || isCounted(items) || items?.fields?.some((field) => isCounted(field.type))) return;
  throw new Error(`it has an array of ${JSON.stringify(items)}`);
}

export interface AvroFile {
  metadata: Record<string, string>;
  /** Each long is a bigint. */
  blocks: AsyncIterable<unknown[]>;
}

async function decompress(codec: string, data: Buffer): Promise<Buffer> {
  if (codec === 'null') return data;
  if (codec === 'deflate') return promisify(inflateRaw)(data, { maxOutputLength: MAX_BLOCK_BYTES });
  throw new Error(`the codec ${codec} is not supported`);
}

/** `revise` may rename the fields of the file's schema. `name` is for messages. */
export function readAvro(
  bytes: Buffer,
  name: string,
  revise = (schema: unknown) => schema,
  hold?: HoldBlock,
): AvroFile {
  const unreadable = (cause: unknown): BulkheadError =>
    new BulkheadError('BAD_DATA', `Cannot read the Avro file ${name}: ${messageOf(cause)}`, { cause });
  const input = new Input(bytes);
  async function* blocksOf(type: avro.Type, codec: string, sync: Buffer): AsyncGenerator<unknown[]> {
    try {
      while (input.pos < bytes.length) {
        const block = input.read<{ count: number; data: Buffer; sync: Buffer }>(BLOCK);
        const data = new Input(await decompress(codec, block.data));
        if (!block.sync.equals(sync) || block.count > data.buf.length) throw new Error('a block is damaged');
        hold?.(data.buf.length);
        for (let left = block.count; left > 0; ) {
          const records: unknown[] = [];
          for (let values = 0; left > 0 && records.length < RECORDS_PER_STEP && values < VALUES_PER_STEP; left--) {
            records.push(data.read(type));
            values += data.values;
          }
          yield records;
        }
      }
    } catch (error) {
      throw error instanceof BulkheadError ? error : unreadable(error);
    }
  }
  try {
    if (!bytes.subarray(0, MAGIC.length).equals(MAGIC)) throw new Error('it is not Avro');
    const { meta, sync } = input.read<{ meta: Record<string, Buffer>; sync: Buffer }>(HEADER);
    const metadata = Object.fromEntries(Object.entries(meta).map(([key, value]) => [key, value.toString()]));
    const type = avro.Type.forSchema(revise(JSON.parse(metadata['avro.schema'] ?? '')) as avro.Schema, {
      registry: { long: BIG_LONG },
      typeHook: refuseEndlessArrays,
      wrapUnions: 'never',
    });
    return { metadata, blocks: blocksOf(type, metadata['avro.codec'] ?? 'null', sync) };
  } catch (error) {
    throw unreadable(error);
  }
}

/** Writes files of one schema, whose longs are numbers. */
export class AvroWriter {
  readonly #schema: string;
  readonly #type: avro.Type;

  constructor(schema: object) {
    // A Type forgets the attributes that Avro does not know, such as field ids.
    this.#schema = JSON.stringify(schema);
    this.#type = avro.Type.forSchema(schema as avro.Schema);
  }

  encode(value: object): Buffer {
    return this.#type.toBuffer(value);
  }

  /** `records` are from `encode`. */
  async file(records: readonly Buffer[], metadata: Record<string, string>): Promise<Buffer> {
    const all = { ...metadata, 'avro.schema': this.#schema, 'avro.codec': 'deflate' };
    const meta = Object.fromEntries(Object.entries(all).map(([key, value]) => [key, Buffer.from(value)]));
    const sync = randomBytes(SYNC.size);
    const header = HEADER.toBuffer({ magic: MAGIC, meta, sync });
    if (records.length === 0) return header;
    const data = await promisify(deflateRaw)(Buffer.concat(records), { level: 1 });
    return Buffer.concat([header, BLOCK.toBuffer({ count: records.length, data, sync })]);
  }
}
