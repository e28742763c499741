import { readdir, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { budgetMemory } from '../../src/be/memory-budget.ts';
import { BulkheadError } from '../../src/common/errors.ts';
import { createLogger } from '../../src/common/log.ts';
import { RpcClient } from '../../src/common/rpc/client.ts';
import { RpcServer } from '../../src/common/rpc/server.ts';
import { PROTOCOL_VERSION } from '../../src/common/rpc/wire.ts';
import { BackendService, MembershipService } from '../../src/generated/backend.ts';
import { Fragment } from '../../src/generated/fragment.ts';
import type { BackendProcess } from '../support/cluster.ts';
import { waitFor } from '../support/wait.ts';
import { blankRows, fragmentOf, literal, ONE, project, times } from './plans.ts';
import { Backends, TOKEN } from './support.ts';

let backends: Backends;
let backend: BackendProcess;

beforeAll(async () => {
  backends = await Backends.create();
  backend = await backends.start({ joined: false, flags: ['--mem-limit', '512MB', '--cache-size', '20MB'] });
});
afterAll(() => backends.stop());

const statusOf = async (server, path) => (await fetch(server.httpUrl + path)).status;

test('every call needs the cluster token', async () => {
  const stranger = new RpcClient('another-token');
  const denied = { code: 'ACCESS_DENIED' };
  const { address } = backend;
  await expect(stranger.call(address, BackendService.heartbeat, backends.view)).rejects.toMatchObject(denied);
  const cancel = { queryId: 'q', reason: '' };
  await expect(stranger.call(address, BackendService.cancelFragments, cancel)).rejects.toMatchObject(denied);
  const run = stranger.runFragment(address, Fragment.create(ONE));
  await expect(run.next()).rejects.toMatchObject(denied);
  stranger.close();
  expect(backend.output).not.toContain(TOKEN);
});

test('with no --fe it joins the cluster of its first heartbeat, and no other', async () => {
  expect([await statusOf(backend, '/healthz'), await statusOf(backend, '/readyz')]).toEqual([200, 503]);
  const report = await backends.report(backend);
  expect(report).toMatchObject({
    protocolVersion: PROTOCOL_VERSION,
    httpPort: backend.ports.httpPort,
    draining: false,
    memoryLimitBytes: 512 << 20,
    cacheCapacityBytes: 20 << 20,
  });
  expect(Math.min(report.cpuCores, report.memoryBytes, report.diskAvailableBytes)).toBeGreaterThan(0);
  expect(await statusOf(backend, '/readyz')).toBe(200);
  await expect(backends.report(backend, { ...backends.view, clusterId: 'two' })).rejects.toThrow(
    /belongs to cluster one/,
  );
  await backends.report(backend);
  await expect(backends.report(backend, { ...backends.view, backendId: 2 })).rejects.toThrow('another address');
});

test('counts fragments by their outcome', async () => {
  await backends.rows(backend, ONE);
  await expect(backends.rows(backend, fragmentOf({}))).rejects.toThrow();
  const count = (outcome) => backend.metric('bulkhead_be_fragments_total', { workload_group: 'normal', outcome });
  expect([await count('OK'), await count('INVALID')]).toEqual([1, 1]);
});

test('a port that is taken ends the start with a message', async () => {
  await expect(backends.start({ flags: ['--port', `${backend.ports.port}`] })).rejects.toThrow(/--port: expected/);
});

test('a second BE is kept out of the data folder, even with a cache of its own, and removes nothing', async () => {
  const loads = join(backend.dataDir, 'load');
  await writeFile(join(loads, 'under-way'), '');
  const flags = ['--data-dir', backend.dataDir, '--cache-dirs', join(backends.folder, 'own-cache')];
  await expect(backends.start({ flags })).rejects.toThrow(/data folder .* is in use by another backend/);
  expect(await readdir(loads)).toEqual(['under-way']);
});

test('only its own user can read the rows that it keeps on disk', async () => {
  for (const name of ['load', 'spill', 'cache/blocks']) {
    expect((await stat(join(backend.dataDir, name))).mode & 0o077, name).toBe(0);
  }
});

test('SIGTERM refuses new work, lets running work finish, and exits', async () => {
  const rows = 3_000_000;
  const reader = backends.stream(backend, fragmentOf(project(times(blankRows(rows / 10), 10), literal(1_000_000n))));
  let received = (await reader.next()).value.rows.rowCount;
  const exit = backend.stop();
  await waitFor('the drain', async () => (await backends.report(backend)).draining);
  expect(await statusOf(backend, '/readyz')).toBe(503);
  const refused = { code: 'UNAVAILABLE', address: backend.address };
  await expect(backends.rows(backend, ONE)).rejects.toMatchObject(refused);

  for await (const reply of reader) received += reply.rows?.rowCount ?? 0;
  expect(received).toBe(rows);
  expect(await exit).toBe(0);
});

test('registers with the first FE that accepts it, and again when no heartbeat follows', async () => {
  const registrations = [];
  let refusals = 0;
  const refuse = () => {
    refusals++;
    throw new BulkheadError('UNAVAILABLE', 'The catalog is down');
  };
  const accept = (registration) => {
    registrations.push(registration);
    return backends.view;
  };
  const frontends = [refuse, accept].map((handle) => {
    const server = new RpcServer(TOKEN, createLogger('fe', 'silent'));
    server.unary(MembershipService.register, handle);
    return server;
  });
  try {
    const addresses = await Promise.all(frontends.map(async (fe) => `127.0.0.1:${await fe.listen('127.0.0.1', 0)}`));
    const member = await backends.start({ joined: false, flags: ['--fe', addresses.join(), '--compute-group', 'bi'] });
    await waitFor('two registrations', async () => registrations.length >= 2);
    expect(registrations[1]).toMatchObject({ host: '127.0.0.1', port: member.ports.port, computeGroup: 'bi' });
    expect(refusals).toBeGreaterThanOrEqual(2);
    expect(await statusOf(member, '/readyz')).toBe(200);
  } finally {
    await Promise.all(frontends.map((server) => server.close()));
  }
});

test("the memory limit is at most the host's, and leaves room for the daemon", () => {
  const GIB = 2 ** 30;
  expect(budgetMemory({ percent: 50 }, 8 * GIB).limitBytes).toBe(4 * GIB);
  const { limitBytes, ledgerBytes } = budgetMemory({ bytes: 64 * GIB }, 8 * GIB);
  expect(limitBytes).toBe(8 * GIB);
  expect(ledgerBytes).toBeLessThan(limitBytes);
  expect(() => budgetMemory({ percent: 1 }, GIB)).toThrow(/--mem-limit comes to 10 MB/);
});
