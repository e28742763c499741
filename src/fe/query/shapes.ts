import { isDeepStrictEqual } from 'node:util';
import { LRUCache } from 'lru-cache';
import type { Expression } from '../sql/ast.ts';
import type { Constant } from '../sql/bind-context.ts';
import { type Lifted, liftLiterals } from '../sql/lift-literals.ts';
import { type ParsedStatement, parseScript } from '../sql/parse.ts';
import { syntaxModeOf } from '../sql/sql-mode.ts';
import { textOf } from '../sql/sql-text.ts';
import { numberLiteral, stringLiteral } from '../sql/typing/literals.ts';
import { KeptPlans } from './kept-plans.ts';

/** Only its own handler knows the other fields. */
export interface Statement {
  kind: string;
}

export interface Parsed extends ParsedStatement<Statement> {
  /** The literals of its text, where its tree has parameters in their place. */
  literals?: readonly Constant[];
}

/** A tree and its plans take some hundred times the memory of their text. */
const TEXT_LIMITS = {
  max: 1024,
  maxSize: 256 * 1024,
  maxEntrySize: 16 * 1024,
  sizeCalculation: (_: unknown, sql: string) => sql.length + 1,
};
/** A plan keeps its tables' old file lists alive, and its estimates go stale. */
const FORGET_EVERY_MS = 60_000;

/** What texts that differ only in their lifted literals have in common. */
interface Shape {
  parsed: Parsed;
  /** The lengths of what comes before and after the statement, such as comments. */
  lead: number;
  trail: number;
}

const isString = (written: string): boolean => written.endsWith("'");

const nodeOf = (written: string): Expression =>
  isString(written) ? { kind: 'string', value: written.slice(1, -1) } : { kind: 'number', text: written };

const constantOf = (written: string): Constant =>
  isString(written) ? stringLiteral(written.slice(1, -1)) : numberLiteral(written);

/** Whether `tree` is the template's with the literals put back. It keeps its own stack, as chains can be long. */
function isInstance(tree: unknown, template: unknown, literals: readonly string[]): boolean {
  const pending = [[tree, template]];
  for (let pair = pending.pop(); pair; pair = pending.pop()) {
    const [own, general] = pair as [Record<string, unknown>, Record<string, unknown>];
    if (own === general) continue;
    if (typeof own !== 'object' || typeof general !== 'object' || own === null || general === null) return false;
    if (general.kind === 'parameter') {
      if (!isDeepStrictEqual(own, nodeOf(literals[general.index as number] as string))) return false;
    } else {
      for (const key of new Set([...Object.keys(own), ...Object.keys(general)])) pending.push([own[key], general[key]]);
    }
  }
  return true;
}

/** Undefined unless the grammar agrees that each literal is a value, which can be any other without more ado. */
function shapeOf(sql: string, own: Parsed, { template, literals }: Lifted, sqlMode: string): Shape | undefined {
  if (literals.length === 0) return { parsed: own, lead: 0, trail: 0 };
  try {
    const [general, another] = parseScript<Statement>(template, sqlMode);
    if (another || general?.parameterCount !== literals.length) return undefined;
    const lead = template.indexOf(general.text);
    const trail = template.length - lead - general.text.length;
    // A comment may repeat the statement, and must not be audited in its place.
    if (lead < 0 || sql.slice(lead, sql.length - trail) !== own.text) return undefined;
    if (!isInstance(own.statement, general.statement, literals)) return undefined;
    return { parsed: { ...own, statement: general.statement }, lead, trail };
  } catch {
    return undefined;
  }
}

function instanceOf({ parsed, lead, trail }: Shape, sql: string, literals: readonly string[]): Parsed {
  const { statement, terms, hints } = parsed;
  const text = sql.slice(lead, sql.length - trail);
  return { statement, text, parameterCount: 0, terms, hints, literals: literals.map(constantOf) };
}

/** The syntax trees of statements whose shape recurs, and their plans. It holds no results. */
export class Shapes {
  readonly plans = new KeptPlans(() => this.#shapes.clear());
  /** Keeping the trees of texts that never come again would only make work for the garbage collector. */
  readonly #seenOnce = new LRUCache<string, true>(TEXT_LIMITS);
  /** False for a template that is not to be trusted. Its texts are then shapes of their own. */
  readonly #shapes = new LRUCache<string, Shape | false>({
    ...TEXT_LIMITS,
    dispose: () => {
      this.#prepared = new WeakMap();
    },
  });
  /** Only trees that `#shapes` has, so that its limits hold for these too. */
  #prepared = new WeakMap<Buffer, Parsed[]>();
  #mode = { sqlMode: '', syntax: '' };

  constructor() {
    setInterval(() => this.plans.forget(), FORGET_EVERY_MS).unref();
  }

  /** The result may be shared, so it must not be changed. */
  parse(sql: string, sqlMode: string): Parsed[] {
    if (sql.length > TEXT_LIMITS.maxEntrySize) return parseScript(sql, sqlMode);
    return this.#parse(sql, liftLiterals(sql), sqlMode);
  }

  /** The same, for an object that never changes and always comes with the same mode. */
  parsePrepared(text: Buffer, sqlMode: string): Parsed[] {
    const known = this.#prepared.get(text);
    if (known) return known;
    const sql = textOf(text);
    return this.#parse(sql, liftLiterals(sql), sqlMode, text);
  }

  #parse(sql: string, lifted: Lifted, sqlMode: string, prepared?: Buffer): Parsed[] {
    const { template, literals } = lifted;
    // The count tells a template from a prepared statement with the same text.
    if (sqlMode !== this.#mode.sqlMode) this.#mode = { sqlMode, syntax: syntaxModeOf(sqlMode) };
    const key = `${this.#mode.syntax};${literals.length};${template}`;
    let shape = this.#shapes.get(key);
    if (shape === undefined) {
      const script = parseScript<Statement>(sql, sqlMode);
      const own = script.length === 1 ? script[0] : undefined;
      if (!own || (own.statement.kind !== 'select' && own.parameterCount === 0)) return script;
      if (!this.#seenOnce.get(key)) {
        this.#seenOnce.set(key, true);
        return script;
      }
      shape = shapeOf(sql, own, lifted, sqlMode) ?? false;
      this.#shapes.set(key, shape);
      if (shape) this.plans.welcome(shape.parsed.statement);
    }
    if (!shape) return this.#parse(sql, { template: sql, literals: [] }, sqlMode, prepared);
    const script = [literals.length === 0 ? shape.parsed : instanceOf(shape, sql, literals)];
    if (prepared && this.#shapes.has(key)) this.#prepared.set(prepared, script);
    return script;
  }
}
