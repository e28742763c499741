import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { RpcClient } from '../../src/common/rpc/client.ts';
import { decimalType, simpleType } from '../../src/common/types.ts';
import { BackendService } from '../../src/generated/backend.ts';
import { Fragment } from '../../src/generated/fragment.ts';
import type { TableInput } from '../../src/generated/table.ts';
import type { BackendProcess } from '../support/cluster.ts';
import {
  aggregate,
  apply,
  BIGINT,
  blankRows,
  column,
  count,
  ENDLESS,
  fragmentOf,
  join,
  limit,
  literal,
  ONE,
  OVERFLOW,
  oneRow,
  project,
  receive,
  SPINNING,
  STRING,
  scan,
} from './plans.ts';
import { Backends, payloadsOf, TOKEN, textRows } from './support.ts';

const ROWS = 300_000;
let backends: Backends;
let backend: BackendProcess;
let table: TableInput;

beforeAll(async () => {
  backends = await Backends.create();
  [backend, table] = await Promise.all([
    backends.start({ flags: ['--mem-limit', '400MB'] }),
    backends.numbersTable(ROWS),
  ]);
});
afterAll(() => backends.stop());

const rows = (fragment) => backends.rows(backend, fragment);
const overTable = (root, types?) => ({ tables: [table], ...fragmentOf(root, types) });

describe('results', () => {
  test('a small one is a single message with its statistics', async () => {
    const replies = await backends.replies(backend, overTable(count(scan(0))));
    expect(replies).toHaveLength(1);
    expect(textRows(replies)).toEqual([[`${ROWS}`]]);
    expect(replies[0].stats.scannedRows).toBe(ROWS);
    expect(replies[0].stats.cpuMicros).toBeGreaterThan(0);
  });

  test('an empty one has only statistics', async () => {
    const replies = await backends.replies(backend, fragmentOf(project(blankRows(0), literal(1n))));
    expect(replies.map((reply) => [reply.rows, reply.stats !== undefined])).toEqual([[undefined, true]]);
  });

  test('a large one has every row once, in packets that are in sequence', async () => {
    const result = await rows({ ...overTable(scan(0, 1), [BIGINT, STRING]), firstSequenceId: 250 });
    expect(result).toHaveLength(ROWS);
    expect(new Set(result.filter(([n, t]) => t === `the number ${n}`).map(([n]) => n)).size).toBe(ROWS);
  });

  test('a large one that is sorted keeps its order', async () => {
    const sort = { sort: { keys: [{ column: 0, descending: true }] }, inputs: [scan(0, 1)] };
    const result = await rows(overTable(sort, [BIGINT, STRING]));
    expect(result).toHaveLength(ROWS);
    expect(result.findIndex(([n], index) => Number(n) !== ROWS - 1 - index)).toBe(-1);
  });

  test('a table can be joined to itself, and counted with no columns', async () => {
    const shifted = project(scan(0), apply('ADD', BIGINT, column(0), literal(5n)));
    const counts = join(count(join(scan(0), shifted, [column(0)])), count(scan()));
    expect(await rows(overTable(counts, [BIGINT, BIGINT]))).toEqual([[`${ROWS - 5}`, `${ROWS}`]]);
  });

  test.each(['EXACT', 'SAMPLED'])('a profile that is %s has the rows of each node', async (profile) => {
    const replies = await backends.replies(backend, { ...overTable(count(scan(0))), profile });
    expect(replies[0].stats.operators.map((stats) => stats.rows)).toEqual([ROWS, 1]);
  });

  test('every type is shown as MySQL shows it', async () => {
    const cases = [
      [null, simpleType('NULL'), null],
      [1n, simpleType('BOOLEAN'), '1'],
      [-7n, simpleType('SMALLINT'), '-7'],
      [2n ** 101n, simpleType('LARGEINT'), `${2n ** 101n}`],
      [-500n, decimalType(20, 3), '-0.500'],
      [0.1, simpleType('FLOAT'), '0.1'],
      [1e21, simpleType('DOUBLE'), '1e21'],
      [null, simpleType('DOUBLE'), null],
      [BigInt(Date.UTC(987, 5, 5) / 86_400_000), simpleType('DATE'), '0987-06-05'],
      [-750_000n, simpleType('DATETIME', 3), '1969-12-31 23:59:59.250'],
      [-90_061_000_000n, simpleType('TIME'), '-25:01:01'],
      ['naïve', STRING, 'naïve'],
    ];
    const fragment = oneRow(...cases.map(([value, type]) => literal(value, type)));
    expect(await rows(fragment)).toEqual([cases.map(([, , shown]) => shown)]);
  });

  test('a binary row starts with its map of NULLs', async () => {
    const integers = [258n, ...Array(6).fill(null)].map((value) => literal(value, simpleType('INT')));
    const fragment = oneRow(...integers, literal('ab', STRING));
    const [payload] = payloadsOf(await backends.replies(backend, { ...fragment, output: 'MYSQL_BINARY' }), 0);
    expect(payload.toString('hex')).toBe('00f80102010000026162');
  });

  test('a row of 20 MB arrives whole, and one past the limit is refused', async () => {
    const [[text]] = await rows(oneRow(literal('ab'.repeat(10_000_000), STRING)));
    expect(text === 'ab'.repeat(10_000_000)).toBe(true);
    const piece = { values: { types: [STRING], rows: 1, cells: [literal('a'.repeat(10_000_000), STRING)] } };
    const tooWide = fragmentOf(project(piece, ...Array(7).fill(column(0, STRING))), Array(7).fill(STRING));
    await expect(rows(tooWide)).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' });
  });
});

