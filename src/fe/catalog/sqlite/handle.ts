import type { QueryResult } from 'kysely';
import Database from 'libsql';

// Statements differ only by the length of their lists, so a few hundred cover everything in regular use.
const CACHED_STATEMENTS = 500;

export type Step =
  'begin reading' | 'begin writing' | 'commit' | 'rollback' | 'close' | { sql: string; parameters: readonly unknown[] };

export type Result = QueryResult<unknown>;

const NO_ROWS: Result = { rows: [] };

/** One connection to SQLite, which blocks the thread that uses it. */
export class Handle {
  readonly #path: string;
  readonly #database: Database.Database;
  readonly #statements = new Map<string, { statement: Database.Statement; givesRows: boolean }>();
  #writersLock: Database.Database | undefined;
  #hasBegun = false;

  constructor(path: string) {
    this.#path = path;
    this.#database = new Database(path);
    this.#database.exec('PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL');
    this.#database.exec('PRAGMA foreign_keys = ON');
  }

  /** Gives the last step's result. The first that fails ends them. */
  run(steps: readonly Step[]): Result {
    let result = NO_ROWS;
    for (const step of steps) result = this.#take(step) ?? NO_ROWS;
    return result;
  }

  #take(step: Step): Result | undefined {
    if (step === 'rollback') return void this.#rollBack();
    if (step === 'close') return void this.#close();
    if (step === 'begin reading' || step === 'begin writing') return void this.#begin(step === 'begin writing');
    // SQLite rolls back by itself after some failures, such as a full disk, and each later statement would then commit.
    if (this.#hasBegun && !this.#database.inTransaction) throw new Error('SQLite has rolled the transaction back');
    if (step !== 'commit') return this.#execute(step.sql, step.parameters);
    this.#database.exec('COMMIT');
    return void this.#end();
  }

  #execute(sql: string, parameters: readonly unknown[]): Result {
    let known = this.#statements.get(sql);
    if (!known) {
      if (this.#statements.size >= CACHED_STATEMENTS) this.#statements.clear();
      const statement = this.#database.prepare(sql);
      known = { statement, givesRows: statement.columns().length > 0 };
      this.#statements.set(sql, known);
    }
    if (known.givesRows) return { rows: known.statement.all(parameters) };
    return { rows: [], numAffectedRows: BigInt(known.statement.run(parameters).changes) };
  }

  #begin(writes: boolean): void {
    this.#hasBegun = true;
    if (writes) this.#lock();
    this.#database.exec(writes ? 'BEGIN IMMEDIATE' : 'BEGIN');
  }

  #rollBack(): void {
    try {
      if (this.#database.inTransaction) this.#database.exec('ROLLBACK');
    } finally {
      this.#end();
    }
  }

  /**
   * libsql's SQLite is older than 3.51.3, and can lose pages when one connection commits as another starts a checkpoint,
   * which follows a commit outside SQLite's own write lock. So each process holds this lock around both.
   */
  #lock(): void {
    if (!this.#writersLock) {
      this.#writersLock = new Database(this.#path === ':memory:' ? this.#path : `${this.#path}-lock`);
      // It is polled, and a busy FE lets go of it only briefly.
      this.#writersLock.exec('PRAGMA busy_timeout = 30000; PRAGMA journal_mode = MEMORY');
    }
    this.#writersLock.exec('BEGIN EXCLUSIVE');
  }

  #end(): void {
    this.#hasBegun = false;
    if (this.#writersLock?.inTransaction) this.#writersLock.exec('ROLLBACK');
  }

  #close(): void {
    try {
      if (!this.#writersLock) return;
      this.#lock();
      // Cached statements keep libsql from doing this itself, and a copy of the main file alone would then be stale.
      this.#database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
    } finally {
      this.#database.close();
      this.#end();
      this.#writersLock?.close();
    }
  }
}
