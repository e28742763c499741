import type { LoadedTable } from '../../src/fe/jobs/publish/publisher.ts';
import { ROOT_PASSWORD } from './cluster.ts';

export const basic = (credentials: string): string => `Basic ${Buffer.from(credentials).toString('base64')}`;

/** Calls an FE's Iceberg catalog, as root unless told otherwise. */
export async function callCatalog({ httpUrl }: { httpUrl: string }, path: string, options: RequestInit = {}) {
  const headers = { authorization: basic(`root:${ROOT_PASSWORD}`), ...options.headers };
  const reply = await fetch(`${httpUrl}/iceberg/v1/${path}`, { ...options, headers });
  const text = await reply.text();
  return { status: reply.status, body: text ? JSON.parse(text) : undefined };
}

export async function loadTable(frontend: { httpUrl: string }, database: string, name: string): Promise<LoadedTable> {
  const path = `namespaces/${encodeURIComponent(database)}/tables/${encodeURIComponent(name)}`;
  const { status, body } = await callCatalog(frontend, path);
  if (status !== 200) throw new Error(`${status}: ${body.error.message}`);
  return body;
}
