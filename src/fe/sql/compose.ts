/** Syntax trees for the queries that the FE itself asks. */
import type { Expression, Query, Select, SelectItem } from './ast.ts';

export function queryOf(body: Query['body']): Query {
  return { kind: 'query', with: [], body, orderBy: [], limit: null };
}

export function selectOf(items: SelectItem[], source?: Pick<Select, 'from' | 'where'>): Select {
  const unused = { distinct: false, from: null, where: null, groupBy: [], having: null, windows: [], qualify: null };
  return { kind: 'select', items, ...unused, ...source };
}

export function itemOf(value: Expression): SelectItem {
  return { kind: 'expression', value, alias: null, text: 'value' };
}
