/** One HTTP request. It uses node:http, because undici fails on the `100 Continue` that a DataNode sends unasked. */
import * as http from 'node:http';
import * as https from 'node:https';
import { hopeless, networkFailure, refusal } from './failures.ts';

/** Callers bound their own requests; a queue here would let one workload group hold up another. */
const AGENT = { keepAlive: true, timeout: 5000 };
const agents = { http: new http.Agent(AGENT), https: new https.Agent(AGENT) };
/** A page of a listing has 1,000 entries by default. */
const MAX_TEXT_BYTES = 32 * 1024 * 1024;

export type Method = 'GET' | 'PUT' | 'DELETE';

export interface Answer {
  url: URL;
  response: http.IncomingMessage;
}

export async function textOf({ url, response }: Answer): Promise<string> {
  const pieces: Buffer[] = [];
  let length = 0;
  try {
    for await (const piece of response as AsyncIterable<Buffer>) {
      length += piece.length;
      if (length > MAX_TEXT_BYTES) throw hopeless(`${url.origin} sent an answer of over ${MAX_TEXT_BYTES} bytes`);
      pieces.push(piece);
    }
  } catch (error) {
    throw networkFailure(url.origin, error);
  }
  return Buffer.concat(pieces).toString();
}

/** The caller sends the body and ends the request. An answer is a success or a redirect, and must be read. */
export function begin(
  method: Method,
  url: URL,
  headers: http.OutgoingHttpHeaders,
  signal: AbortSignal,
): { request: http.ClientRequest; answer: Promise<Answer> } {
  const [client, agent] = url.protocol === 'https:' ? [https, agents.https] : [http, agents.http];
  // Hadoop's filter against cross-site requests, where it is on, wants this header with any value.
  const request = client.request(url, { method, headers: { ...headers, 'x-xsrf-header': '""' }, agent, signal });
  const answer = new Promise<http.IncomingMessage>((resolve, reject) => {
    request.on('response', resolve).on('error', (error) => reject(networkFailure(url.origin, error)));
  }).then(async (response) => {
    const status = response.statusCode ?? 0;
    if (status < 400) return { url, response };
    throw refusal(url.origin, status, await textOf({ url, response }));
  });
  return { request, answer };
}

export function exchange(method: Method, url: URL, signal: AbortSignal, headers = {}): Promise<Answer> {
  const { request, answer } = begin(method, url, headers, signal);
  request.end();
  return answer;
}

/** `pick` throws, or gives undefined, if the answer has another shape. */
// biome-ignore lint/suspicious/noExplicitAny: it is whatever the server sent
export async function jsonOf<T>(answer: Answer, pick: (json: any) => T | undefined): Promise<T> {
  const text = await textOf(answer);
  try {
    const picked = pick(JSON.parse(text));
    if (picked !== undefined) return picked;
  } catch {}
  throw hopeless(`${answer.url.origin} answered HTTP ${answer.response.statusCode}, but not as WebHDFS does`);
}
