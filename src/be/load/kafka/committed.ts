/** Picks the committed batches out of a fetch. Their records stay compressed, for the engine to read on the group's account. */
import { crc32c, IS_CONTROL, IS_TRANSACTIONAL, Reader, readRecordsBatch } from '@platformatic/kafka';
import { BulkheadError } from '../../../common/errors.ts';
import type { OffsetRange } from '../../../generated/kafka.ts';
import type { Fetched } from './messages.ts';

export interface AbortedTransaction {
  producerId: bigint;
  firstOffset: bigint;
}

/** Places in a record batch. */
const AT = { length: 8, contents: 12, magic: 16, checksum: 17, attributes: 21, lastOffsetDelta: 23, producerId: 43 };
const ABORT_MARKER = 0;

function endsByAbort(batch: Buffer): boolean {
  return readRecordsBatch(Reader.from(batch)).records[0]?.key?.readInt16BE(2) === ABORT_MARKER;
}

function* wholeBatches(records: Buffer): Generator<Buffer> {
  for (let rest = records; rest.length > AT.magic; ) {
    const size = AT.contents + rest.readUInt32BE(AT.length);
    // A broker cuts its answer at a number of bytes.
    if (size > rest.length) return;
    yield rest.subarray(0, size);
    rest = rest.subarray(size);
  }
}

export function committedBatches(
  records: Buffer,
  aborted: AbortedTransaction[],
  { partition, from, to }: OffsetRange,
): Fetched {
  const toBegin = aborted.toSorted((left, right) => Number(right.firstOffset - left.firstOffset));
  const aborting = new Set<bigint>();
  const kept: Buffer[] = [];
  let next = from;
  for (const batch of wholeBatches(records)) {
    const first = Number(batch.readBigInt64BE(0));
    const place = `The batch at offset ${first} of partition ${partition}`;
    if (batch[AT.magic] !== 2) throw new BulkheadError('NOT_SUPPORTED', `${place} has a format from before Kafka 0.11`);
    if (crc32c(batch.subarray(AT.attributes)) >>> 0 !== batch.readUInt32BE(AT.checksum)) {
      throw new BulkheadError('UNAVAILABLE', `${place} fails its checksum`);
    }
    const last = first + batch.readInt32BE(AT.lastOffsetDelta);
    next = Math.max(next, last + 1);
    if (first >= to) break;
    while ((toBegin.at(-1)?.firstOffset ?? Number.POSITIVE_INFINITY) <= last) {
      aborting.add((toBegin.pop() as AbortedTransaction).producerId);
    }
    const [attributes, producer] = [batch.readInt16BE(AT.attributes), batch.readBigInt64BE(AT.producerId)];
    if (attributes & IS_CONTROL) {
      if (aborting.has(producer) && endsByAbort(batch)) aborting.delete(producer);
    } else if (!(attributes & IS_TRANSACTIONAL && aborting.has(producer))) {
      kept.push(batch);
    }
  }
  // Not from Node's shared pool, so that it can move to the event loop.
  const batches = new Uint8Array(kept.reduce((sum, batch) => sum + batch.length, 0));
  kept.reduce((at, batch) => at + batch.copy(batches, at), 0);
  return { batches, next };
}
