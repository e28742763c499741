import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Database from 'libsql';
import { afterAll, expect, test } from 'vitest';
import { connect } from '../../src/fe/catalog/connect.ts';
import { catalogSuite } from './catalog-suite.ts';
import { writesSuite } from './writes-suite.ts';

const folder = mkdtempSync(join(tmpdir(), 'bulkhead-'));
afterAll(() => rmSync(folder, { recursive: true }));

catalogSuite(() => join(folder, 'catalog.db'), false);
writesSuite(() => join(folder, 'writes.db'));

test("a writer keeps others out until its commit's checkpoint has ended, and a reader keeps nobody out", async () => {
  const db = connect(join(folder, 'locked.db'));
  const other = new Database(join(folder, 'locked.db-lock'));
  const takeLock = async () => void other.exec('BEGIN EXCLUSIVE; ROLLBACK');
  const write = (tx) => tx.schema.createTable('t').addColumn('a', 'integer').execute();
  await expect(db.transaction().execute((tx) => write(tx).then(takeLock))).rejects.toThrow('database is locked');
  await db.transaction().execute(async () => {});
  await db.transaction().setAccessMode('read only').execute(takeLock);
  await db.destroy();
});
