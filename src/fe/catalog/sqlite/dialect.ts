import {
  type CompiledQuery,
  type DatabaseConnection,
  type Dialect,
  type Driver,
  type Kysely,
  type QueryResult,
  SelectQueryNode,
  SqliteAdapter,
  SqliteIntrospector,
  SqliteQueryCompiler,
  type TransactionSettings,
} from 'kysely';
import type { AheadQuery } from '../send-ahead.ts';
import type { Result, Step } from './handle.ts';
import { type Link, LocalLink, ThreadLink } from './links.ts';

/** So that a long run of statements still lets the event loop go on. */
const MOST_AHEAD = 32;

interface Links {
  reader: Link;
  writer: Link;
}

function onlyReads({ query, sql }: CompiledQuery): boolean {
  return SelectQueryNode.is(query) || /^\s*select\b/i.test(sql);
}

/** A transaction, or single statements. Each takes the reader or the writer for as long as it lasts. */
class Conversation implements DatabaseConnection {
  readonly #links: Links;
  #transaction: { link: Link; release: () => void; ahead: Step[] } | undefined;

  constructor(links: Links) {
    this.#links = links;
  }

  async executeQuery<Row>(query: CompiledQuery & Partial<AheadQuery>): Promise<QueryResult<Row>> {
    const step = { sql: query.sql, parameters: query.parameters };
    const transaction = this.#transaction;
    if (!transaction) return this.#runAlone(onlyReads(query), step) as Promise<QueryResult<Row>>;
    const { link, ahead } = transaction;
    if (ahead.push(step) < MOST_AHEAD && query.isAhead) return { rows: [] };
    return (await link.run(ahead.splice(0))) as QueryResult<Row>;
  }

  streamQuery(): never {
    throw new Error('The catalog streams no query');
  }

  async begin(writes: boolean): Promise<void> {
    const link = writes ? this.#links.writer : this.#links.reader;
    this.#transaction = { link, release: await link.acquire(), ahead: [writes ? 'begin writing' : 'begin reading'] };
  }

  /** A commit that fails is followed by a rollback. */
  async commit(): Promise<void> {
    await this.#transaction?.link.run([...this.#transaction.ahead.splice(0), 'commit']);
    this.end();
  }

  async rollBack(): Promise<void> {
    await this.#transaction?.link.run(['rollback']);
    this.end();
  }

  end(): void {
    this.#transaction?.release();
    this.#transaction = undefined;
  }

  async #runAlone(reads: boolean, step: Step): Promise<Result> {
    const link = reads ? this.#links.reader : this.#links.writer;
    const release = await link.acquire();
    try {
      return await link.run([step]);
    } finally {
      release();
    }
  }
}

/** Reads run on the event loop, where they find the last commit and wait for no writer. Writes run on a thread. */
class LibsqlDriver implements Driver {
  readonly #path: string;
  #links: Links | undefined;

  constructor(path: string) {
    this.#path = path;
  }

  async init(): Promise<void> {
    const reader = new LocalLink(this.#path);
    // No second connection can see a database in memory.
    this.#links = { reader, writer: this.#path === ':memory:' ? reader : new ThreadLink(this.#path) };
    if (this.#links.writer !== reader) await this.#links.writer.run([]);
  }

  async acquireConnection(): Promise<DatabaseConnection> {
    return new Conversation(this.#links as Links);
  }

  beginTransaction(conversation: Conversation, { accessMode }: TransactionSettings): Promise<void> {
    return conversation.begin(accessMode !== 'read only');
  }

  commitTransaction(conversation: Conversation): Promise<void> {
    return conversation.commit();
  }

  rollbackTransaction(conversation: Conversation): Promise<void> {
    return conversation.rollBack();
  }

  async releaseConnection(conversation: Conversation): Promise<void> {
    conversation.end();
  }

  async destroy(): Promise<void> {
    for (const link of new Set([this.#links?.reader, this.#links?.writer])) await link?.close();
  }
}

class TransactionalAdapter extends SqliteAdapter {
  override get supportsTransactionalDdl(): boolean {
    return true;
  }
}

export function libsqlDialect(path: string): Dialect {
  return {
    createDriver: () => new LibsqlDriver(path),
    createAdapter: () => new TransactionalAdapter(),
    createQueryCompiler: () => new SqliteQueryCompiler(),
    createIntrospector: (db: Kysely<unknown>) => new SqliteIntrospector(db),
  };
}
