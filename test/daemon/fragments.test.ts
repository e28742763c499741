import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { decimalType, simpleType } from '../../src/common/types.ts';
import { BackendService } from '../../src/generated/backend.ts';
import type { TableInput } from '../../src/generated/table.ts';
import type { BackendProcess } from '../support/cluster.ts';
import { Backends, BIGINT, column, ENDLESS, payloadsOf, SPINNING, STRING, sql, textRows } from './support.ts';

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
const scan = (...columns) => ({ scan: { table: 0, columns } });
const count = (input) => ({ aggregate: { input, measures: [{ function: 'COUNT', type: BIGINT }] } });

describe('results', () => {
  test('a small one is a single message with its statistics', async () => {
    const replies = await backends.replies(backend, {
      tables: [table],
      stages: [count(scan(0))],
      resultTypes: [BIGINT],
    });
    expect(replies).toHaveLength(1);
    expect(textRows(replies)).toEqual([[`${ROWS}`]]);
    expect(replies[0].stats.scannedRows).toBe(ROWS);
    expect(replies[0].stats.cpuMicros).toBeGreaterThan(0);
  });

  test('an empty one has only statistics', async () => {
    const replies = await backends.replies(backend, sql('SELECT 1::BIGINT WHERE false'));
    expect(replies.map((reply) => [reply.rows, reply.stats !== undefined])).toEqual([[undefined, true]]);
  });

  test.each([
    ['the kernels', ''],
    ['DuckDB', 'FROM stage(0)'],
  ])('a large one from %s has every row once, in packets that are in sequence', async (_name, text) => {
    const result = await rows({
      tables: [table],
      stages: [scan(0, 1)],
      ...sql(text, BIGINT, STRING),
      firstSequenceId: 250,
    });
    expect(result).toHaveLength(ROWS);
    expect(new Set(result.filter(([n, t]) => t === `the number ${n}`).map(([n]) => n)).size).toBe(ROWS);
  });

  test.each([
    ['the kernels', { sort: { input: scan(0, 1), keys: [{ column: 0, descending: true }] } }, ''],
    ['DuckDB', scan(0, 1), 'FROM stage(0) ORDER BY c0 DESC'],
  ])('a large one that %s sorted keeps its order', async (_name, stage, text) => {
    const result = await rows({ tables: [table], stages: [stage], ...sql(text, BIGINT, STRING) });
    expect(result).toHaveLength(ROWS);
    expect(result.findIndex(([n], index) => Number(n) !== ROWS - 1 - index)).toBe(-1);
  });

  test('SQL can join a stage to itself, and count one that has no columns', async () => {
    const text = `SELECT (SELECT count(*) FROM stage(0) a JOIN stage(0) b ON a.c0 = b.c0 + 5), (SELECT count(*) FROM stage(1))`;
    const fragment = { tables: [table], stages: [scan(0), scan()], ...sql(text, BIGINT, BIGINT) };
    expect(await rows(fragment)).toEqual([[`${ROWS - 5}`, `${ROWS}`]]);
  });

  test('every type is shown as MySQL shows it', async () => {
    const cases = [
      ['NULL', simpleType('NULL'), null],
      ['true', simpleType('BOOLEAN'), '1'],
      ['-7::SMALLINT', simpleType('SMALLINT'), '-7'],
      ['2::HUGEINT << 100', simpleType('LARGEINT'), `${2n ** 101n}`],
      ['(-0.5)::DECIMAL(20,3)', decimalType(20, 3), '-0.500'],
      ['0.1::FLOAT', simpleType('FLOAT'), '0.1'],
      ['1e21::DOUBLE', simpleType('DOUBLE'), '1e21'],
      ['1 / 0', simpleType('DOUBLE'), null],
      ["DATE '0987-06-05'", simpleType('DATE'), '0987-06-05'],
      ["TIMESTAMP '1969-12-31 23:59:59.25'", simpleType('DATETIME', 3), '1969-12-31 23:59:59.250'],
      ['-90061000000', simpleType('TIME'), '-25:01:01'],
      ["'naïve'", STRING, 'naïve'],
    ];
    const fragment = sql(`SELECT ${cases.map(([text]) => text).join()}`, ...cases.map(([, type]) => type));
    expect(await rows(fragment)).toEqual([cases.map(([, , shown]) => shown)]);
  });

  test('a binary row starts with its map of NULLs', async () => {
    const types = [...Array(7).fill(simpleType('INT')), STRING];
    const fragment = sql(`SELECT 258, ${'NULL::INT, '.repeat(6)} 'ab'`, ...types);
    const [payload] = payloadsOf(await backends.replies(backend, { ...fragment, output: 'MYSQL_BINARY' }), 0);
    expect(payload.toString('hex')).toBe('00f80102010000026162');
  });

  test('a row of 20 MB arrives whole, and one past the limit is refused', async () => {
    const [[text]] = await rows(sql("SELECT repeat('ab', 10000000)", STRING));
    expect(text === 'ab'.repeat(10_000_000)).toBe(true);
    await expect(rows(sql("SELECT repeat('a', 70000000)", STRING))).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' });
  });
});

