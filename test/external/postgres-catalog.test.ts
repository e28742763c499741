import { afterAll, beforeAll, describe } from 'vitest';
import { catalogSuite } from '../catalog/catalog-suite.ts';
import { startPostgres } from '../support/postgres.ts';

let postgres: Awaited<ReturnType<typeof startPostgres>>;
let url: string;

beforeAll(async () => {
  postgres = await startPostgres();
  url = await postgres.createDatabase('catalog');
});
afterAll(() => postgres.stop());

describe('on PostgreSQL', () => catalogSuite(() => url, true));
