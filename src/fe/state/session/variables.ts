import { BulkheadError } from '../../../common/errors.ts';
import { syntaxModeOf } from '../../sql/sql-mode.ts';
import type { VariableValue } from './variable-kinds.ts';
import { VARIABLE_ALIASES, VARIABLES, type VariableName } from './variable-table.ts';

export function variableNamed(spelling: string): VariableName {
  const name = spelling.toLowerCase();
  if (Object.hasOwn(VARIABLES, name)) return name as VariableName;
  if (Object.hasOwn(VARIABLE_ALIASES, name)) return VARIABLE_ALIASES[name] as VariableName;
  throw new BulkheadError('UNKNOWN_VARIABLE', `Unknown system variable '${spelling}'`);
}

export function refuseGlobalOnly(spelling: string): void {
  if (!VARIABLES[variableNamed(spelling)].globalOnly) return;
  throw new BulkheadError(
    'BAD_VARIABLE_VALUE',
    `Variable '${spelling}' is a GLOBAL variable and should be set with SET GLOBAL`,
  );
}

const GLOBAL_ONLY = (Object.keys(VARIABLES) as VariableName[]).filter((name) => VARIABLES[name].globalOnly);

/** A statement reads a score of them, and a Map finds each sooner than an object does. */
const INITIAL = new Map(Object.entries(VARIABLES).map(([name, { initial }]) => [name, initial]));

/** An unchanging set of values. `with` gives a changed copy, so a SET that fails half way changes nothing. */
export class Variables {
  readonly #changed: ReadonlyMap<string, VariableValue>;
  /** The global values that its own global-only ones were last found to match. */
  #agreesWith: Variables | undefined;

  constructor(changed: Partial<Record<VariableName, VariableValue>> = {}) {
    this.#changed = new Map(Object.entries(changed));
  }

  get<Name extends VariableName>(name: Name): (typeof VARIABLES)[Name]['initial'] {
    return (this.#changed.get(name) ?? INITIAL.get(name)) as (typeof VARIABLES)[Name]['initial'];
  }

  /** The value of `@@spelling`. */
  read(spelling: string): string | number {
    const value = this.get(variableNamed(spelling));
    return typeof value === 'boolean' ? Number(value) : value;
  }

  with(spelling: string, text: string): Variables {
    const name = variableNamed(spelling);
    const value = VARIABLES[name].parse(text);
    if (value === undefined) {
      const refusal = `Variable '${spelling}' can't be set to the value of '${text}'`;
      throw new BulkheadError('BAD_VARIABLE_VALUE', `${refusal}: expected ${VARIABLES[name].expected}`);
    }
    return new Variables({ ...Object.fromEntries(this.#changed), [name]: value });
  }

  /** A variable that governs the cluster has one value, whenever a session began. */
  withGlobalOnlyOf(current: Variables): Variables {
    if (this.#agreesWith === current) return this;
    const stale = GLOBAL_ONLY.filter((name) => this.get(name) !== current.get(name));
    if (stale.length === 0) {
      this.#agreesWith = current;
      return this;
    }
    return new Variables({
      ...Object.fromEntries(this.#changed),
      ...Object.fromEntries(stale.map((name) => [name, current.get(name)])),
    });
  }

  withHints(hints: readonly (readonly [name: string, value: string])[]): Variables {
    return hints.reduce<Variables>((changed, [name, value]) => {
      refuseGlobalOnly(name);
      const hinted = changed.with(name, value);
      if (syntaxModeOf(hinted.get('sql_mode')) === syntaxModeOf(this.get('sql_mode'))) return hinted;
      throw new BulkheadError(
        'BAD_VARIABLE_VALUE',
        'A hint cannot change how its own statement is read; use SET sql_mode',
      );
    }, this);
  }

  /** Every name with its value as SHOW VARIABLES prints it, sorted. */
  list(): [name: string, value: string][] {
    const names = [...Object.keys(VARIABLES), ...Object.keys(VARIABLE_ALIASES)].sort();
    return names.map((name) => [name, String(this.get(variableNamed(name)))]);
  }
}
