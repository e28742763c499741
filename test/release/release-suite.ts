/** What a release stored must open, whole, in every later one. Never write a fixture again: add one for each release. */
import { execFileSync } from 'node:child_process';
import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { MAIN } from '../support/process.ts';
import { streamLoad } from '../support/stream-load.ts';
import { answersOf } from './answers.ts';

const FIXTURE = fileURLToPath(new URL('b91a1bc', import.meta.url));

const unpacked = async (name: string) => gunzipSync(await readFile(join(FIXTURE, name)));

/** `newDatabase` gives the URL of an empty PostgreSQL database. Without it the catalogs are in SQLite. */
export function releaseSuite(newDatabase?: (name: string) => Promise<string>) {
  describe.each(['opened', 'restored'])('what b91a1bc stored, %s', (how) => {
    let folder: string;
    let catalogFlags: string[];
    let cluster: TestCluster;

    function catalog(...words: string[]) {
      const storage = pathToFileURL(join(folder, 'storage')).href;
      return String(execFileSync(process.execPath, [MAIN, 'catalog', ...words, ...catalogFlags, '--storage', storage]));
    }
    const column = async (sql: string) => (await cluster.query(sql)).map((row) => Object.values(row)[0]);
    async function asUser(user: string, password: string, sql: string) {
      return (await (await cluster.connect({ user, password, database: 'shop' })).query(sql))[0];
    }

    beforeAll(async () => {
      folder = await mkdtemp(join(tmpdir(), 'bulkhead-'));
      await cp(join(FIXTURE, 'storage'), join(folder, 'storage'), { recursive: true });
      const dataDir = join(folder, 'fe-1');
      const url = await newDatabase?.(`release_${how}`);
      catalogFlags = url ? ['--catalog', url] : ['--data-dir', dataDir];
      if (how === 'restored') catalog('restore', join(FIXTURE, 'backup.gz'));
      else if (url)
        execFileSync('psql', ['-q', '-v', 'ON_ERROR_STOP=1', url], { input: await unpacked('postgres.sql.gz') });
      else {
        await mkdir(dataDir);
        await writeFile(join(dataDir, 'catalog.db'), await unpacked('catalog.db.gz'));
      }
      cluster = await startCluster({ folder, frontendFlags: catalogFlags });
    });
    afterAll(async () => {
      await cluster?.stop();
      await rm(folder, { recursive: true });
    });

    test('gives every value and definition that the release gave', async () => {
      const recorded = JSON.parse(await readFile(join(FIXTURE, 'answers.json'), 'utf8'));
      // A list of partitions is now shown in full and in order, as for a table made from the release's text.
      await cluster.query('CREATE DATABASE again');
      for (const table of ['by_range', 'by_list']) {
        const question = `SHOW CREATE TABLE shop.${table}`;
        await cluster.query(recorded[question][0]['Create Table'].replace('TABLE ', 'TABLE again.'));
        recorded[question] = await cluster.query(`SHOW CREATE TABLE again.${table}`);
      }
      await cluster.query('DROP DATABASE again FORCE');
      expect(await answersOf(cluster, FIXTURE)).toMatchObject(recorded);
      expect(await column('SHOW COMPUTE GROUPS')).toEqual(['default_compute_group', 'reporting', 'nightly']);
      const jobs = await cluster.query('SHOW WARM UP JOB');
      expect(jobs.map(({ JobId, Status }) => `${JobId} ${Status}`).toSorted()).toEqual([
        '10223 FINISHED',
        '10226 RUNNING',
        '10229 RUNNING',
      ]);
    });

    test('lets its accounts in, as far as their grants go, and places their work', async () => {
      const ann = (sql: string) => asUser('ann', "ann's pässword", sql);
      expect(await ann('SELECT COUNT(*) AS n FROM types')).toEqual([{ n: 6 }]);
      expect(await ann('SELECT total FROM nested')).toEqual([{ total: '6' }]);
      await expect(ann('SELECT n FROM digits')).rejects.toThrow('denied');
      await expect(asUser('ann', 'elsewhere', 'SELECT 1')).rejects.toThrow('denied');
      for (const [user, password, group] of [
        ['bob', 'bob', 'reports'],
        ['cat', 'cat', 'acme'],
        ['dan', '', 'etl'],
        ['boss', 'boss', 'normal'],
      ]) {
        expect(JSON.stringify(await asUser(user, password, 'EXPLAIN SELECT n FROM digits'))).toContain(group);
      }
    });

    test('remembers its labels and its trash', async () => {
      for (const label of ['by_insert', 'by_stream', 'by_broker']) {
        const reply = await streamLoad(cluster, 'shop.loaded', '9\tagain', { label });
        expect(reply).toMatchObject({ ExistingJobStatus: 'FINISHED' });
      }
      const retried = await streamLoad(cluster, 'shop.loaded', '3\tretried', { label: 'by_stream_failed' });
      expect(retried).toMatchObject({ Status: 'Success' });
      expect(await column('SELECT id FROM shop.loaded ORDER BY id')).toEqual([1, 2, 3]);
      await cluster.query('RECOVER TABLE shop.dropped');
      expect(await asUser('ann', "ann's pässword", 'SELECT n FROM dropped')).toEqual([{ n: 41 }]);
      await expect(cluster.query('RECOVER TABLE shop.forced')).rejects.toThrow('forced');
    });

    test('has its files in partitions, and splits one that spans a partition which is dropped', async () => {
      const counts = async (table: string) =>
        (await cluster.query(`SHOW PARTITIONS FROM shop.${table}`))
          .map((row) => `${row.PartitionName}:${row.RowCount}`)
          .join(' ');
      expect(await counts('by_range')).toBe('before:2 feb:2 p_202501:0 p_202502:0 p_202503:1 rest:1');
      expect(await counts('by_list')).toBe('unknown:1 east:2');
      expect(await counts('by_month')).toBe('p20240101000000:1 p20240201000000:2');
      expect(await counts('by_value')).toBe('pX:1 pa1:2 pb1:1');
      expect(await column('SELECT n FROM shop.repartitioned PARTITION (p20240101000000) ORDER BY n')).toEqual([2, 3]);
      await cluster.query('ALTER TABLE shop.repartitioned DROP PARTITION p20240101000000');
      expect(await column('SELECT n FROM shop.repartitioned ORDER BY n')).toEqual([1, 4]);
      await cluster.query(
        'RECOVER PARTITION p20240101000000 FROM shop.repartitioned; ADMIN COMPACT TABLE shop.spanning',
      );
      expect(await counts('repartitioned')).toBe('p20230101000000:1 p20240101000000:2 p20250101000000:1');
      expect((await counts('spanning')).match(/:1\b/g)).toHaveLength(70);
    });

    test('takes new rows, columns and deletes, and keeps the old values through compaction and clean-up', async () => {
      const tables = ['types', 'altered', 'by_range', 'by_list', 'by_month', 'by_value', 'spanning', 'repartitioned'];
      const rowsOf = async (table: string) =>
        (await cluster.query(`SELECT * FROM shop.${table}`)).map((row) => JSON.stringify(row)).toSorted();
      for (const table of tables) {
        const before = await rowsOf(table);
        await cluster.query(`INSERT INTO shop.${table} SELECT * FROM shop.${table}; ADMIN COMPACT TABLE shop.${table}`);
        expect(await rowsOf(table)).toEqual([...before, ...before].toSorted());
      }
      await expect(cluster.query("INSERT INTO shop.by_range VALUES ('2024-01-15', 9)")).rejects.toThrow('partition');
      await expect(cluster.query("INSERT INTO shop.by_list VALUES ('Oslo', 1, 9)")).rejects.toThrow('partition');
      await cluster.query(`ALTER TABLE shop.churned ADD COLUMN note STRING DEFAULT 'old';
        INSERT INTO shop.churned VALUES (6, 'new'); DELETE FROM shop.churned WHERE n = 3;
        DELETE FROM shop.spanning WHERE day > '2024-01-02'; DELETE FROM shop.many WHERE k > 0;
        SET GLOBAL catalog_trash_expire_second = 0, GLOBAL disable_clean_up = false; ADMIN CLEAN TRASH`);
      const notes = await column('SELECT CONCAT(n, note) FROM shop.churned ORDER BY n');
      expect(notes).toEqual(['1old', '4old', '5old', '6new']);
      expect(await column('SELECT n FROM shop.spanning ORDER BY n')).toEqual([0, 0, 1, 1]);
      expect(await column('SELECT COUNT(half) FROM shop.many')).toEqual([200_000]);
      expect(catalog('check')).toContain('The catalog is whole');
    });
  });
}
