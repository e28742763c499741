import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { request as httpRequest, type RequestOptions } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { text } from 'node:stream/consumers';
import { KEY_HEADER, type RunRequest } from '../../src/common/console-api.ts';

/** Calls the console as its page does. Unlike fetch, it can choose the Host header and the address it comes from. */
export class ConsoleClient {
  cookie = '';
  key = '';
  lastRun: string | undefined;
  readonly url: string;
  readonly options: RequestOptions & { ca?: Buffer };

  constructor(url: string, options: ConsoleClient['options'] = {}) {
    this.url = url;
    this.options = options;
  }

  async send(path: string, body?: unknown, { headers: own, ...options }: RequestOptions = {}) {
    const usual = { origin: this.url, 'content-type': 'application/json', cookie: this.cookie, [KEY_HEADER]: this.key };
    const headers = Object.fromEntries(Object.entries({ ...usual, ...own }).filter(([, value]) => value));
    const method = body === undefined ? 'GET' : 'POST';
    const request = this.url.startsWith('https') ? httpsRequest : httpRequest;
    const sent = request(this.url + path, { method, headers, agent: false, ...this.options, ...options });
    const [reply] = await once(sent.end(typeof body === 'string' ? body : JSON.stringify(body)), 'response');
    const content = await text(reply);
    const isJson = reply.headers['content-type']?.includes('json');
    return { status: reply.statusCode, headers: reply.headers, body: isJson ? JSON.parse(content) : content };
  }

  call(name: string, body: unknown, options?: RequestOptions) {
    return this.send(`/console/api/${name}`, body, options);
  }

  async logIn(user: string, password = '', options?: RequestOptions) {
    const reply = await this.call('login', { user, password }, options);
    if (reply.status === 200) [this.cookie, this.key] = [reply.headers['set-cookie'][0].split(';')[0], reply.body.key];
    return reply;
  }

  /** Runs a script as the SQL page does, or with the mode `form` as a dialog does. */
  async sql(sql: string, mode: 'box' | 'long' | 'profile' | 'form' = 'box', options?: RequestOptions) {
    if (mode === 'form') return (await this.call('sql', { sql, mode }, options)).body;
    const script = { sql, isProfile: mode === 'profile', isLong: mode === 'long' };
    return this.follow({ id: randomUUID(), after: this.lastRun, script }, options);
  }

  /** Asks until the run has ended. */
  async follow({ script, ...run }: Omit<RunRequest, 'seen'>, options?: RequestOptions) {
    const parts = [];
    for (let first = { script }; ; first = undefined) {
      const { status, body } = await this.call('run', { ...run, ...first, seen: parts.length }, options);
      if (status !== 200) return body;
      parts.push(...body.parts);
      if (!body.end) continue;
      this.lastRun = run.id;
      const pages = [];
      const results = parts.flatMap((part) => {
        if (Array.isArray(part)) pages.push(part);
        else if (part.table) part.table.rows = [...pages.splice(0), part.table.rows].flat();
        return Array.isArray(part) ? [] : [part];
      });
      return { results, ...body.end, place: body.place };
    }
  }

  /** The rows as objects, or the failure. */
  async view(name: string) {
    const { columns, rows, failure } = (await this.call('views', { names: [name] })).body.views[name];
    return failure ?? rows.map((row) => Object.fromEntries(columns.map(({ name }, at) => [name, row[at]])));
  }
}
