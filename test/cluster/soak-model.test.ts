import { expect, test, vi } from 'vitest';
import { Bank } from '../../bench/soak/bank.ts';
import { Journal } from '../../bench/soak/journal.ts';
import { Ledger } from '../../bench/soak/ledger.ts';

const acknowledged = async () => {};

/** Batch 0, of two rows. */
const WHOLE = [0, 2, 2, '15838', 'note 1'];

async function problemsOf(query: (ledger: Ledger) => Promise<unknown[][]>) {
  const journal = new Journal();
  vi.spyOn(journal, 'log').mockReturnValue();
  const ledger = new Ledger();
  await ledger.add(2, acknowledged);
  await ledger.check(journal, () => query(ledger));
  return Object.fromEntries([...journal.problems].filter(([, count]) => count > 0));
}

test.each([
  [[WHOLE], {}],
  [[], { 'lost rows': 2 }],
  [[[0, 4, 2, '31676', 'note 1']], { 'doubled rows': 2 }],
  [[WHOLE, [9, 1, 1, '0', '']], { 'doubled rows': 1 }],
  [[WHOLE.with(3, '15839')], { 'wrong answers': 1 }],
])("the soak's model judges %j as %j", async (rows, problems) => {
  expect(await problemsOf(async () => rows)).toEqual(problems);
});

test('a query that overlaps a DELETE may see the rows or not', async () => {
  for (const rows of [[WHOLE], []]) {
    expect(await problemsOf((ledger) => ledger.change([0], 'absent', acknowledged).then(() => rows))).toEqual({});
  }
});

const ACCOUNTS = Array.from({ length: 24 }, (_, id) => ['account', id, 0, 0, 10_000]);

test.each([
  ['the opening balances', ACCOUNTS, [], []],
  ['half a transfer', ACCOUNTS.with(0, ['account', 0, 0, 0, 9999]), [], ['wrong answers']],
  ['an account twice', [...ACCOUNTS, ACCOUNTS[0]], [], ['wrong answers']],
  ['a transfer that never committed', [...ACCOUNTS, ['transfer', 5, 1, 1, 7]], [], ['wrong answers']],
  ['an acknowledged transfer missing', ACCOUNTS, [5], ['lost rows']],
])('the bank judges %s', (_, rows, acknowledged, problems) => {
  const journal = new Journal();
  vi.spyOn(journal, 'log').mockReturnValue();
  new Bank().judge(journal, rows, acknowledged);
  expect([...journal.problems].flatMap(([problem, count]) => (count > 0 ? problem : []))).toEqual(problems);
});
