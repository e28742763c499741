import { randomBytes } from 'node:crypto';
import {
  CreateMultipartUploadCommand,
  ListMultipartUploadsCommand,
  PutBucketPolicyCommand,
  PutObjectCommand,
} from '@aws-sdk/client-s3';
import { afterAll, afterEach, expect, it, vi } from 'vitest';
import { forEachConcurrently } from '../../src/common/concurrency.ts';
import { S3Bucket } from '../../src/generated/table.ts';
import { PIECE_BYTES } from '../../src/storage/object-store.ts';
import { StoreOpener } from '../../src/storage/open-store.ts';
import { behavesAsObjectStore, keysOf, put } from '../storage/contract.ts';
import { type Fault, startFaultProxy } from '../support/fault-proxy.ts';
import { BUCKET, OWNER, STRANGER, s3Environment, startS3 } from '../support/s3-server.ts';

const s3 = await startS3();
const proxy = await startFaultProxy(s3.endpoint);
for (const [name, value] of Object.entries(s3Environment(proxy.endpoint))) vi.stubEnv(name, value);
const opener = new StoreOpener();
const store = opener.open(`s3://${BUCKET}/some/prefix/`);

afterEach(() => {
  proxy.chooseFault = () => undefined;
});
afterAll(() => Promise.all([opener.close(), proxy.close(), s3.stop()]));

behavesAsObjectStore(() => store);

it('leaves no multipart upload open', async () => {
  expect((await s3.client.send(new ListMultipartUploadsCommand({ Bucket: BUCKET }))).Uploads ?? []).toEqual([]);
});

it('follows a listing over several pages', async () => {
  const keys = Array.from({ length: 1010 }, (_, index) => `paged/${String(index).padStart(4, '0')}`);
  await forEachConcurrently(keys, 16, async (key) => {
    await s3.client.send(new PutObjectCommand({ Bucket: BUCKET, Key: `some/prefix/${key}`, Body: 'x' }));
  });
  expect(await keysOf(store, 'paged/')).toEqual(keys);
});

it.each<Fault>(['throttle', 'reset', 'lose'])(
  'completes a multipart write when each step first meets %s',
  async (fault) => {
    const seen = new Set<string>();
    proxy.chooseFault = ({ method, url }) => (seen.size < seen.add(`${method} ${url}`).size ? fault : undefined);
    const data = randomBytes(PIECE_BYTES + 100);
    await put(store, `faulty/${fault}`, data);
    expect((await store.read(`faulty/${fault}`, { offset: 0, length: data.length })).equals(data)).toBe(true);
  },
);

it('reads an external bucket only with keys that may', async () => {
  await put(store, 'private', 'abc');
  const read = (accessKey: string, secretKey: string) =>
    opener
      .openExternal({
        s3: S3Bucket.create({ endpoint: s3.endpoint, bucket: BUCKET, pathStyle: true, accessKey, secretKey }),
      })
      .read('some/prefix/private', { offset: 0, length: 3 });
  expect(String(await read(OWNER.accessKeyId, OWNER.secretAccessKey))).toBe('abc');
  await expect(read('', '')).rejects.toThrow(/403 AccessDenied/);
  await expect(read(STRANGER.accessKeyId, STRANGER.secretAccessKey)).rejects.toThrow(/403 AccessDenied/);
  await expect(read(OWNER.accessKeyId, 'wrong')).rejects.toThrow(/403 SignatureDoesNotMatch/);
});

it('names a bucket that does not exist', async () => {
  await expect(keysOf(opener.open('s3://no-such-bucket'), '')).rejects.toThrow(/NoSuchBucket/);
  await expect(opener.open('s3://no-such-bucket').delete('key')).rejects.toThrow(/NoSuchBucket/);
});

it("aborts a dead writer's uploads when their key is deleted, and no others", async () => {
  for (const key of ['dead', 'dead', 'dead-not']) {
    await s3.client.send(new CreateMultipartUploadCommand({ Bucket: BUCKET, Key: `some/prefix/${key}` }));
  }
  await store.delete('dead', { unfinished: true });
  const { Uploads } = await s3.client.send(
    new ListMultipartUploadsCommand({ Bucket: BUCKET, Prefix: 'some/prefix/dead' }),
  );
  expect(Uploads?.map(({ Key }) => Key)).toEqual(['some/prefix/dead-not']);
});

it('writes in parts, reads and deletes with keys that may not list', async () => {
  const statement = {
    Effect: 'Allow',
    Principal: { AWS: [`arn:aws:iam:::user/${STRANGER.accessKeyId}`] },
    Action: ['s3:GetObject', 's3:PutObject', 's3:DeleteObject'],
    Resource: [`arn:aws:s3:::${BUCKET}/narrow/*`],
  };
  const Policy = JSON.stringify({ Version: '2012-10-17', Statement: [statement] });
  await s3.client.send(new PutBucketPolicyCommand({ Bucket: BUCKET, Policy }));
  const keys = { accessKey: STRANGER.accessKeyId, secretKey: STRANGER.secretAccessKey };
  const narrow = opener.openExternal({
    s3: S3Bucket.create({ endpoint: s3.endpoint, bucket: BUCKET, pathStyle: true, ...keys }),
  });
  await expect(narrow.stat('narrow/big')).rejects.toThrow('403');
  const data = randomBytes(PIECE_BYTES + 100);
  await put(narrow, 'narrow/big', data);
  expect((await narrow.read('narrow/big', { offset: 0, length: data.length })).equals(data)).toBe(true);
  await narrow.delete('narrow/big', { unfinished: true });
  expect(await keysOf(opener.open(`s3://${BUCKET}`), 'narrow/')).toEqual([]);
});
