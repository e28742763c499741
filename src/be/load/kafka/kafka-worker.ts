// The thread that talks to Kafka, so that TLS, checksums and copying stay off the event loop.
import './with-resolvers.ts';
import { parentPort } from 'node:worker_threads';
import { LRUCache } from 'lru-cache';
import { BulkheadError, messageOf } from '../../../common/errors.ts';
import { becomeTransferThread } from '../../../common/transfer-thread.ts';
import type { KafkaTopic } from '../../../generated/kafka.ts';
import type { FromKafkaThread, KafkaOutcome, KafkaRequest, ToKafkaThread } from './messages.ts';
import { TopicClient } from './topic-client.ts';

const IDLE_MS = 120_000;

const takeCpuMicros = becomeTransferThread();
const clients = new LRUCache<string, TopicClient>({
  ttl: IDLE_MS,
  ttlAutopurge: true,
  updateAgeOnGet: true,
  dispose: (client) => void client.close(),
});

/** The client wraps a failure in several that say less. */
function causesOf(error: unknown): unknown[] {
  const { errors, cause } = error as { errors?: unknown[]; cause?: unknown };
  const inner = errors?.[0] ?? cause;
  return inner ? [error, ...causesOf(inner)] : [error];
}

function describeFailure(error: unknown, request: KafkaRequest, topic: KafkaTopic): KafkaOutcome {
  if (error instanceof BulkheadError) return { code: error.code, message: error.message };
  const causes = causesOf(error);
  if ('range' in request && causes.some((cause) => (cause as { apiId?: string }).apiId === 'OFFSET_OUT_OF_RANGE')) {
    const { from, partition } = request.range;
    return {
      code: 'INVALID',
      message: `Offset ${from} is out of range: partition ${partition} of '${topic.name}' no longer has it`,
    };
  }
  const said = [...new Set(causes.slice(-2).map(messageOf))].join(' ');
  return { code: 'UNAVAILABLE', message: `Cannot read topic '${topic.name}' from ${topic.brokers.join()}: ${said}` };
}

async function serve(request: KafkaRequest): Promise<KafkaOutcome> {
  const topic = ('survey' in request ? request.survey.topic : request.topic) as KafkaTopic;
  const key = JSON.stringify(topic);
  try {
    const client = clients.get(key) ?? new TopicClient(topic);
    clients.set(key, client);
    return { result: await ('survey' in request ? client.survey(request.survey) : client.fetch(request.range)) };
  } catch (error) {
    // The next try starts from the bootstrap brokers, and so finds the new leaders.
    if (!(error instanceof BulkheadError)) clients.delete(key);
    return describeFailure(error, request, topic);
  }
}

parentPort?.on('message', async (request: ToKafkaThread) => {
  const outcome = await serve(request);
  const moved =
    'result' in outcome && 'batches' in outcome.result ? [outcome.result.batches.buffer as ArrayBuffer] : [];
  parentPort?.postMessage({ ...outcome, id: request.id, cpuMicros: takeCpuMicros() } satisfies FromKafkaThread, moved);
});
