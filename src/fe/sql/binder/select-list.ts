import { BulkheadError } from '../../../common/errors.ts';
import { MAX_SELECT_COLUMNS } from '../../../common/limits.ts';
import type { Expression, SelectItem } from '../ast.ts';
import type { Scalar } from '../relation.ts';
import { sameScalar } from '../tree.ts';
import { isRepeatable } from '../typing/once.ts';
import type { Environment } from './environment.ts';
import { bindExpression } from './expression.ts';
import { ambiguous, type Field, groupByName, isReachedBy, unknownColumn } from './scope.ts';

export interface Item {
  name: string;
  value: Scalar;
  /** The column of FROM, if the item is nothing more. */
  field?: Field;
}

/** MySQL's limit on a result column's name. */
export const MAX_HEADING_LENGTH = 256;

/** The entry that an unsigned integer in GROUP BY or ORDER BY counts to. */
export function byPosition<T>(node: Expression, entries: T[], clause: string): T | undefined {
  if (node.kind !== 'number' || !/^\d+$/.test(node.text)) return undefined;
  const entry = entries[Number(node.text) - 1];
  if (entry === undefined) throw unknownColumn(node.text, clause);
  return entry;
}

/** The items of a SELECT, as its later clauses see them. */
export class SelectList {
  readonly items: Item[] = [];
  /** Items that a later clause also uses and that must not be computed twice. */
  readonly shared = new Set<Scalar>();
  readonly #environment: Environment;
  #byName: Map<string, Item[]> | undefined;

  constructor(written: SelectItem[], environment: Environment) {
    this.#environment = environment;
    for (const item of written) {
      if (item.kind === 'star') this.#addStar(item);
      else
        this.items.push({
          name: nameOf(item),
          value: bindExpression(item.value, environment),
          field: this.#fieldOf(item.value),
        });
      if (this.items.length > MAX_SELECT_COLUMNS) {
        throw new BulkheadError('LIMIT_EXCEEDED', `A SELECT can have at most ${MAX_SELECT_COLUMNS} columns`);
      }
    }
  }

  #fieldOf(node: Expression): Field | undefined {
    return node.kind === 'name' ? this.#environment.scope.matches(node.qualifier, node.name)[0] : undefined;
  }

  #addStar({ qualifier, except, replace = [] }: Extract<SelectItem, { kind: 'star' }>): void {
    const { scope, statement, clause } = this.#environment;
    const reached = scope.fields.filter((field) => !field.hidden && isReachedBy(field, qualifier));
    if (reached.length === 0) {
      if (qualifier.length === 0) throw new BulkheadError('INVALID', 'No tables used');
      throw new BulkheadError('UNKNOWN_TABLE', `Unknown table '${qualifier.join('.')}'`);
    }
    const missing = except.find((name) => scope.matches(qualifier, name).length === 0);
    if (missing !== undefined) throw unknownColumn(missing, clause);
    const excluded = new Set(except.map((name) => name.toLowerCase()));
    const fields = reached.filter((field) => !excluded.has(field.name.toLowerCase()));
    if (fields.length === 0) throw new BulkheadError('INVALID', 'EXCEPT leaves no columns to select');
    statement.countCopied(reached.length);
    const replacements = new Map<Field, Expression>();
    for (const { name, value } of replace) {
      const [field, another] = scope.matches(qualifier, name);
      if (!field || field.hidden || excluded.has(name.toLowerCase())) throw unknownColumn(name, clause);
      if (another || replacements.has(field)) throw ambiguous(name, clause);
      replacements.set(field, value);
    }
    for (const field of fields) {
      const node = replacements.get(field);
      const { name } = field;
      this.items.push(
        node ? { name, value: bindExpression(node, this.#environment) } : { name, value: field.use(), field },
      );
    }
  }

  named(name: string, clause: string): Scalar | undefined {
    this.#byName ??= groupByName(this.items, (item) => item.name);
    const [first, ...others] = this.#byName.get(name.toLowerCase()) ?? [];
    if (first && others.some((other) => !sameScalar(first.value, other.value))) throw ambiguous(name, clause);
    return first?.value;
  }

  /** Lets a clause use aliases. A name that FROM also has means that column, unless `prefersAlias` says otherwise. */
  environment(base: Environment, prefersAlias: (column: Scalar) => boolean, shares = true): Environment {
    const alias = (name: string, withinAggregate: boolean): Scalar | undefined => {
      const fields = base.scope.matches([], name);
      const [only] = fields.length === 1 ? fields : [];
      if (withinAggregate ? fields.length > 0 : only && !prefersAlias(only.use())) return undefined;
      const value = this.named(name, base.clause);
      if (!value) return undefined;
      base.statement.countReuse(value);
      if (shares && !withinAggregate && value.kind !== 'literal' && !isRepeatable(value)) this.shared.add(value);
      return value;
    };
    return { ...base, alias };
  }
}

function nameOf({ value, alias, text }: Extract<SelectItem, { kind: 'expression' }>): string {
  if (alias !== null) return alias;
  if (value.kind === 'name') return value.name;
  if (value.kind === 'string') return value.value.slice(0, MAX_HEADING_LENGTH);
  // The text runs on to the next token, so it may end in a comment.
  return text.slice(0, MAX_HEADING_LENGTH).replace(/\s*(\/\*((?!\*\/).)*\*\/|(--\s|#)[^'"`\n]*)$/s, '');
}
