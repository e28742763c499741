/** SEEDS=20 makes the randomised tests try more seeds, and FIRST_SEED=7 starts at the one that a failure names. */
const FIRST_SEED = Number(process.env.FIRST_SEED ?? 1);

export const SEEDS = Array.from({ length: Number(process.env.SEEDS ?? 1) }, (_, index) => FIRST_SEED + index);
