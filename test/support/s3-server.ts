/** A real S3 server (Ceph's gateway) on free ports. It needs Debian packages, so only test/external and bench use it. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { CreateBucketCommand, S3Client } from '@aws-sdk/client-s3';
import { freePorts } from './free-ports.ts';

/** Owns the bucket. */
export const OWNER = { accessKeyId: 'owner', secretAccessKey: 'secret-of-the-owner' };
/** Has valid keys, and no rights to the bucket. */
export const STRANGER = { accessKeyId: 'stranger', secretAccessKey: 'secret-of-the-stranger' };
export const BUCKET = 'bulkhead';

export interface S3Server {
  endpoint: string;
  /** With the owner's keys. */
  client: S3Client;
  stop(): Promise<void>;
}

/** The environment in which a process reaches `endpoint`, the server's or a proxy's, as the owner. */
export function s3Environment(endpoint: string): Record<string, string> {
  return {
    AWS_ENDPOINT_URL: endpoint,
    AWS_ENDPOINT_URL_S3: endpoint,
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: OWNER.accessKeyId,
    AWS_SECRET_ACCESS_KEY: OWNER.secretAccessKey,
    AWS_EC2_METADATA_DISABLED: 'true',
  };
}

/** With the owner's keys. */
export function s3Client(endpoint: string): S3Client {
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  return new S3Client({ endpoint, region: 'us-east-1', forcePathStyle: true, credentials: { ...OWNER } });
}

export async function startS3(): Promise<S3Server> {
  const folder = await mkdtemp(join(tmpdir(), 'bulkhead-s3-'));
  const ports = await freePorts(2);
  const users = [OWNER, STRANGER].map((user) => `${user.accessKeyId}:${user.secretAccessKey}`);
  const child = spawn(resolve('.ci/s3-server.sh'), [folder, ...ports.map(String), ...users]);
  const end = (): boolean => child.kill();
  process.once('exit', end);
  let complaints = '';
  child.stderr.on('data', (text) => {
    complaints += text;
  });
  const exited = once(child, 'exit');
  const endpoint = `http://127.0.0.1:${ports[0]}`;
  const client = s3Client(endpoint);
  const stop = async (): Promise<void> => {
    client.destroy();
    process.off('exit', end);
    end();
    await exited;
    await rm(folder, { recursive: true, force: true });
  };
  try {
    await new Promise((ready, failed) => {
      child.stdout.on('data', (text) => String(text).includes('ready') && ready(undefined));
      exited.then(() => failed(new Error(`The S3 server did not start:\n${complaints}`)), failed);
    });
    await client.send(new CreateBucketCommand({ Bucket: BUCKET }));
  } catch (error) {
    await stop();
    throw error;
  }
  return { endpoint, client, stop };
}
