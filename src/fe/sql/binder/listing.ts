/** A table whose rows the FE makes is read after binding, which shows how little of it the query needs. */
import { matchesLike } from '../../../common/like.ts';
import type { Listing, TextTest } from '../bind-context.ts';
import type { Column, Relation, Scalar } from '../relation.ts';
import { TRUE, textValue } from '../typing/literals.ts';

/** Each is applied to every row, on the event loop. */
const MAX_TESTS = 8;
/** A pattern's length times a text's. A longer match is left to the engine. */
const MAX_LIKE_STEPS = 4096;

function textTestOf({ op, args }: Extract<Scalar, { kind: 'operator' }>): TextTest['passes'] | undefined {
  const operands = args.slice(1).map(textValue);
  const [pattern] = operands;
  if (pattern === undefined || operands.includes(undefined)) return undefined;
  if (op === 'LIKE') return (text) => (text.length + 1) * pattern.length > MAX_LIKE_STEPS || matchesLike(text, pattern);
  const allowed = new Set(operands);
  return op === 'EQUAL' || op === 'IN' ? (text) => allowed.has(text) : undefined;
}

/** One mention of a listing. `columns` and `positions` grow as the query uses them. */
export class ListingUse {
  /** Its input has no rows until `read`. */
  readonly relation: Extract<Relation, { kind: 'filter' }>;
  readonly #listing: Listing;
  readonly #columns: Column[];
  readonly #positions: number[];
  readonly #tests: TextTest[] = [];

  constructor(listing: Listing, columns: Column[], positions: number[]) {
    this.#listing = listing;
    this.#columns = columns;
    this.#positions = positions;
    this.relation = { kind: 'filter', input: { kind: 'values', columns, rows: [] }, predicate: TRUE };
  }

  /** `test` must hold for every row that the query keeps. */
  narrow(test: Scalar): void {
    if (test.kind !== 'operator' || this.#tests.length === MAX_TESTS) return;
    const [subject] = test.args;
    if (subject?.kind !== 'column' || subject.type.kind !== 'STRING') return;
    const position = this.#positions[this.#columns.findIndex(({ id }) => id === subject.id)];
    const passes = position === undefined ? undefined : textTestOf(test);
    if (passes) this.#tests.push({ position: position as number, passes });
  }

  async read(): Promise<void> {
    this.relation.input = await this.#listing.read(this.#columns, this.#positions, this.#tests);
  }
}

/** The tests that narrow a listing all fail for NULL, so they may pass either side of an outer join. */
export function narrowListings(from: Relation, where: Scalar, uses: readonly ListingUse[]): void {
  if (uses.length === 0) return;
  if (from.kind === 'join') for (const side of [from.left, from.right]) narrowListings(side, where, uses);
  const use = uses.find(({ relation }) => relation === from);
  if (use) for (const test of where.kind === 'operator' && where.op === 'AND' ? where.args : [where]) use.narrow(test);
}
