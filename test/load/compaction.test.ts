import { expect, test } from 'vitest';
import { useCluster } from './support.ts';

const own = useCluster();

test('ADMIN COMPACT TABLE ends while loads keep coming', async () => {
  await own.sql('CREATE TABLE busy (n INT); INSERT INTO busy VALUES (1); INSERT INTO busy VALUES (1)');
  let [isCompacted, inserted] = [false, 2];
  const keepLoading = async () => {
    const client = await own.cluster.connect({ database: 'd' });
    for (; !isCompacted && inserted < 500; inserted++) await client.query('INSERT INTO busy VALUES (1)');
  };
  const loaders = Promise.all(Array.from({ length: 4 }, keepLoading));
  await own.sql('ADMIN COMPACT TABLE busy');
  isCompacted = true;
  await loaders;
  expect(inserted).toBeLessThan(500);
  expect(await own.rows('SELECT COUNT(n) FROM busy')).toEqual([[inserted]]);
});
