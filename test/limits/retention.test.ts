import { expect, onTestFinished, test } from 'vitest';
import { startCluster } from '../support/cluster.ts';

test('an FE keeps no long statement in memory once it has ended', async () => {
  const cluster = await startCluster({ backends: [], env: { NODE_OPTIONS: '--max-old-space-size=128' } });
  onTestFinished(() => cluster.stop());
  await cluster.query('CREATE DATABASE a_name_too_long_to_copy');
  const sql = `USE a_name_too_long_to_copy; SET time_zone = 'America/Los_Angeles' /* ${'x'.repeat(8e6)} */`;
  for (let client = 0; client < 24; client++) await (await cluster.connect({ multipleStatements: true })).query(sql);
  const audited = "SELECT COUNT(*) AS n FROM information_schema.audit_log WHERE `sql` LIKE 'SET time_zone%'";
  expect(await cluster.query(audited)).toEqual([{ n: 24 }]);
});
