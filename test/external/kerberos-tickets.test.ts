import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Kdc, REALM, startKdc } from '../support/kdc.ts';

const MODULE = new URL('../../dist/common/kerberos.js', import.meta.url);
const dataDir = mkdtempSync(join(tmpdir(), 'bulkhead-tickets-'));
let kdc: Kdc;

beforeAll(async () => {
  kdc = await startKdc();
});
afterAll(async () => {
  await kdc.stop();
  rmSync(dataDir, { recursive: true });
});

test('a process gets tickets as any principal of its keytab, and accepts each token once', async () => {
  const keytab = kdc.keytab('first', 'second', 'HTTP/localhost');
  // In a process of its own, since the keytab is the whole process's.
  const script = `
    import { acceptTicket, negotiateHeader, useKeytab } from '${MODULE}';
    useKeytab('${keytab}', '${dataDir}');
    const accept = (header) => acceptTicket(Buffer.from(header.split(' ')[1], 'base64')).then(({ client }) => client);
    const asked = ['second', 'first', 'first@${REALM}', 'second', 'third'].map((name) => negotiateHeader('localhost', name));
    const outcomes = await Promise.all(asked.map((header) => header.then(accept).catch(({ message }) => message)));
    outcomes.push(await asked[0].then(accept).catch(({ message }) => message));
    outcomes.push(await negotiateHeader('unknown', 'first').catch(({ message }) => message));
    console.log(JSON.stringify(outcomes));`;
  const env = { ...process.env, ...kdc.env };
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script], { env });
  expect(JSON.parse(stdout)).toEqual([
    ...['second', 'first', 'first', 'second'].map((name) => `${name}@${REALM}`),
    expect.stringMatching(/^Cannot get a Kerberos ticket for HTTP\/localhost as third: /),
    'Request is a replay',
    expect.stringMatching(/HTTP\/unknown.* not found in Kerberos database/),
  ]);
});
