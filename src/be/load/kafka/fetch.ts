/** Version 11 of Fetch, which brokers take from Kafka 2.3 on. The client's own reader would unpack every record. */
import {
  type Connection,
  createAPI,
  FetchIsolationLevels,
  fetchV11,
  ProtocolError,
  type Reader,
} from '@platformatic/kafka';
import type { OffsetRange } from '../../../generated/kafka.ts';
import { committedBatches } from './committed.ts';
import type { Fetched } from './messages.ts';

/** A broker sends a larger batch whole all the same. */
const FETCH_BYTES = 1024 * 1024;
const WAIT_MS = 500;
const NO_SESSION = [0, -1] as const;

function readOnlyPartition(reader: Reader, range: OffsetRange): Fetched {
  const check = (): void => {
    const code = reader.readInt16();
    if (code !== 0) throw new ProtocolError(code);
  };
  // The throttle.
  reader.skip(4);
  check();
  // The session, and one topic. A broker that throttles us sends none.
  if (reader.skip(4).readInt32() === 0) return committedBatches(Buffer.alloc(0), [], range);
  reader.readString(false);
  reader.skip(8);
  check();
  // The log's three marks.
  reader.skip(24);
  const readAborted = (from: Reader) => ({ producerId: from.readInt64(), firstOffset: from.readInt64() });
  const aborted = reader.readNullableArray(readAborted, false, false) ?? [];
  return committedBatches(reader.skip(4).readNullableBytes(false) ?? Buffer.alloc(0), aborted, range);
}

export function fetchRange(leader: Connection, topic: string, range: OffsetRange): Promise<Fetched> {
  const { key, version } = fetchV11.api;
  const read = (_id: number, _key: number, _version: number, reader: Reader): Fetched =>
    readOnlyPartition(reader, range);
  const partition = {
    partition: range.partition,
    currentLeaderEpoch: -1,
    fetchOffset: BigInt(range.from),
    lastFetchedEpoch: -1,
    partitionMaxBytes: FETCH_BYTES,
  };
  return createAPI<fetchV11.FetchRequest, Fetched>(key, version, fetchV11.createRequest, read, false, false).async(
    leader,
    WAIT_MS,
    1,
    FETCH_BYTES,
    FetchIsolationLevels.READ_COMMITTED,
    ...NO_SESSION,
    [{ topicId: topic, partitions: [partition] }],
    [],
    '',
  );
}
