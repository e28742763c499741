/**
 * A HyperLogLog sketch of a column's values, as native/load/column_bounds.cc writes it: a character for each register,
 * counted from '0'. Its estimates are typically off by 13%.
 */
const REGISTERS = 64;
const ZERO = '0'.charCodeAt(0);
const BIAS = 0.709;

/** The sketch of all the sketched rows. */
export function mergeSketches(sketches: Iterable<string>): string {
  const codes = new Array<number>(REGISTERS).fill(ZERO);
  for (const sketch of sketches) {
    for (let at = 0; at < REGISTERS; at++) codes[at] = Math.max(codes[at] as number, sketch.charCodeAt(at));
  }
  return String.fromCharCode(...codes);
}

/** About how many distinct values the sketched rows hold between them. */
export function countDistinct(sketches: Iterable<string>): number {
  const ranks = Array.from(mergeSketches(sketches), (register) => register.charCodeAt(0) - ZERO);
  const estimate = (BIAS * REGISTERS ** 2) / ranks.reduce((sum, rank) => sum + 2 ** -rank, 0);
  const unused = ranks.filter((rank) => rank === 0).length;
  return unused > 0 && estimate <= 2.5 * REGISTERS ? REGISTERS * Math.log(REGISTERS / unused) : estimate;
}
