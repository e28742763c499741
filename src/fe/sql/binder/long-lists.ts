/** Binds IN over the lists that the parser left as text. */
import type { Expression } from '../ast.ts';
import type { ExpressionContext } from '../bind-context.ts';
import type { ListRequest, LongList } from '../long-list.ts';
import { packedListOf } from '../packed-list.ts';
import { parseExpressions } from '../parse.ts';
import type { Scalar } from '../relation.ts';
import { argsOf, replaceScalar } from '../tree.ts';
import { isNull } from '../typing/build.ts';
import { inList } from '../typing/comparison.ts';
import { isJson, JSON_TEXT } from '../typing/json-value.ts';
import { NULL, numberLiteral, stringLiteral } from '../typing/literals.ts';
import { unrounded } from '../typing/unrounded.ts';
import { inSessionZoneBesideDates } from '../typing/zoned-text.ts';

export const itemsOf = ({ text }: Pick<LongList, 'text'>): Expression[] =>
  (parseExpressions(text)[0] as Extract<Expression, { kind: 'row' }>).items;

export function constantsOf(list: Pick<LongList, 'text'>): Scalar[] {
  return itemsOf(list).map((item) => {
    if (item.kind === 'number') return numberLiteral(item.text);
    return item.kind === 'string' ? stringLiteral(item.value) : NULL;
  });
}

/** The test of column 0, which it reads once. Undefined if the items must be compared one by one. */
export function packList(request: ListRequest): Scalar | undefined {
  const column: Scalar = { kind: 'column', type: request.isJson ? JSON_TEXT : request.type, id: 0 };
  const [subject, ...list] = inSessionZoneBesideDates([column, ...constantsOf(request)], request);
  const test = inList(subject, list);
  return [test, ...argsOf(test)].some(packedListOf) ? test : undefined;
}

/** The packed lists of one statement. Binding never waits, so a statement that has any is bound once to find them. */
export class LongLists {
  readonly #tests = new Map<LongList, Map<string, { request: ListRequest; test?: Scalar }>>();
  #isSearching: boolean;

  /** Unless it `searches` first, each list is packed as it is met. */
  constructor(searches: boolean) {
    this.#isSearching = searches;
  }

  get isEmpty(): boolean {
    return this.#tests.size === 0;
  }

  /** Ends the search. */
  async packAll(pack: (request: ListRequest) => Promise<Scalar | undefined>): Promise<void> {
    this.#isSearching = false;
    for (const byType of this.#tests.values()) for (const use of byType.values()) use.test = await pack(use.request);
  }

  /** Undefined if the list must be bound item by item. */
  bind(given: Scalar, list: LongList, { timeZone }: ExpressionContext): Scalar | undefined {
    const subject = unrounded(given);
    if (subject.kind === 'literal') return undefined;
    const request = { text: list.text, type: subject.type, isJson: isJson(subject.type), timeZone };
    const key = JSON.stringify([request.type, request.isJson]);
    const byType = this.#tests.get(list) ?? new Map();
    if (!byType.has(key)) byType.set(key, { request, test: this.#isSearching ? undefined : packList(request) });
    this.#tests.set(list, byType);
    if (this.#isSearching) return isNull(subject);
    const { test } = byType.get(key);
    return test && replaceScalar(test, (part) => (part.kind === 'column' ? subject : undefined));
  }
}
