import { escape as quote } from 'mysql2';
import type { TestCluster } from '../cluster.ts';
import { waitFor } from '../wait.ts';

export const propertyList = (properties: Record<string, string | number>): string =>
  `(${Object.entries(properties).map(([name, value]) => `'${name}' = ${quote(`${value}`)}`)})`;

export const fromKafka = (brokers: string, topic: string, more: Record<string, string> = {}): string =>
  `FROM KAFKA ${propertyList({ kafka_broker_list: brokers, kafka_topic: topic, 'property.kafka_default_offsets': 'OFFSET_BEGINNING', ...more })}`;

export async function jobRow(cluster: TestCluster, job: string) {
  return (await cluster.query(`SHOW ALL ROUTINE LOAD FOR ${job}`)).at(-1) as Record<string, string>;
}

/** Until the job's row passes the test. A pause that it does not expect fails at once. */
export function waitForJob(cluster: TestCluster, job: string, test: (row: Record<string, string>) => boolean) {
  return waitFor(`job ${job}`, async () => {
    const row = await jobRow(cluster, job);
    if (test(row)) return row;
    if (row.State === 'PAUSED') throw new Error(row.ReasonOfStateChanged);
    return undefined;
  });
}

export const hasRead = (rows: number) => (row: Record<string, string>) =>
  JSON.parse(row.Statistic as string).totalRows >= rows;
export const isPaused = (row: Record<string, string>) => row.State === 'PAUSED';
