import { LRUCache } from 'lru-cache';
import { BulkheadError, invalid } from '../../../common/errors.ts';
import { nearNames } from '../../../common/near-names.ts';
import { flag, integer, type Variable, type VariableValue } from '../../state/session/variable-kinds.ts';

/** A client sends the same headers with every load. */
const wellSpelt = new LRUCache<string, true>({ maxSize: 256 * 1024, sizeCalculation: (_, names) => names.length });

/** The properties of a statement, or the headers of a request. It knows which of them nothing has read. */
export class Options {
  readonly read: [name: string, value: string][] = [];
  readonly #unread = new Map<string, string>();
  /** Those that were asked for and not given. */
  readonly #absent: string[] = [];

  constructor(pairs: Iterable<readonly [string, string]>) {
    for (const [spelling, value] of pairs) {
      const name = spelling.toLowerCase();
      if (this.#unread.has(name)) throw invalid(`Property '${name}' is given twice`);
      this.#unread.set(name, value);
    }
  }

  /** Whether it is given, and has not been read yet. */
  has(name: string): boolean {
    return this.#unread.has(name);
  }

  /** `names` are spellings of one option. */
  text(...names: string[]): string | undefined {
    const given = names.filter((name) => this.#unread.has(name));
    if (given.length > 1) throw invalid(`'${given[0]}' and '${given[1]}' mean the same; give one`);
    if (given.length === 0) this.#absent.push(...names);
    const value = this.#unread.get(given[0] ?? '');
    if (value !== undefined) this.read.push([given[0] as string, value]);
    this.#unread.delete(given[0] ?? '');
    return value;
  }

  /** All those whose names match. */
  matching(pattern: RegExp): [name: string, value: string][] {
    const names = [...this.#unread.keys()].filter((name) => pattern.test(name));
    return names.map((name) => [name, this.text(name) as string]);
  }

  value<T extends VariableValue>(name: string, { initial, expected, parse }: Variable<T>, ...spellings: string[]): T {
    const text = this.text(name, ...spellings);
    const value = text === undefined ? initial : parse(text.trim());
    if (value !== undefined) return value;
    throw invalid(`'${name}' cannot be '${text}': expected ${expected}`);
  }

  flag(name: string): boolean {
    return this.value(name, flag(false));
  }

  count(name: string, ...spellings: string[]): number {
    return this.value(name, integer(0, 0, 2 ** 31), ...spellings);
  }

  /** For headers, where most unknown names are some proxy's. */
  refuseMisspelt(): void {
    const names = JSON.stringify([this.#absent, [...this.#unread.keys()]]);
    if (wellSpelt.has(names)) return;
    const findNear = nearNames(this.#absent);
    for (const name of this.#unread.keys()) {
      const [meant] = findNear(name);
      if (meant) throw invalid(`There is no header '${name}'; write '${meant}'`);
    }
    wellSpelt.set(names, true);
  }

  refuseUnread(subject: string): void {
    const [name] = this.#unread.keys();
    if (name !== undefined) throw new BulkheadError('NOT_SUPPORTED', `${subject} does not support '${name}'`);
  }
}
