import { expect, test } from 'vitest';
import { ownTurn } from '../../src/common/take-turns.ts';

test('the event loop comes round between the long steps of different statements', async () => {
  let rounds = 0;
  const count = () => {
    rounds++;
    next = setImmediate(count);
  };
  let next = setImmediate(count);
  const seen = await Promise.all(Array.from({ length: 5 }, () => ownTurn().then(() => rounds)));
  clearImmediate(next);
  expect(new Set(seen).size).toBe(5);
});
