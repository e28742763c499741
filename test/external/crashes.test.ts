import { expect, onTestFinished, test } from 'vitest';
import { startCluster } from '../support/cluster.ts';
import { CrashRounds } from '../support/crash-rounds.ts';

/** CRASH_ROUNDS=200 kills more often. */
const ROUNDS = Number(process.env.CRASH_ROUNDS ?? 8);

test('kill -9 of an FE, a BE or the broker loses no acknowledged row and doubles none', {
  timeout: 300_000 + ROUNDS * 15_000,
}, async () => {
  const cluster = await startCluster({ backends: ['a', 'a'] });
  onTestFinished(() => cluster.stop());
  const rounds = new CrashRounds(cluster, 1);
  await rounds.run(ROUNDS);
  for (const kind of ['loads', 'prepared', 'messages'] as const) expect(rounds.counts[kind]).toBeGreaterThan(0);
  expect(rounds.counts.interrupted).toBeGreaterThan(0);
});
