import { slices } from '../../common/lists.ts';

/** Well within what SQLite and PostgreSQL take as parameters. */
const ROWS_PER_STATEMENT = 500;

/** As many keys or rows at a time as one statement should name. */
export const perStatement = <T>(items: readonly T[]): Iterable<T[]> => slices(items, ROWS_PER_STATEMENT);