describe('failures', () => {
  test('an overflow names its type', () =>
    expect(rows(OVERFLOW)).rejects.toMatchObject({ code: 'OUT_OF_RANGE', message: 'BIGINT value is out of range' }));

  test('an error after many rows still fails the call', async () => {
    const late = project(scan(0), apply('ADD', BIGINT, column(0), literal(2n ** 63n - BigInt(ROWS - 1))));
    await expect(backends.replies(backend, overTable(late))).rejects.toMatchObject({ code: 'OUT_OF_RANGE' });
  });

  test('a plan of too many levels is refused', async () => {
    const terms = [...column(0).terms, ...Array(5000).fill({ op: 'NEGATE', type: BIGINT, arity: 1 })];
    await expect(rows(overTable(project(scan(0), { terms })))).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' });
  });

  const nodesOf = (root) => fragmentOf(root).nodes;
  test.each([
    ['no node', []],
    ['a node of no kind', [{}]],
    ['a missing input', [{ limit: { count: 1 } }]],
    ['a node that reads itself', [{ limit: { count: 1 }, inputs: [0] }]],
    ['a missing table', [{ scan: { table: 4, columns: [0] } }]],
    ['a missing exchange', [receive()]],
    ['a missing column', nodesOf(project(scan(0), column(9)))],
    ['a missing type', nodesOf(project(scan(0), { terms: [{ op: 'COLUMN' }] }))],
    ['a missing operand', nodesOf(project(scan(0), { terms: [{ op: 'NEGATE', type: BIGINT, arity: 1 }] }))],
    ['an unknown function', nodesOf(project(scan(0), { terms: [{ op: 'CALL', type: BIGINT, function: 'nonsense' }] }))],
    ['other result types', [scan(1)]],
  ])('a plan with %s is refused', async (_name, nodes) => {
    await expect(rows({ tables: [table], nodes, resultTypes: [BIGINT] })).rejects.toMatchObject({ code: 'INVALID' });
    await backends.waitForRunning(backend, 0);
  });

  test('a query that outgrows the memory limit fails alone', async () => {
    const small = overTable(count(scan(0)));
    const distinctPairs = (other) => overTable(count(aggregate(join(scan(0), other), [column(0), column(1)])));
    const huge = rows(distinctPairs(scan(0))).catch((error) => error);
    let failure: unknown;
    void huge.then((error) => {
      failure = error;
    });
    while (failure === undefined) expect(await rows(small)).toEqual([[`${ROWS}`]]);
    expect(failure).toMatchObject({ code: 'MEMORY_LIMIT' });
    expect(await rows(distinctPairs(limit(scan(0), 1)))).toEqual([[`${ROWS}`]]);
  });
});

