import { PassThrough } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Body } from '../../src/be/http/body.ts';
import { MAX_STREAM_LOAD_BYTES, STREAM_LOAD_IDLE_MS } from '../../src/common/limits.ts';
import type { StreamLoadHttpRequest } from '../../src/common/stream-load-route.ts';

function open(headers = {}) {
  const client = new PassThrough();
  const acceptBody = vi.fn(() => client);
  return { client, acceptBody, body: new Body({ headers, acceptBody } as unknown as StreamLoadHttpRequest) };
}

async function text(body: Body, leastBytes: number) {
  const { bytes, isLast } = await body.read(leastBytes);
  return [Buffer.from(bytes.buffer).toString(), isLast];
}

test('a body comes in joined pieces, and no more is taken than was asked for', async () => {
  const { client, body } = open();
  const first = text(body, 4);
  for (const chunk of ['ab', 'cd', 'ef']) {
    client.write(chunk);
    await nextTurn();
  }
  expect(await first).toEqual(['abcd', false]);
  expect(body.bytes).toBe(4);
  client.end();
  expect(await text(body, 4)).toEqual(['ef', true]);
});

test('looking for a small body loses none of one that is small, late or large', async () => {
  const [small, late, large] = [open(), open(), open()];
  small.client.end('ab');
  late.client.write('ab');
  large.client.end('abcd');
  const peeked = await Promise.all([small, late, large].map(({ body }) => body.peekIfSmall(3)));
  expect(peeked.map((piece) => piece && `${piece.bytes}`)).toEqual(['ab', undefined, undefined]);
  late.client.end('c');
  expect(await text(small.body, 10)).toEqual(['ab', true]);
  expect(await text(late.body, 10)).toEqual(['abc', true]);
  expect(await text(large.body, 10)).toEqual(['abcd', true]);
});

test('a body that is cut short or discarded never seems to have ended', async () => {
  const cut = open();
  cut.client.write('ab');
  await cut.body.read(2);
  cut.client.destroy(new Error('aborted'));
  await nextTurn();
  await expect(cut.body.read(2)).rejects.toThrow('cut short: aborted');

  const discarded = open();
  const reading = discarded.body.read(10);
  discarded.body.close();
  discarded.client.end('ab');
  await expect(reading).rejects.toThrow('no longer on this backend');
});

test('a client that is silent for too long fails its load, but not one that is slow', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const { client, body } = open();
  const failed = expect(body.read(10)).rejects.toThrow('The client stopped sending');
  for (const chunk of 'abc') {
    vi.advanceTimersByTime(STREAM_LOAD_IDLE_MS - 1);
    client.write(chunk);
    await nextTurn();
  }
  expect(client.destroyed).toBe(false);
  vi.advanceTimersByTime(STREAM_LOAD_IDLE_MS);
  await failed;
});

test('a body that says it is too large is not asked for', async () => {
  const { acceptBody, body } = open({ 'content-length': `${MAX_STREAM_LOAD_BYTES + 1}` });
  await expect(body.read(1)).rejects.toThrow('use Broker Load');
  expect(acceptBody).not.toHaveBeenCalled();
});
