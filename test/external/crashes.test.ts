import { expect, onTestFinished, test } from 'vitest';
import { startCluster } from '../support/cluster.ts';
import { CrashRounds } from '../support/crash-rounds.ts';

test('kill -9 of an FE or a BE loses no acknowledged row and doubles none', async () => {
  const cluster = await startCluster({ backends: ['a', 'a'] });
  onTestFinished(() => cluster.stop());
  const rounds = new CrashRounds(cluster, 1);
  await rounds.run(8);
  expect(rounds.counts.loads).toBeGreaterThan(0);
  expect(rounds.counts.interrupted).toBeGreaterThan(0);
});
