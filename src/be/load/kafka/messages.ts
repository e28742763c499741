/** What passes between the event loop and the thread that talks to Kafka. */
import type { ErrorCode } from '../../../common/errors.ts';
import type { KafkaTopic, OffsetRange, SurveyRequest } from '../../../generated/kafka.ts';

export type KafkaRequest = { survey: SurveyRequest } | { topic: KafkaTopic; range: OffsetRange };

/** Whole record batches of committed messages, and the offset to go on from. */
export interface Fetched {
  batches: Uint8Array;
  next: number;
}

export type KafkaOutcome = { result: OffsetRange[] | Fetched } | { code: ErrorCode; message: string };

export type ToKafkaThread = KafkaRequest & { id: number };
export type FromKafkaThread = KafkaOutcome & { id: number; cpuMicros: number };
