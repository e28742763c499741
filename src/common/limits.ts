/** Bounds on input. Each is set above real use, with its reason. */

/** Characters of SQL in one request. Parsing holds the FE's event loop, and bulk data belongs in a load. */
export const MAX_SQL_LENGTH = 16 * 1024 * 1024;

/** Levels of expressions, subqueries, joins and views. Parser, binder and both engines recurse once a level. */
export const MAX_SQL_NESTING = 200;

/** Tables that one statement reads once views and WITH are expanded, which can double them at each level. */
export const MAX_EXPANDED_TABLES = 2_000;

/** Expressions that expanding views, WITH and `*` may add to those written. */
export const MAX_EXPANDED_EXPRESSIONS = 500_000;

/** Columns of one SELECT; MySQL has the same limit for a table. */
export const MAX_SELECT_COLUMNS = 4096;

/** A CUBE of 10 keys. Each grouping set is a hash table of its own. */
export const MAX_GROUPING_SETS = 1024;

/** Bytes that REPEAT, LPAD and the like may make. DuckDB neither counts nor interrupts that work. */
export const MAX_GENERATED_STRING_BYTES = 65_536;
