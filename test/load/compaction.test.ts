import { expect, test } from 'vitest';
import { useCluster } from './support.ts';

const own = useCluster();

/** Only ends the loads if the compaction never does. It has the lowest priority, and may be slow beside them. */
const MAX_ROWS = 5000;

test('ADMIN COMPACT TABLE ends while loads keep coming', async () => {
  await own.sql('CREATE TABLE busy (n INT); INSERT INTO busy VALUES (1); INSERT INTO busy VALUES (1)');
  let [isCompacted, inserted] = [false, 2];
  const keepLoading = async () => {
    const client = await own.cluster.connect({ database: 'd' });
    for (; !isCompacted && inserted < MAX_ROWS; inserted++) await client.query('INSERT INTO busy VALUES (1)');
  };
  const loaders = Promise.all(Array.from({ length: 4 }, keepLoading));
  await own.sql('ADMIN COMPACT TABLE busy');
  isCompacted = true;
  await loaders;
  expect(inserted).toBeLessThan(MAX_ROWS);
  expect(await own.rows('SELECT COUNT(n) FROM busy')).toEqual([[inserted]]);
});
