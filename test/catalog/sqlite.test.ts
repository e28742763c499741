import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { catalogSuite } from './catalog-suite.ts';

const folder = mkdtempSync(join(tmpdir(), 'bulkhead-'));
afterAll(() => rmSync(folder, { recursive: true }));

catalogSuite(() => join(folder, 'catalog.db'), false);
