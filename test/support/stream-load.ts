import { request } from 'node:http';
import { Readable } from 'node:stream';
import { ROOT_PASSWORD, type TestCluster } from './cluster.ts';

export interface StreamLoadReply {
  httpStatus: number;
  /** Whether a server asked for the body. */
  sentBody: boolean;
  Status: string;
  /** Of a second phase. */
  status?: string;
  Message: string;
  ExistingJobStatus?: string;
  ErrorURL?: string;
  GroupCommit?: boolean;
  NumberTotalRows: number;
  NumberLoadedRows: number;
  NumberFilteredRows: number;
  NumberUnselectedRows: number;
}

type Body = string | Buffer | Readable;

/** Does what `curl --location-trusted -T` does. `headers.user` is `name:password`, and root by default. */
export function put(
  url: string,
  body: Body,
  { user, ...given }: Record<string, string> = {},
): Promise<StreamLoadReply> {
  return new Promise((resolve, reject) => {
    const headers = { ...given, expect: '100-continue' };
    const call = request(url, { method: 'PUT', auth: user ?? `root:${ROOT_PASSWORD}`, headers, agent: false });
    let sentBody = false;
    call.on('error', reject);
    call.on('continue', () => {
      sentBody = true;
      if (body instanceof Readable) body.on('error', (error) => call.destroy(error)).pipe(call);
      else call.end(body);
    });
    call.on('response', (response) => {
      const {
        statusCode: httpStatus,
        headers: { location },
      } = response;
      const read = async (): Promise<StreamLoadReply> => {
        const text = Buffer.concat(await response.toArray()).toString();
        call.destroy();
        return location
          ? put(location, body, { ...given, ...(user && { user }) })
          : { httpStatus, sentBody, ...JSON.parse(text) };
      };
      read().then(resolve, reject);
    });
  });
}

/** `table` is `database.table`. */
export function streamLoad(
  cluster: TestCluster,
  table: string,
  body: Body,
  headers?: Record<string, string>,
): Promise<StreamLoadReply> {
  return put(`${cluster.frontend.httpUrl}/api/${table.replace('.', '/')}/_stream_load`, body, headers);
}
