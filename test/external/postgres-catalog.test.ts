import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { backupSuite } from '../catalog/backup-suite.ts';
import { catalogSuite } from '../catalog/catalog-suite.ts';
import { writesSuite } from '../catalog/writes-suite.ts';
import { releaseSuite } from '../release/release-suite.ts';
import { TestCluster } from '../support/cluster.ts';
import { startPostgres } from '../support/postgres.ts';

let postgres: Awaited<ReturnType<typeof startPostgres>>;
let url: string;

beforeAll(async () => {
  postgres = await startPostgres();
  url = await postgres.createDatabase('catalog');
});
afterAll(() => postgres.stop());

describe('on PostgreSQL', () => catalogSuite(() => url, true));

describe('writes', () => writesSuite(() => postgres.createDatabase('writes')));

describe('backups', () => backupSuite((name) => postgres.createDatabase(name)));

releaseSuite((name) => postgres.createDatabase(name));

test('FEs that start at once on an empty database form one cluster', async () => {
  const frontendFlags = ['--catalog', await postgres.createDatabase('raced')];
  const cluster = new TestCluster(await mkdtemp(join(tmpdir(), 'bulkhead-')), { frontendFlags });
  onTestFinished(() => cluster.stop());
  await Promise.all([1, 2, 3].map(() => cluster.addFrontend()));
  expect(await cluster.query('SHOW FRONTENDS')).toHaveLength(3);
});