describe('failures', () => {
  test.each([
    ['SELECT 9223372036854775807 + range FROM range(2)', 'OUT_OF_RANGE', /^Overflow in addition of BIGINT/],
    ['SELECT secret::TINYINT::BIGINT FROM range(300) t(secret)', 'OUT_OF_RANGE', /128.*TINYINT$/],
    ['SELECT secret::DECIMAL(2,0)::BIGINT FROM range(300) t(secret)', 'OUT_OF_RANGE', /100/],
    ['SELECT (secret * 1.5)::DECIMAL(3,2)::BIGINT FROM range(300) t(secret)', 'OUT_OF_RANGE', /10\.5/],
    ["SELECT ('x' || secret)::BIGINT FROM range(1) t(secret)", 'BAD_VALUE', /'x0'/],
    ['SELECT (SELECT secret FROM range(2) t(secret))', 'INVALID', /^Subquery returns more than 1 row$/],
    ["SELECT error('OUT_OF_RANGE: too big')::BIGINT AS secret", 'OUT_OF_RANGE', /^too big$/],
    ['SELECT 1 AS secret, nonsense(1)', 'INTERNAL', /^The query could not be run/],
    ['SELECT 1::BIGINT; SELECT 2::BIGINT', 'INVALID', /exactly one SELECT/],
    ['CREATE MACRO lower(x) AS 1', 'INVALID', /exactly one SELECT/],
    ["SELECT 'text'", 'INVALID', /not of type BIGINT/],
    ['FROM stage(3)', 'INVALID', /no such stage/],
  ])('%s gives %s without the SQL', async (text, code, message) => {
    const error = await rows(sql(text)).catch((thrown) => thrown);
    expect(error).toMatchObject({ code, message: expect.stringMatching(message) });
    expect(error.message).not.toMatch(/secret|LINE|\n/);
  });

  test('an error after many rows still fails the call', async () => {
    const late = sql(
      "SELECT CASE WHEN range < 3000000 THEN range ELSE error('BAD_VALUE: late') END FROM range(4000000)",
    );
    await expect(backends.replies(backend, late)).rejects.toMatchObject({ code: 'BAD_VALUE', message: 'late' });
  });

  const nested = (depth) => (depth === 0 ? column(0) : { op: 'NEGATE', type: BIGINT, args: [nested(depth - 1)] });
  test.each([
    ['no stage', []],
    ['a node of no kind', [{}]],
    ['a missing input', [{ limit: { count: 1 } }]],
    ['a missing table', [{ scan: { table: 4, columns: [0] } }]],
    ['a missing exchange', [{ receive: { exchange: 0 } }]],
    ['a missing column', [{ project: { input: scan(0), columns: [column(9)] } }]],
    ['a missing type', [{ project: { input: scan(0), columns: [{ op: 'COLUMN' }] } }]],
    ['other result types', [scan(1)]],
    ['too many levels', [{ project: { input: scan(0), columns: [nested(500)] } }]],
  ])('a plan with %s is refused', async (_name, stages) => {
    await expect(rows({ tables: [table], stages, resultTypes: [BIGINT] })).rejects.toMatchObject({ code: 'INVALID' });
    await backends.waitForRunning(backend, 0);
  });

  test('a query that outgrows the memory limit fails alone', async () => {
    const small = { tables: [table], stages: [count(scan(0))], resultTypes: [BIGINT] };
    const huge = rows(sql('SELECT count(DISTINCT range) FROM range(1e10::BIGINT)')).catch((error) => error);
    let failure: unknown;
    void huge.then((error) => {
      failure = error;
    });
    while (failure === undefined) expect(await rows(small)).toEqual([[`${ROWS}`]]);
    expect(failure).toMatchObject({ code: 'MEMORY_LIMIT' });
    expect(await rows(sql('SELECT count(DISTINCT range) FROM range(100000)'))).toEqual([['100000']]);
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

  test('stalled readers hold little memory and no CPU, and free it when they go', async () => {
    const idleBytes = (await backends.report(backend)).memoryUsedBytes;
    const readers = Array.from({ length: 4 }, () => backends.stream(backend, ENDLESS));
    await Promise.all(readers.map((reader) => reader.next()));
    await backends.waitForPause(backend);
    expect(await rows(sql('SELECT 1::BIGINT'))).toEqual([['1']]);
    const heldBytes = (await backends.report(backend)).memoryUsedBytes - idleBytes;
    expect(heldBytes).toBeGreaterThan(4 << 20);
    expect(heldBytes).toBeLessThan(128 << 20);

    await Promise.all(readers.map((reader) => reader.return()));
    await backends.waitForRunning(backend, 0);
    await expect.poll(async () => (await backends.report(backend)).memoryUsedBytes).toBeLessThanOrEqual(idleBytes);
  });
});
