import { expect, test } from 'vitest';
import { CONSOLE_LOGIN_MS, MAX_CONSOLE_LOGINS } from '../../src/common/limits.ts';
import { operatorsOfPlan } from '../../src/console/parts/profile.ts';
import { ConsoleLogins } from '../../src/fe/ports/http/console-logins.ts';
import { RecentStatements } from '../../src/fe/state/admission/recent-statements.ts';

test('latency is of recent successes, and the rate is right when the samples overflow', () => {
  const recent = new RecentStatements();
  expect(recent.summary(0)).toBeUndefined();
  for (let ms = 100; ms >= 1; ms--) recent.add(1000, ms, false);
  for (let count = 0; count < 50; count++) recent.add(1000, 0, true);
  expect(recent.summary(2000)).toEqual({ perSecond: 15, failedPerSecond: 5, p50Ms: 50, p99Ms: 99 });
  expect(recent.summary(11_001)).toBeUndefined();
  for (let ms = 20_000; ms <= 25_000; ms++) recent.add(ms, 7, false);
  expect(recent.summary(25_000)).toEqual({ perSecond: 1000, failedPerSecond: 0, p50Ms: 7, p99Ms: 7 });
});

test("a login ends with time, or when its own account has too many, and never by another's", () => {
  const [ann, bob] = ['ann', 'bob'].map((name, id) => ({ id, name, host: '%', passwordHash: '' }));
  const directory = { accounts: new Map([ann, bob].map((account) => [account.id, account])) };
  const logins = new ConsoleLogins();
  const userOf = (secrets, nowMs) => logins.find(secrets, directory, '127.0.0.1', nowMs)[1].name;
  const ofBob = logins.add(bob, 0);
  const [first, second] = Array.from({ length: MAX_CONSOLE_LOGINS + 1 }, () => logins.add(ann, 0));
  expect(() => userOf(first, 1)).toThrow('Log in again');
  expect([userOf(second, 1), userOf(ofBob, CONSOLE_LOGIN_MS - 1)]).toEqual(['ann', 'bob']);
  expect(() => userOf(ofBob, CONSOLE_LOGIN_MS)).toThrow('Log in again');
});

test("a profile's further fragments go beneath the operators that receive them", () => {
  const used = (rows: number) => `(rows: ${rows}, estimated: 9, CPU: 1.5 ms, memory: 64 bytes, spilled: 0 bytes)`;
  const operators = operatorsOfPlan([
    'Fragment 0 on a:1',
    `  Aggregate COUNT(*) ${used(1)}`,
    '    Receive from fragment 1 (rows: 2, CPU: 0.0 ms, memory: 0 bytes, spilled: 0 bytes)',
    'Fragment 1 on b:1',
    `  Filter s = '${used(7)}' ${used(2)}`,
    `    Scan d.t, splits: 1 of 1, rows: 3, columns: s ${used(3)}`,
    'Execution',
    '  Result rows: 1',
  ]);
  expect(operators.map(({ depth, name, rows }) => `${depth} ${name} ${rows}`)).toEqual([
    '0 Aggregate 1',
    '1 Receive 2',
    '2 Filter 2',
    '3 Scan 3',
  ]);
});
