import type { ConnectionOptions as TlsOptions } from 'node:tls';
import {
  Base,
  type ClusterMetadata,
  type Connection,
  type ConnectionOptions,
  ConnectionPool,
  FetchIsolationLevels,
  findCoordinatorV1,
  listOffsetsV2,
  offsetCommitV2,
  type SASLMechanismValue,
} from '@platformatic/kafka';
import { invalid } from '../../../common/errors.ts';
import { groupBy } from '../../../common/lists.ts';
import type { KafkaTopic, KafkaTopic_Tls, OffsetRange, SurveyRequest } from '../../../generated/kafka.ts';
import { fetchRange } from './fetch.ts';
import type { Fetched } from './messages.ts';

/** New partitions are found within this. */
const METADATA_MS = 3000;
const REQUEST_MS = 10_000;
const END = -1;
const { READ_COMMITTED, READ_UNCOMMITTED } = FetchIsolationLevels;

function tlsOptions({
  ca,
  certificate,
  key,
  keyPassword,
  skipCertificateCheck,
  skipHostCheck,
}: KafkaTopic_Tls): TlsOptions {
  return {
    ...(ca && { ca }),
    ...(certificate && { cert: certificate, key, passphrase: keyPassword }),
    ...(skipHostCheck && { checkServerIdentity: () => undefined }),
    rejectUnauthorized: !skipCertificateCheck,
  };
}

/** The connections that one login has to the brokers of one topic. It tries nothing twice: the job does. */
export class TopicClient {
  readonly #name: string;
  readonly #bootstrap: Base;
  readonly #connections: ConnectionPool;

  constructor({ brokers, name, clientId, tls, sasl }: KafkaTopic) {
    const options: ConnectionOptions = {
      requestTimeout: REQUEST_MS,
      ...(tls && { tls: tlsOptions(tls) }),
      ...(sasl && { sasl: { ...sasl, mechanism: sasl.mechanism as SASLMechanismValue } }),
    };
    this.#name = name;
    this.#bootstrap = new Base({
      ...options,
      clientId,
      bootstrapBrokers: brokers,
      retries: 0,
      metadataMaxAge: METADATA_MS,
    });
    this.#connections = new ConnectionPool(clientId, options);
  }

  async survey({ starts, others, reportTo }: SurveyRequest): Promise<OffsetRange[]> {
    const metadata = await this.#metadata();
    const count = metadata.topics.get(this.#name)?.partitionsCount ?? 0;
    const named = Object.keys(starts).map(Number);
    const missing = named.find((partition) => partition >= count);
    if (missing !== undefined) throw invalid(`Topic '${this.#name}' has no partition ${missing}`);
    const partitions = others ? Array.from({ length: count }, (_, partition) => partition) : named;
    const startOf = (partition: number) => starts[partition] ?? others;

    const ends = await this.#offsets(metadata, partitions, () => END, READ_COMMITTED);
    const timed = partitions.filter((partition) => startOf(partition)?.offset === undefined);
    const found = await this.#offsets(
      metadata,
      timed,
      (partition) => startOf(partition)?.timeMs ?? END,
      READ_COMMITTED,
    );
    const ranges = partitions.map((partition) => {
      const to = ends.get(partition) as number;
      const from = startOf(partition)?.offset ?? (found.get(partition) as number);
      // No message is that recent.
      return { partition, from: from < 0 ? to : from, to };
    });
    await this.#refusePastEnd(metadata, ranges);
    // The offsets that count are the catalog's, so a refusal harms only the watchers.
    if (reportTo && named.length > 0) this.#report(metadata, reportTo, ranges).catch(() => {});
    return ranges.map((range) => ({ ...range, to: Math.max(range.from, range.to) }));
  }

  async fetch(range: OffsetRange): Promise<Fetched> {
    return fetchRange(await this.#leader(await this.#metadata(), range.partition), this.#name, range);
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.#bootstrap.close(), this.#connections.close()]);
  }

  #metadata(): Promise<ClusterMetadata> {
    return this.#bootstrap.metadata({ topics: [this.#name], autocreateTopics: false });
  }

  #leaderId({ topics }: ClusterMetadata, partition: number): number {
    return topics.get(this.#name)?.partitions[partition]?.leader ?? -1;
  }

  #leader(metadata: ClusterMetadata, partition: number): Promise<Connection> {
    const broker = metadata.brokers.get(this.#leaderId(metadata, partition));
    if (!broker) throw new Error(`partition ${partition} has no leader`);
    return this.#connections.get(broker);
  }

  async #offsets(
    metadata: ClusterMetadata,
    partitions: number[],
    timeOf: (partition: number) => number,
    isolation: number,
  ): Promise<Map<number, number>> {
    const byLeader = [...groupBy(partitions, (partition) => this.#leaderId(metadata, partition)).values()];
    const ask = async (led: number[]) => {
      const asked = led.map((partitionIndex) => ({
        partitionIndex,
        currentLeaderEpoch: -1,
        timestamp: BigInt(timeOf(partitionIndex)),
      }));
      const leader = await this.#leader(metadata, led[0] as number);
      const { topics } = await listOffsetsV2.api.async(leader, -1, isolation, [
        { name: this.#name, partitions: asked },
      ]);
      return topics.flatMap((topic) => topic.partitions);
    };
    const answers = (await Promise.all(byLeader.map(ask))).flat();
    return new Map(answers.map(({ partitionIndex, offset }) => [partitionIndex, Number(offset)]));
  }

  /** Waiting there would skip, without a word, all that a topic made anew takes until it gets that far. */
  async #refusePastEnd(metadata: ClusterMetadata, ranges: OffsetRange[]): Promise<void> {
    const ahead = ranges.filter(({ from, to }) => from > to);
    const ends = await this.#offsets(
      metadata,
      ahead.map(({ partition }) => partition),
      () => END,
      READ_UNCOMMITTED,
    );
    for (const { partition, from } of ahead) {
      const end = ends.get(partition) as number;
      if (from > end)
        throw invalid(`Offset ${from} is out of range: partition ${partition} of '${this.#name}' ends at ${end}`);
    }
  }

  async #report(metadata: ClusterMetadata, group: string, ranges: OffsetRange[]): Promise<void> {
    const any = await this.#leader(metadata, (ranges[0] as OffsetRange).partition);
    const [coordinator] = (await findCoordinatorV1.api.async(any, 0, [group])).coordinators;
    if (!coordinator) return;
    const partitions = ranges.map(({ partition, from }) => ({
      partitionIndex: partition,
      committedOffset: BigInt(from),
      committedLeaderEpoch: -1,
      committedMetadata: '',
    }));
    const connection = await this.#connections.get(coordinator);
    await offsetCommitV2.api.async(connection, group, -1, '', null, [{ name: this.#name, partitions }]);
  }
}
