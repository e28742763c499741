import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createConnection } from 'mysql2/promise';
import { afterAll, expect, test } from 'vitest';
import { ServerProcess } from '../support/process.ts';
import { waitFor } from '../support/wait.ts';

const folder = mkdtempSync(join(tmpdir(), 'bulkhead-'));
const dev = new ServerProcess(['dev'], folder, { queryPort: 0, httpPort: 0 }, { flags: ['--backends', 'etl,bi'] });

afterAll(async () => {
  await dev.stop();
  rmSync(folder, { recursive: true, maxRetries: 5 });
});

async function query(sql: string) {
  const client = await createConnection({
    host: '127.0.0.1',
    port: dev.ports.queryPort,
    user: 'root',
    database: 'demo',
  });
  return (await client.query(sql).finally(() => client.end()))[0];
}

test('dev serves sample data, takes its BEs with it when killed, and comes back as it was', async () => {
  await dev.start();
  await waitFor('the greeting', () => dev.output.includes(`-P ${dev.ports.queryPort} -u root demo`));
  const [, consoleUrl] = /Console +(\S+)/.exec(dev.output);
  expect(await (await fetch(consoleUrl)).text()).toContain('<title>Bulkhead</title>');
  expect(dev.output).toMatch(/\| east +\| \d+\.\d\d +\|/);
  // Midnight may pass before it is asked again.
  const [{ today }] = await query('SELECT CAST(CURRENT_DATE() AS CHAR) AS today');
  const yesterday = `SELECT COUNT(*) AS n, SUM(amount) AS total FROM orders WHERE dt < '${today}'`;
  const [orders, backends] = await Promise.all([query(yesterday), query('SHOW BACKENDS')]);
  expect(backends).toMatchObject([{ ComputeGroup: 'etl' }, { ComputeGroup: 'bi' }]);

  await dev.kill();
  const isGone = ({ HttpPort }) =>
    fetch(`http://127.0.0.1:${HttpPort}/healthz`).then(
      () => false,
      () => true,
    );
  await waitFor('the BEs to end', async () => (await Promise.all(backends.map(isGone))).every(Boolean));
  await dev.start();
  expect(await query(yesterday)).toEqual(orders);
  expect(await query('SHOW BACKENDS')).toMatchObject(backends.map(({ BackendId }) => ({ BackendId, Alive: 'true' })));
  expect(await dev.stop()).toBe(0);
});
