/** The console in Chromium, by HTTPS through HAProxy, configured as the manual says. */
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { textOf } from '../docs/pages.ts';
import { launchBrowser, press, runSql, sees, seesOutcomes, visitConsole } from '../support/browser.ts';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { freePorts } from '../support/free-ports.ts';
import { waitFor } from '../support/wait.ts';

let cluster: TestCluster;
let browser: Browser;
let proxy: ChildProcess;
let port: number;

function writeConfig(): string {
  const [cert, key, both, config] = ['crt', 'key', 'pem', 'cfg'].map((kind) => join(cluster.folder, `proxy.${kind}`));
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=localhost';
  execFileSync('openssl', [...request.split(' '), '-out', cert, '-keyout', key], { stdio: 'ignore' });
  writeFileSync(both, Buffer.concat([readFileSync(cert), readFileSync(key)]));
  const [, documented] = /```haproxy\n(.*?)```/s.exec(textOf('docs/console.md'));
  const own = documented
    .replace(/bind .*/, `bind 127.0.0.1:${port} ssl crt ${both} alpn h2,http/1.1`)
    .replace(/fe1:8030/, `127.0.0.1:${cluster.frontend.ports.httpPort}`)
    .replace(/.*fe2:8030.*\n/, '');
  writeFileSync(config, `global\n  maxconn 100\n${own}`);
  return config;
}

async function startProxy(): Promise<void> {
  proxy = spawn('/usr/sbin/haproxy', ['-db', '-f', writeConfig()], { stdio: ['ignore', 'ignore', 'inherit'] });
  await waitFor('HAProxy', () => {
    const socket = connect(port, '127.0.0.1');
    return once(socket, 'connect').then(
      () => socket.destroy(),
      () => false,
    );
  });
}

async function stopProxy(): Promise<void> {
  if (proxy?.kill('SIGKILL')) await once(proxy, 'exit');
}

beforeAll(async () => {
  [cluster, browser, [port]] = await Promise.all([startCluster(), launchBrowser(), freePorts(1)]);
  await startProxy();
});
afterAll(() => Promise.all([stopProxy(), browser?.close(), cluster?.stop()]));

test('a login has a Secure cookie for its own path, and a script outlasts a restart of the proxy', async () => {
  const page = await visitConsole(browser, `https://127.0.0.1:${port}/bulkhead/#sql`, { ignoreHTTPSErrors: true });
  await runSql(page, 'CREATE DATABASE behind; USE behind; SELECT SLEEP(600)');
  await seesOutcomes(page, ['done', 'done', 'running']);
  const cookie = (await page.context().cookies()).find(({ name }) => name === `bulkhead_${port}`);
  expect(cookie).toMatchObject({ secure: true, httpOnly: true, sameSite: 'Strict', path: '/bulkhead/console/api' });

  await stopProxy();
  await seesOutcomes(page, ['done', 'done', 'unknown']);
  await startProxy();
  await sees(page, 'Database behind');
  await press(page, 'Cancel');
  await seesOutcomes(page, ['done', 'done', 'cancelled']);

  await press(page, 'Log out');
  await page.getByLabel('Password').waitFor();
  expect((await page.context().cookies()).map(({ name }) => name)).not.toContain(cookie.name);
});
