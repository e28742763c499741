import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { secureNetwork } from '../../src/cli/network.ts';
import { addFlags, readSettings } from '../../src/cli/read-settings.ts';
import type { CommandName } from '../../src/cli/schema.ts';
import { MAIN } from '../support/process.ts';
import { settingsPage } from './settings-page.ts';

const folder = mkdtempSync(join(tmpdir(), 'bulkhead-'));
afterAll(() => rmSync(folder, { recursive: true }));

const BE = { BULKHEAD_DATA_DIR: folder, BULKHEAD_CLUSTER_TOKEN: 'token' };

function read<Name extends CommandName>(command: Name, flags: string, env: NodeJS.ProcessEnv = BE) {
  const parsed = addFlags(new Command(), command).parse(flags.split(' ').filter(Boolean), { from: 'user' });
  return readSettings(command, parsed.opts(), env);
}

function configFile(contents: string): string {
  const file = join(folder, 'config.json');
  writeFileSync(file, contents);
  return file;
}

test('a flag beats a variable, which beats the config file, which beats the default', () => {
  const file = configFile(
    '{"port": 1, "http-port": 1, "cache_size": "1.5GB", "fe": ["a:1", "[::1]:2"], "bind-cpus": false}',
  );
  expect(read('be', `--config ${file} --port 3`, { ...BE, BULKHEAD_PORT: '2', BULKHEAD_HTTP_PORT: '2' })).toMatchObject(
    {
      port: 3,
      httpPort: 2,
      cacheSize: 1.5 * 2 ** 30,
      fe: ['a:1', '[::1]:2'],
      bindCpus: false,
      memLimit: { percent: 80 },
    },
  );
});

test('a switch takes each usual spelling', () => {
  const sample = (flags: string, env = {}) => read('dev', flags, env).sample;
  expect([sample(''), sample('--no-sample'), sample('--sample false')]).toEqual([true, false, false]);
  expect([sample('', { BULKHEAD_SAMPLE: '0' }), sample('--sample', { BULKHEAD_SAMPLE: '0' })]).toEqual([false, true]);
});

test('a bad value is named, with what was expected', () => {
  expect(() => read('be', '--port 70000')).toThrow("--port: expected an integer from 0 to 65535, got '70000'");
  expect(() => read('be', '--mem-limit 120%')).toThrow('--mem-limit: expected a size');
  expect(() => read('be', '', { ...BE, BULKHEAD_CACHE_SIZE: 'big' })).toThrow('BULKHEAD_CACHE_SIZE: expected a size');
  expect(() => read('be', `--config ${configFile('{"prot": 1}')}`)).toThrow("'prot' is not a setting");
  expect(() => read('be', `--config ${folder}/missing.json`)).toThrow('--config: expected a file');
  expect(() => read('be', '--data-dir x', {})).toThrow('BULKHEAD_CLUSTER_TOKEN is required');
});

test('a bad secret is not repeated', () => {
  expect(() => read('fe', '--storage file:///x --catalog mysql://me:hush@db')).toThrow(/URL$/);
  expect(() => read('be', `--config ${configFile('{"cluster-token": hush}')}`)).toThrow(/^(?!.*hush)/);
});

test('an address that stands for every address cannot be advertised', () => {
  for (const host of ['0.0.0.0', '::']) {
    expect(() => secureNetwork(read('be', `--advertise-host ${host}`))).toThrow('--advertise-host: expected');
  }
});

test('leaving loopback needs TLS or an explicit opt-out', () => {
  expect(() => secureNetwork(read('be', '--host 0.0.0.0'))).toThrow('--allow-plaintext');
  expect(() => secureNetwork(read('be', ''), ['10.0.0.1'])).toThrow('needs TLS');
  expect(() => secureNetwork(read('be', '--tls-cert x'))).toThrow('both');
  expect(secureNetwork(read('be', '--host 10.0.0.1 --allow-plaintext'))).toEqual({ advertiseHost: '10.0.0.1' });
  expect(secureNetwork(read('be', '--host ::1'))).toEqual({ advertiseHost: '::1' });
});

test("an FE's first start needs root's password", () => {
  const { status, stderr } = spawnSync(process.execPath, [MAIN, 'fe', '--storage', `file://${folder}`], { env: BE });
  expect([status, String(stderr)]).toEqual([1, expect.stringContaining('BULKHEAD_ROOT_PASSWORD')]);
});

test('a port or a folder that cannot be used is named, and so is a misspelt variable', async () => {
  const taken = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void taken.close());
  await once(taken, 'listening');
  const start = (...flags: string[]) => {
    const env = { ...BE, PATH: process.env.PATH, BULKHEAD_CACHE_SISE: '1GB' };
    return String(spawnSync(process.execPath, [MAIN, 'be', '--http-port', '0', ...flags], { env }).stderr);
  };
  expect(start('--port', String(taken.address().port))).toContain('--port: expected a port that is free');
  const complaints = start('--data-dir', join(configFile('{}'), 'data'));
  expect(complaints).toContain('--data-dir: expected a folder');
  expect(complaints).toContain('BULKHEAD_CACHE_SISE is not a setting');
});

test('docs/settings.md is current; `npx vitest run test/cli -u` rewrites it', async () => {
  await expect(settingsPage()).toMatchFileSnapshot('../../docs/settings.md');
});
