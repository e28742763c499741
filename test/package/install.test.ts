/** Installs each kind of package outside the checkout, as a user would. It needs the npm registry and ccache. */
import { execFile, spawn } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { createConnection } from 'mysql2/promise';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { endChild, portsOf } from '../../src/cli/child.ts';
import { VERSION } from '../../src/common/version.ts';

// With nothing in ccache, an install compiles the whole addon.
vi.setConfig({ testTimeout: 1_200_000, hookTimeout: 1_200_000 });

const README_QUERY = /^mysql> (SELECT .*);$/m.exec(readFileSync('README.md', 'utf8'))[1];
const scratch = mkdtempSync(join(tmpdir(), 'bulkhead-package-'));
afterAll(() => rmSync(scratch, { recursive: true }));

const sourcePackage = join(scratch, `bulkhead-${VERSION}.tgz`);
const releasePackage = join(scratch, `bulkhead-${VERSION}-linux-${process.arch}.tgz`);

// `npm run` puts this checkout's tools on the PATH, and they would hide one that a package lacks.
const PATH = process.env.PATH.split(':')
  .filter((folder) => !folder.includes('node_modules'))
  .join(':');
const WITH_COMPILER = { ...process.env, PATH: `/usr/lib/ccache:${PATH}`, CCACHE_BASEDIR: scratch };
const NO_COMPILER = { ...process.env, PATH: join(scratch, 'bin'), CXX: undefined, npm_config_loglevel: 'error' };

async function run(command: string[], cwd: string, env = WITH_COMPILER): Promise<string> {
  return (await promisify(execFile)(command[0], command.slice(1), { cwd, env })).stdout;
}

function newFolder(name: string): string {
  mkdirSync(join(scratch, name));
  return join(scratch, name);
}

/** Gives the path of the command. */
async function installGlobally(name: string, source: string, env, flags: string[] = []): Promise<string> {
  const prefix = newFolder(name);
  await run(['npm', 'install', '--global', '--prefix', prefix, '--prefer-offline', ...flags, source], prefix, env);
  return join(prefix, 'bin/bulkhead');
}

async function expectDevToAnswer(bulkhead: string): Promise<void> {
  const dev = spawn(bulkhead, ['dev', '--query-port', '0', '--http-port', '0'], {
    cwd: mkdtempSync(join(scratch, 'work-')),
    env: NO_COMPILER,
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  onTestFinished(() => endChild(dev, 'SIGTERM'));
  const { queryPort } = await portsOf(dev);
  const client = await createConnection({ host: '127.0.0.1', port: queryPort, user: 'root', database: 'demo' });
  const [rows] = await client.query(README_QUERY).finally(() => client.end());
  expect(rows).toContainEqual({ region: 'east', 'SUM(amount)': expect.stringMatching(/^\d+\.\d\d$/) });
}

/** A repository of the working tree as it is now, so that uncommitted changes are checked too. */
const repository = join(scratch, 'repository');

beforeAll(async () => {
  const files = await run(['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard'], '.');
  for (const file of files.split('\0').filter(existsSync)) cpSync(file, join(repository, file));
  const git = ['git', '-c', 'user.name=test', '-c', 'user.email=test@localhost', '-c', 'commit.gpgsign=false'];
  for (const step of [['init'], ['add', '.'], ['commit', '-qm', 'Copy']]) await run([...git, ...step], repository);
  await run(['npm', 'ci', '--prefer-offline'], repository);

  const bin = newFolder('bin');
  for (const tool of ['node', 'npm', 'sh', 'df']) {
    symlinkSync((await run(['sh', '-c', `command -v ${tool}`], '.')).trim(), join(bin, tool));
  }
});

test('a git URL installs, and runs', async () => {
  const project = newFolder('from-git');
  writeFileSync(join(project, 'package.json'), '{}');
  // Nested as in a checkout, so that the compiler is given the same paths and ccache knows them.
  await run(['npm', 'install', '--prefer-offline', '--install-strategy=shallow', `git+file://${repository}`], project);
  await expectDevToAnswer(join(project, 'node_modules/.bin/bulkhead'));
});

describe('the source package', () => {
  beforeAll(async () => {
    writeFileSync(join(repository, 'deploy/docker/.env'), 'ROOT_PASSWORD=hush');
    await run(['npm', 'pack', '--pack-destination', scratch], repository);
  });

  test('carries the manual and deploy/, without its secrets', async () => {
    const listing = await run(['tar', '-tzf', sourcePackage], scratch);
    for (const file of ['docs/deployment.md', 'deploy/systemd/bulkhead-be.service', 'deploy/docker/compose.yaml']) {
      expect(listing).toContain(`package/${file}\n`);
    }
    expect(listing).not.toContain('/.env\n');
  });

  test('installs, and runs', async () => {
    await expectDevToAnswer(await installGlobally('from-pack', sourcePackage, WITH_COMPILER));
  });

  test('says what a host with no compiler lacks', async () => {
    await expect(installGlobally('uncompiled', sourcePackage, NO_COMPILER)).rejects.toThrow(
      /apt-get install g\+\+ make python3.*npm run release/s,
    );
  });
});

describe('the release package', () => {
  beforeAll(() => run(['npm', 'run', 'release', scratch], repository).then(() => {}));

  test('installs with no compiler and no registry, and runs', async () => {
    const offline = ['--offline', '--cache', newFolder('empty-cache')];
    await expectDevToAnswer(await installGlobally('from-release', releasePackage, NO_COMPILER, offline));
  });

  test('runs when it is only unpacked, and names the remedy if its addon will not load', async () => {
    const folder = newFolder('unpacked');
    await run(['tar', '-xzf', releasePackage, '--strip-components=1'], folder);
    const bulkhead = join(folder, 'dist/cli/main.js');
    expect(await run([bulkhead, 'doctor'], folder, NO_COMPILER)).toMatch(/Native engine +loads/);

    writeFileSync(join(folder, 'build/Release/bulkhead.node'), 'made for another system');
    await expect(run([bulkhead, 'dev', '--query-port', '0', '--http-port', '0'], folder, NO_COMPILER)).rejects.toThrow(
      /Cannot load the native engine.*Install a release package that was made for this/,
    );
  });
});
