import { BulkheadError, invalid } from '../../common/errors.ts';
import { MAX_KEY_PATTERN_LENGTH } from '../../common/limits.ts';

/** Given where in a key the pattern so far can end, in order, gives where it can end with this part too. */
type Part = (key: string, starts: number[]) => number[];

const TOKEN = /\*\*+\/?|[*?]|\[[!^]?[^\]]+\]|\{[^{}]*\}|\\.|./gsu;

/** Files such as `_SUCCESS` or `.crc`, and folders such as `_temporary`. A folder `_name=value` is a partition. */
const HIDDEN = [/(^|\/)[_.][^/]*$/, /(^|\/)[_.][^/=]*\//];

function fromEach(ends: (key: string, start: number) => number[]): Part {
  return (key, starts) => [...new Set(starts.flatMap((start) => ends(key, start)))].sort((left, right) => left - right);
}

function anyOf(texts: string[]): Part {
  return fromEach((key, start) =>
    texts.filter((text) => key.startsWith(text, start)).map((text) => start + text.length),
  );
}

function oneCharacter(allows: (character: string) => boolean): Part {
  return fromEach((key, start) => {
    const [character] = key.slice(start, start + 2);
    return character && character !== '/' && allows(character) ? [start + character.length] : [];
  });
}

function characterClass(token: string): Part {
  const negated = /^.[!^]./s.test(token);
  const ranges = [...token.slice(negated ? 2 : 1, -1).matchAll(/(.)(?:-(.))?/gsu)];
  return oneCharacter((found) => ranges.some(([, low = '', high = low]) => low <= found && found <= high) !== negated);
}

/** `{01..12}` matches numbers of that width, and `{1..12}` numbers with no leading zero. */
function numberRange(from: string, to: string): Part {
  const [low, high] = [Math.min(+from, +to), Math.max(+from, +to)];
  const width = /^0\d/.test(from) ? from.length : 0;
  return fromEach((key, start) => {
    const digits = /^\d{0,15}/.exec(key.slice(start, start + 15))?.[0] ?? '';
    const prefixes = [...digits].map((_, index) => digits.slice(0, index + 1));
    const fitting = prefixes.filter(
      (text) => +text >= low && +text <= high && `${+text}`.padStart(width, '0') === text,
    );
    return fitting.map((text) => start + text.length);
  });
}

function run(token: string): Part {
  return (key, starts) => {
    const isStart = new Set(starts);
    const ends: number[] = [];
    for (let at = starts[0] ?? Number.POSITIVE_INFINITY, open = false; at <= key.length; at++) {
      open = isStart.has(at) || (open && (token !== '*' || key[at - 1] !== '/'));
      if (open && (!token.endsWith('/') || isStart.has(at) || key[at - 1] === '/')) ends.push(at);
    }
    return ends;
  };
}

function alternatives(token: string): Part {
  // Taken as plain text, it would match nothing, and the other alternatives' files would pass for all of them.
  if (/[*?[]|\d\.\.\d/.test(token)) throw invalid(`The alternatives in ${token} cannot hold wildcards or ranges`);
  return anyOf(token.slice(1, -1).split(','));
}

/** Undefined for a plain character. */
function wildcard(token: string): Part | undefined {
  if (token.startsWith('*')) return run(token);
  if (token === '?') return oneCharacter(() => true);
  if (/^\[.+\]$/s.test(token)) return characterClass(token);
  const [, from, to] = /^\{(\d+)\.\.(\d+)\}$/.exec(token) ?? [];
  if (from && to) return numberRange(from, to);
  return /^\{.*\}$/s.test(token) ? alternatives(token) : undefined;
}

/** A key with wildcards. Matching never backtracks, so no pattern can hold the event loop. */
export class Glob {
  /** What every match starts with. */
  readonly prefix: string = '';
  readonly #parts: Part[] = [];
  /** One of its alternatives has a slash, and so may go on past the end of a folder's name. */
  readonly #spansFolders: boolean;
  /** Those of HIDDEN that the pattern does not itself spell. */
  readonly #passedOver: RegExp[];

  constructor(pattern: string) {
    if (pattern.length > MAX_KEY_PATTERN_LENGTH) {
      throw new BulkheadError('LIMIT_EXCEEDED', `A path has at most ${MAX_KEY_PATTERN_LENGTH} characters`);
    }
    let rest = '';
    for (const [token] of pattern.matchAll(TOKEN)) {
      const part = wildcard(token);
      const text = token.length > 1 ? token.replace(/^\\/, '') : token;
      if (part || this.#parts.length > 0) this.#parts.push(part ?? anyOf([text]));
      else this.prefix += text;
      if (!this.isPlain) rest += token;
    }
    this.#spansFolders = /\{[^{}]*\//.test(rest);
    this.#passedOver = HIDDEN.filter((hidden) => !hidden.test(this.#belowPlainFolders(this.prefix + rest)));
  }

  get isPlain(): boolean {
    return this.#parts.length === 0;
  }

  matches(key: string): boolean {
    const starts = key.startsWith(this.prefix) ? [this.prefix.length] : [];
    return this.#parts.reduce((ends, part) => part(key, ends), starts).includes(key.length);
  }

  /** False only if no key that starts with `folder`, such as `a/b/`, matches and is read. */
  reaches(folder: string): boolean {
    if (this.passesOver(folder)) return false;
    let ends = [this.prefix.length];
    return (
      this.#spansFolders ||
      this.#parts.some((part) => {
        ends = part(folder, ends);
        return ends.includes(folder.length);
      })
    );
  }

  /** Whether a key that matches is what writers leave beside their data, such as the output of a task that failed. */
  passesOver(key: string): boolean {
    return this.#passedOver.some((hidden) => hidden.test(this.#belowPlainFolders(key)));
  }

  #belowPlainFolders(path: string): string {
    return path.slice(this.prefix.lastIndexOf('/') + 1);
  }
}
