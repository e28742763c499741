import { Worker } from 'node:worker_threads';
import { BulkheadError } from '../../../common/errors.ts';
import type { KafkaTopic, OffsetRange, SurveyReply, SurveyRequest } from '../../../generated/kafka.ts';
import { paced, type TransferOptions } from '../../../storage/object-store.ts';
import type { Fetched, FromKafkaThread, KafkaRequest, ToKafkaThread } from './messages.ts';

/** A thread cannot load TypeScript, so this names the compiled file whether it is run from src/ or from dist/. */
const WORKER_URL = new URL('../../../../dist/be/load/kafka/kafka-worker.js', import.meta.url);
/** Each waits half a second. A new leader can be that far behind the old, and a throttled client gets nothing. */
const MAX_EMPTY_FETCHES = 20;

/** A BE's way to Kafka. Its thread starts with the first request, and again if it dies. */
export class Topics {
  readonly #chargeCpu: (group: string, micros: number) => void;
  readonly #waiting = new Map<number, (reply: FromKafkaThread) => void>();
  #worker: Worker | undefined;
  #nextId = 0;

  constructor(chargeCpu: (group: string, micros: number) => void) {
    this.#chargeCpu = chargeCpu;
  }

  async survey(survey: SurveyRequest): Promise<SurveyReply> {
    return { ranges: await this.#ask<OffsetRange[]>({ survey }, survey.workloadGroup) };
  }

  /** The range as native/load/topic/record_batches.h reads it. It fetches only as fast as it is read. */
  async *pieces(
    topic: KafkaTopic,
    range: OffsetRange,
    group: string,
    transfer: TransferOptions,
  ): AsyncGenerator<Buffer[]> {
    const header = Buffer.alloc(16);
    header.writeBigUInt64BE(BigInt(range.from));
    header.writeBigUInt64BE(BigInt(range.to), 8);
    yield [header];
    for (let [from, emptyFetches] = [range.from, 0]; from < range.to; ) {
      transfer.signal?.throwIfAborted();
      const { batches, next } = await this.#ask<Fetched>({ topic, range: { ...range, from } }, group);
      emptyFetches = next > from ? 0 : emptyFetches + 1;
      if (emptyFetches === MAX_EMPTY_FETCHES) {
        throw new BulkheadError(
          'UNAVAILABLE',
          `Partition ${range.partition} of '${topic.name}' gives nothing at offset ${from}`,
        );
      }
      from = next;
      // The size is known only now, so it is the next fetch that waits for the group's bandwidth.
      if (batches.length > 0)
        yield await paced(transfer, 'read', batches.length, async () => [Buffer.from(batches.buffer)]);
    }
  }

  async close(): Promise<void> {
    await this.#worker?.terminate();
  }

  async #ask<Result>(request: KafkaRequest, group: string): Promise<Result> {
    const id = this.#nextId++;
    this.#worker ??= this.#start();
    this.#worker.postMessage({ ...request, id } satisfies ToKafkaThread);
    const reply = await new Promise<FromKafkaThread>((resolve) => this.#waiting.set(id, resolve));
    this.#waiting.delete(id);
    this.#chargeCpu(group, reply.cpuMicros);
    if ('code' in reply) throw new BulkheadError(reply.code, reply.message);
    return reply.result as Result;
  }

  #start(): Worker {
    const worker = new Worker(WORKER_URL);
    let message = 'The Kafka client stopped';
    worker.on('message', (reply: FromKafkaThread) => this.#waiting.get(reply.id)?.(reply));
    worker.on('error', (error) => {
      message = `The Kafka client failed: ${error.message}`;
    });
    worker.on('exit', () => {
      this.#worker = undefined;
      for (const [id, settle] of this.#waiting) settle({ id, code: 'UNAVAILABLE', message, cpuMicros: 0 });
    });
    return worker;
  }
}