describe('cancellation', () => {
  test('ending the call stops the work', async () => {
    const caller = new AbortController();
    const first = backends.stream(backend, SPINNING, caller.signal).next();
    await backends.waitForRunning(backend, 1);
    caller.abort(new Error('gone'));
    await expect(first).rejects.toThrow('gone');
    await backends.waitForRunning(backend, 0);
  });

  test("CancelFragments stops only that query's fragments, with its reason", async () => {
    const cancel = (queryId) =>
      backends.rpc.call(backend.address, BackendService.cancelFragments, { queryId, reason: 'Killed' });
    const outcomes = ['a', 'a', 'b'].map((queryId) => rows({ ...SPINNING, queryId }).catch((error) => error));
    await backends.waitForRunning(backend, 3);
    expect(await cancel('a')).toEqual({ cancelledFragments: 2 });
    expect(await outcomes[0]).toMatchObject({ code: 'CANCELLED', message: 'Killed' });
    await backends.waitForRunning(backend, 1);
    expect(await cancel('b')).toEqual({ cancelledFragments: 1 });
    await Promise.all(outcomes);
  });

  test('a long result goes on as a parcel, which only a tunnel with the token collects, and only once', async () => {
    const idleBytes = (await backends.report(backend)).memoryUsedBytes;
    const call = backends.rpc.runFragment(backend.address, Fragment.fromPartial({ ...ENDLESS, offersParcel: true }));
    const replies = [];
    while (!replies.at(-1)?.ticket) replies.push((await call.next()).value);
    expect(replies.filter((reply) => reply.rows)).toHaveLength(4);

    const [own, stranger] = [TOKEN, 'wrong'].map((token) => new RpcClient(token, undefined, 'carriers'));
    const collect = (client, ticket = replies.at(-1).ticket) =>
      client.runFragment(backend.address, Fragment.create({ ticket }));
    await expect(collect(stranger).next()).rejects.toMatchObject({ code: 'ACCESS_DENIED' });
    await expect(collect(own, 'guessed').next()).rejects.toMatchObject({ code: 'CANCELLED' });
    const parcel = collect(own);
    for (let count = 0; count < 50; count++) expect((await parcel.next()).value.rows.rowCount).toBeGreaterThan(0);
    await expect(collect(own).next()).rejects.toThrow('only once');

    parcel.cancel();
    await expect(async () => {
      for await (const { rows } of call) expect(rows).toBeUndefined();
    }).rejects.toMatchObject({ code: 'CANCELLED' });
    await expect.poll(async () => (await backends.report(backend)).memoryUsedBytes).toBeLessThanOrEqual(idleBytes);
    for (const client of [own, stranger]) client.close();
  });

  test('stalled readers hold little memory and no CPU, and free it when they go', async () => {
    const idleBytes = (await backends.report(backend)).memoryUsedBytes;
    const readers = Array.from({ length: 4 }, () => backends.stream(backend, ENDLESS));
    await Promise.all(readers.map((reader) => reader.next()));
    await backends.waitForPause(backend);
    expect(await rows(ONE)).toEqual([['1']]);
    const heldBytes = (await backends.report(backend)).memoryUsedBytes - idleBytes;
    expect(heldBytes).toBeGreaterThan(4 << 20);
    expect(heldBytes).toBeLessThan(128 << 20);

    await Promise.all(readers.map((reader) => reader.return()));
    await backends.waitForRunning(backend, 0);
    await expect.poll(async () => (await backends.report(backend)).memoryUsedBytes).toBeLessThanOrEqual(idleBytes);
  });
});
