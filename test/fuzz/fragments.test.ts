import { join } from 'node:path';
import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { fromFailure } from '../../src/common/rpc/wire.ts';
import { BackendService } from '../../src/generated/backend.ts';
import { Fragment } from '../../src/generated/fragment.ts';
import { Backends } from '../daemon/support.ts';
import { Random } from '../query/differential/random.ts';
import type { BackendProcess } from '../support/cluster.ts';
import { SEEDS } from '../support/seeds.ts';
import { fragmentCorpus } from './fragment-corpus.ts';
import { mutateBytes } from './mutate.ts';
import { Findings, HANG_MS } from './support.ts';

const FRAGMENTS_PER_SEED = 500;
const generated = import.meta.glob('../../src/generated/{fragment,plan,shared,table}.ts', { eager: true });
/** The generated enumerations are objects whose values are their keys. */
const ENUMS: string[][] = Object.values(generated)
  .flatMap((module) => Object.values(module))
  .filter((value) => typeof value === 'object' && Object.entries(value).every(([name, same]) => name === same))
  .map(Object.keys);
const NUMBERS = [0, 1, 2, 3, 7, 18, 19, 38, 39, 255, 256, 2 ** 31, 2 ** 32 - 1];
const EXACT = ['', 'x', '0', '-1', ...[31n, 63n, 127n].flatMap((bits) => [`${2n ** bits - 1n}`, `${-(2n ** bits)}`])];

let backends: Backends;
let backend: BackendProcess;
let corpus: Fragment[];

beforeAll(async () => {
  backends = await Backends.create();
  [backend, corpus] = await Promise.all([
    backends.start({ flags: ['--mem-limit', '1GB'] }),
    fragmentCorpus(join(backends.folder, 'store')),
  ]);
});
afterAll(() => backends.stop());

const encode = (fragment: Fragment) => Buffer.from(Fragment.encode(fragment).finish());

/** Every place in a message that holds a value. */
function slotsOf(parent: object): { parent: object; key: string }[] {
  return Object.entries(parent).flatMap(([key, value]) => {
    if (value === undefined) return [];
    return [{ parent, key }, ...(typeof value === 'object' && !Buffer.isBuffer(value) ? slotsOf(value) : [])];
  });
}

/** Messages of one type have the same fields. */
const typeOf = (value: unknown) => Object.keys(value).join();

function changeOneField(random: Random, fragment: Fragment): void {
  const { parent, key } = random.pick(slotsOf(fragment));
  const value = parent[key];
  const choices = ENUMS.find((names) => names.includes(value));
  if (choices) parent[key] = random.pick(choices);
  else if (typeof value === 'number') parent[key] = random.pick(NUMBERS);
  else if (typeof value === 'boolean') parent[key] = !value;
  else if (typeof value === 'string') parent[key] = random.pick(EXACT);
  else if (Buffer.isBuffer(value)) parent[key] = mutateBytes(random, value);
  else if (Array.isArray(value))
    parent[key] = random.pick([[], value.slice(1), [...value, ...value], value.toReversed()]);
  else if (!Array.isArray(parent) && random.chance(0.3)) parent[key] = undefined;
  else {
    const parts = slotsOf(Fragment.decode(encode(random.pick(corpus)))).map((slot) => slot.parent[slot.key]);
    parent[key] = random.pick(parts.filter((part) => typeOf(part) === typeOf(value))) ?? value;
  }
}

/** Whatever a change has named, the BE must call no other address, and write nothing. */
function confined(fragment: Fragment): Fragment {
  for (const table of fragment.tables) table.external = undefined;
  for (const sender of fragment.exchanges.flatMap(({ senders }) => senders)) {
    sender.address = '';
    if (sender.fragment) confined(sender.fragment);
  }
  return Object.assign(fragment, { sink: undefined });
}

function damage(random: Random, original: Fragment): Buffer {
  const fragment = Fragment.decode(encode(original));
  if (random.chance(0.85)) {
    for (let count = random.between(1, 2); count > 0; count--) changeOneField(random, fragment);
    return encode(confined(fragment));
  }
  const bytes = mutateBytes(random, encode(confined(fragment)));
  try {
    return encode(confined(Fragment.decode(bytes)));
  } catch {
    return bytes;
  }
}

async function run(request: Buffer): Promise<void> {
  const field = (number: number, bytes: Uint8Array) =>
    new BinaryWriter().tag(number, WireType.LengthDelimited).bytes(bytes).finish();
  const requestSerialize = (fragment: Buffer) => Buffer.from(field(1, field(2, fragment)));
  const method = { ...BackendService.runFragments, requestSerialize };
  const signal = AbortSignal.timeout(HANG_MS);
  // This closes its side of the stream, so it cannot take rows, and leaves once some have come.
  for await (const { answers } of backends.rpc.stream(backend.address, method as never, request, { signal })) {
    for (const { reply, failure } of answers) {
      if (failure) throw fromFailure(failure, backend.address);
      if (reply.rows) return;
    }
  }
}

test('the fragments are sound before they are damaged', async () => {
  for (const fragment of corpus) await expect(run(encode(confined(fragment)))).resolves.toBeUndefined();
});

test.each(SEEDS)('a damaged fragment runs or gets a clear error, and leaves nothing, seed %i', async (seed) => {
  const random = new Random(seed);
  const findings = new Findings();
  let succeeded = 0;
  for (let count = 0; count < FRAGMENTS_PER_SEED; count++) {
    const request = damage(random, random.pick(corpus));
    try {
      await run(request);
      succeeded++;
    } catch (error) {
      const input = request.toString('base64');
      if (error.code === 'UNAVAILABLE') throw new Error(`The BE was lost to ${input}\n${backend.output.slice(-2000)}`);
      if (error.name !== 'BulkheadError' || error.code === 'INTERNAL') {
        findings.add(error.message, input);
      }
    }
  }
  expect(findings.report).toBe('');
  expect(succeeded).toBeGreaterThan(FRAGMENTS_PER_SEED / 10);
  await backends.waitForRunning(backend, 0);
});
