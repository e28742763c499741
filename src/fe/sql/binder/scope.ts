import { BulkheadError } from '../../../common/errors.ts';
import { groupBy } from '../../../common/lists.ts';
import type { AggregateCall, Column, Scalar } from '../relation.ts';
import { columnRef } from '../tree.ts';
import type { CallList } from './call-list.ts';

/** A column as a query can name it. */
export interface Field {
  name: string;
  /** The database, if any, and the table or alias, in lower case. */
  qualifier: string[];
  /** Set on the two sides of a USING column, which only a qualified name reaches. */
  qualifiedOnly?: boolean;
  /** Only its name reaches it. */
  hidden?: boolean;
  /** A table gains a column when it is first used. */
  use(): Scalar;
}

export function columnField(column: Column, qualifier: string[] = [], name = column.name): Field {
  return { name, qualifier, use: () => columnRef(column) };
}

export function isReachedBy(field: Field, qualifier: string[]): boolean {
  if (qualifier.length === 0) return !field.qualifiedOnly;
  const skipped = field.qualifier.length - qualifier.length;
  return qualifier.every((part, i) => field.qualifier[skipped + i] === part.toLowerCase());
}

export function groupByName<T>(items: T[], nameOf: (item: T) => string): Map<string, T[]> {
  return groupBy(items, (item) => nameOf(item).toLowerCase());
}

export function ambiguous(name: string, clause: string): BulkheadError {
  return new BulkheadError('AMBIGUOUS_COLUMN', `Column '${name}' in ${clause} is ambiguous`);
}

export function unknownColumn(name: string, clause: string): BulkheadError {
  return new BulkheadError('UNKNOWN_COLUMN', `Unknown column '${name}' in '${clause}'`);
}

/** The columns of one FROM clause. Names match in any case. */
export class Scope {
  readonly fields: Field[];
  readonly outer: Scope | undefined;
  /** While a subquery is being bound, the aggregates of the clause that holds it, if that allows any. */
  aggregates: CallList<AggregateCall> | undefined;
  #byName: Map<string, Field[]> | undefined;
  #uses = 0;

  constructor(fields: Field[], outer?: Scope) {
    this.fields = fields;
    this.outer = outer;
  }

  matches(qualifier: string[], name: string): Field[] {
    this.#byName ??= groupByName(this.fields, (field) => field.name);
    return this.#byName.get(name.toLowerCase())?.filter((field) => isReachedBy(field, qualifier)) ?? [];
  }

  /** Whether `resolve` would find any. */
  reaches(qualifier: string[], name: string): boolean {
    return this.matches(qualifier, name).length > 0 || (this.outer?.reaches(qualifier, name) ?? false);
  }

  /** The function gives the innermost scope, from this one outwards, in which a name has been resolved since. */
  watch(): () => Scope | undefined {
    const [uses, outer] = [this.#uses, this.outer?.watch()];
    return () => (this.#uses > uses ? this : outer?.());
  }

  /** Looks here, then in the enclosing queries. */
  resolve(qualifier: string[], name: string, clause: string): Field {
    const [field, another] = this.matches(qualifier, name);
    if (field && !another) {
      this.#uses++;
      return field;
    }
    if (!field && this.outer) return this.outer.resolve(qualifier, name, clause);
    throw (field ? ambiguous : unknownColumn)([...qualifier, name].join('.'), clause);
  }
}
