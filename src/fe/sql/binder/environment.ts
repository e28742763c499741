import { BulkheadError } from '../../../common/errors.ts';
import { MAX_EXPANDED_EXPRESSIONS, MAX_EXPANDED_TABLES, MAX_PATTERN_CHARACTERS } from '../../../common/limits.ts';
import type { Type } from '../../../common/types.ts';
import type { CommonTable, Window } from '../ast.ts';
import type { ExpressionContext } from '../bind-context.ts';
import type { AggregateCall, Column, Relation, Scalar, WindowCall } from '../relation.ts';
import { checkNesting } from '../syntax.ts';
import { visitScalar } from '../tree.ts';
import { weightOf } from '../typing/once.ts';
import type { CallList } from './call-list.ts';
import type { BoundCommonTable } from './common-table.ts';
import type { ListingUse } from './listing.ts';
import { LongLists } from './long-lists.ts';
import type { TableMap } from './resolve-tables.ts';
import type { Scope } from './scope.ts';

/** The state of binding one statement. It counts the work, since a short text can expand without bound. */
export class Statement {
  readonly context: ExpressionContext;
  /** Undefined where subqueries are not allowed. */
  readonly tables: TableMap | undefined;
  readonly listings: ListingUse[] = [];
  /** Of the sources that `prepare`. Their positions grow as the query uses them. */
  readonly scansToPrepare: Extract<Relation, { kind: 'scan' }>[] = [];
  readonly lists: LongLists;
  nextColumnId = 0;
  /** That of the view whose text is being bound, if any. */
  viewEdition: number | undefined;
  #depth = 0;
  #deepest = 0;
  #expansions = 0;
  #tableCount = 0;
  #copiedWeight = 0;
  #patternCharacters = 0;

  constructor(context: ExpressionContext, tables?: TableMap, lists = new LongLists(false)) {
    this.lists = lists;
    this.context = context;
    this.tables = tables;
  }

  column(name: string, type: Type): Column {
    return { id: this.nextColumnId++, name, type };
  }

  nested<T>(bind: () => T): T {
    this.checkDepth(1);
    this.#depth++;
    const result = bind();
    this.#depth--;
    return result;
  }

  /** For something that reaches this many levels further down. */
  checkDepth(levels: number): void {
    checkNesting(this.#depth + levels);
    this.#deepest = Math.max(this.#deepest, this.#depth + levels);
  }

  /** Also gives how many levels further down it reached. */
  withDepth<T>(bind: () => T): [T, levels: number] {
    const before = this.#deepest;
    this.#deepest = this.#depth;
    const result = bind();
    const levels = this.#deepest - this.#depth;
    this.#deepest = Math.max(before, this.#deepest);
    return [result, levels];
  }

  /** Binds the text of a view or a correlated WITH table, which happens again for each mention. */
  expand<T>(bind: () => T): T {
    this.#expansions++;
    const result = bind();
    this.#expansions--;
    return result;
  }

  expandView<T>(edition: number, bind: () => T): T {
    const outer = this.viewEdition;
    this.viewEdition = edition;
    const result = this.expand(bind);
    this.viewEdition = outer;
    return result;
  }

  get copiedWeight(): number {
    return this.#copiedWeight;
  }

  get expanding(): boolean {
    return this.#expansions > 0;
  }

  countTable(): void {
    if (++this.#tableCount > MAX_EXPANDED_TABLES) {
      throw new BulkheadError(
        'LIMIT_EXCEEDED',
        `With views expanded, the statement reads more than ${MAX_EXPANDED_TABLES} tables`,
      );
    }
  }

  countPattern({ length }: string): void {
    this.#patternCharacters += length;
    if (this.#patternCharacters > MAX_PATTERN_CHARACTERS) {
      throw new BulkheadError(
        'LIMIT_EXCEEDED',
        `The statement's LIKE patterns, prefixes, suffixes and JSON paths have more than ${MAX_PATTERN_CHARACTERS} characters`,
      );
    }
  }

  /** For an expression that is bound once and used again: every later step visits each use. */
  countReuse(value: Scalar): void {
    visitScalar(value, (part) => {
      this.countCopied(weightOf(part));
      if (part.kind === 'subquery') this.countTable();
    });
  }

  countCopied(weight: number): void {
    this.#copiedWeight += weight;
    if (this.#copiedWeight > MAX_EXPANDED_EXPRESSIONS) {
      throw new BulkheadError(
        'LIMIT_EXCEEDED',
        `The statement expands to more than ${MAX_EXPANDED_EXPRESSIONS} expressions`,
      );
    }
  }
}

/** The tables of the enclosing WITH clauses, innermost first. */
export interface CommonTables {
  table: CommonTable;
  /** What its own query sees. */
  surroundings: Surroundings;
  bound?: BoundCommonTable;
  isCorrelated?: boolean;
  /** Within its own recursive part, what a mention of it reads. */
  rounds?(): BoundRelation;
}

export function findCommonTable(tables: CommonTables | undefined, name: string): CommonTables | undefined {
  let found = tables;
  while (found && found.table.alias.name.toLowerCase() !== name.toLowerCase()) found = found.surroundings.commonTables;
  return found;
}

/** What a query sees around it. */
export interface Surroundings {
  statement: Statement;
  commonTables: CommonTables | undefined;
  outer: Scope | undefined;
}

/** What an expression sees. */
export interface Environment {
  statement: Statement;
  commonTables: CommonTables | undefined;
  scope: Scope;
  /** As MySQL names it in messages. */
  clause: string;
  /** Gives the select item that a bare name means here, if any. */
  alias?: (name: string, withinAggregate: boolean) => Scalar | undefined;
  /** Present where such calls are allowed. */
  aggregates?: CallList<AggregateCall>;
  windows?: { calls: CallList<WindowCall>; named: [string, Window][] };
  withinAggregate?: boolean;
}

/** `columns` are the relation's output, under the names that its readers use. */
export interface BoundRelation {
  relation: Relation;
  columns: Column[];
}
