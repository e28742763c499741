import {
  CompiledQuery,
  type DatabaseConnection,
  type Driver,
  SqliteAdapter,
  SqliteDialect,
  SqliteDriver,
  type TransactionSettings,
} from 'kysely';
import Database from 'libsql';
import AsyncDatabase from 'libsql/promise';

// Statements differ only by the length of their lists, so a few hundred cover everything in regular use.
const CACHED_STATEMENTS = 500;

function openDatabase(path: string) {
  const database = new Database(path);
  database.exec('PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL');
  database.exec('PRAGMA foreign_keys = ON');
  const statements = new Map<string, ReturnType<typeof prepare>>();
  function prepare(sql: string) {
    const statement = database.prepare(sql);
    return {
      reader: statement.columns().length > 0,
      all: (parameters: readonly unknown[]) => statement.all(parameters),
      run: (parameters: readonly unknown[]) => statement.run(parameters),
      iterate: (parameters: readonly unknown[]) => statement.iterate(parameters),
    };
  }
  return {
    // It waits for the disk, which the event loop must not. Both of libsql's classes wrap the same handle.
    commit: (): Promise<void> => AsyncDatabase.prototype.exec.call(database, 'commit'),
    close(): void {
      // Cached statements keep libsql from doing this itself, and a copy of the main file alone would then be stale.
      database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
      database.close();
    },
    prepare(sql: string) {
      if (statements.size >= CACHED_STATEMENTS) statements.clear();
      const statement = statements.get(sql) ?? prepare(sql);
      statements.set(sql, statement);
      return statement;
    },
  };
}

class LibsqlDriver extends SqliteDriver {
  readonly #database: () => ReturnType<typeof openDatabase>;

  constructor(path: string) {
    let opened: ReturnType<typeof openDatabase> | undefined;
    const database = (): ReturnType<typeof openDatabase> => {
      opened ??= openDatabase(path);
      return opened;
    };
    super({ database: async () => database() });
    this.#database = database;
  }

  override commitTransaction(): Promise<void> {
    return this.#database().commit();
  }

  // A deferred transaction that meets another process's write fails at once instead of waiting.
  override async beginTransaction(connection: DatabaseConnection, settings?: TransactionSettings): Promise<void> {
    await connection.executeQuery(
      CompiledQuery.raw(settings?.accessMode === 'read only' ? 'begin' : 'begin immediate'),
    );
  }
}

class TransactionalAdapter extends SqliteAdapter {
  override get supportsTransactionalDdl(): boolean {
    return true;
  }
}

export class LibsqlDialect extends SqliteDialect {
  readonly #path: string;

  constructor(path: string) {
    super({ database: async () => openDatabase(path) });
    this.#path = path;
  }

  override createDriver(): Driver {
    return new LibsqlDriver(this.#path);
  }

  override createAdapter(): SqliteAdapter {
    return new TransactionalAdapter();
  }
}
