/** The values that a workload group's properties take. */

export interface Range<T = number> {
  /** Completes "expected ..." in an error. */
  expected: string;
  /** Undefined for a value that is refused. */
  parse(text: string): T | undefined;
}

function range(noun: string, form: RegExp, min: number, max: number): Range {
  const parse = (text: string): number | undefined => {
    const value = Number.parseFloat(text);
    return form.test(text) && value >= min && value <= max ? value : undefined;
  };
  return { expected: `${noun} from ${min} to ${max}`, parse };
}

export const integer = (min: number, max: number): Range => range('an integer', /^\d+$/, min, max);
export const decimal = (min: number, max: number): Range => range('a number', /^\d+(\.\d+)?$/, min, max);
export const percent = (min: number, max: number): Range => range('a percentage', /^\d+(\.\d+)?%?$/, min, max);

/** Doris writes -1 for a property that is not set. */
export function orUnset({ expected, parse }: Range, unset: number): Range {
  return { expected: `${expected}, or -1 for the default`, parse: (text) => (text === '-1' ? unset : parse(text)) };
}

export function dividedBy({ expected, parse }: Range, divisor: number): Range {
  return {
    expected,
    parse(text) {
      const value = parse(text);
      return value === undefined ? undefined : value / divisor;
    },
  };
}

/** StarRocks writes a fraction as '0.2' or '20%'. Gives the percentage. */
export const fraction: Range = {
  expected: "a fraction above 0 and up to 1, or a percentage such as '20%'",
  parse(text) {
    const value = percent(0, 100).parse(text) ?? 0;
    const percentage = text.endsWith('%') ? value : Number((100 * value).toFixed(10));
    return percentage > 0 && percentage <= 100 ? percentage : undefined;
  },
};

export function zeroMeans({ expected, parse }: Range, meaning: number): Range {
  return { expected: `${expected}, or 0 for no limit`, parse: (text) => (text === '0' ? meaning : parse(text)) };
}

export const truth: Range<boolean> = {
  expected: 'true or false',
  parse: (text) => (/^(true|false)$/i.test(text) ? text.toLowerCase() === 'true' : undefined),
};
