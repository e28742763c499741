/** One search, as SQL for the stored history and as a test of the statements that have just ended. */
import { VIEWS } from '../../common/console-api.ts';
import { quoteText } from '../../fe/sql/names.ts';

type Row = Readonly<Record<string, string>>;

export const SHOWN_STATEMENTS = 100;
const SLOW_MS = 1000;
const CONSOLE_TEXTS: string[] = ['CONSOLE LOGIN', ...Object.values(VIEWS)];

export const KINDS = {
  usual: {
    label: 'Statements',
    condition: `\`SQL\` NOT IN (${CONSOLE_TEXTS.map((text) => quoteText(text)).join(', ')})`,
    passes: (row: Row) => !CONSOLE_TEXTS.includes(row.SQL ?? ''),
  },
  all: { label: "The console's too", condition: 'TRUE', passes: () => true },
  slow: {
    label: 'A second or more',
    condition: `DURATION_MS >= ${SLOW_MS}`,
    passes: (row: Row) => Number(row.DURATION_MS) >= SLOW_MS,
  },
  failed: { label: 'Failed', condition: "OUTCOME <> 'OK'", passes: (row: Row) => row.OUTCOME !== 'OK' },
};

export const PERIODS = { '1 HOUR': 'An hour', '1 DAY': 'A day', '7 DAY': 'A week', '35 DAY': 'Five weeks' };

export interface Search {
  /** Part of a statement, or a whole user name, tenant or query id. */
  text: string;
  kind: keyof typeof KINDS;
  period: keyof typeof PERIODS;
}

const NAME_COLUMNS = ['USER', 'TENANT', 'QUERY_ID'];
const COLUMNS = `TIME, QUERY_ID, USER, TENANT, CLIENT, \`DATABASE\`, \`SQL\`, COMPUTE_GROUP, WORKLOAD_GROUP, DURATION_MS,
  QUEUE_MS, CPU_MS, PEAK_MEMORY_BYTES, SCAN_ROWS, SCAN_BYTES, SPILL_BYTES, RETURN_ROWS, OUTCOME, ERROR,
  PROFILE IS NOT NULL AS HAS_PROFILE`;

export function searchSql({ text, kind, period }: Search): string {
  const wanted = quoteText(text);
  const matches = `(LOCATE(LOWER(${wanted}), LOWER(\`SQL\`)) > 0 OR ${wanted} IN (${NAME_COLUMNS.join(', ')}))`;
  const conditions = [`TIME >= NOW() - INTERVAL ${period}`, KINDS[kind].condition, ...(text ? [matches] : [])];
  return `SELECT ${COLUMNS} FROM information_schema.query_history
  WHERE ${conditions.join(' AND ')} ORDER BY TIME DESC LIMIT ${SHOWN_STATEMENTS}`;
}

export function passes(row: Row, { text, kind }: Search): boolean {
  const isNamed = NAME_COLUMNS.some((column) => row[column] === text);
  return KINDS[kind].passes(row) && (!text || isNamed || (row.SQL ?? '').toLowerCase().includes(text.toLowerCase()));
}

/** In seconds, by the session's clock. */
const endOf = ({ TIME = '', DURATION_MS }: Row): number =>
  Math.floor((Date.parse(`${TIME.slice(0, 19).replace(' ', 'T')}Z`) + Number(DURATION_MS)) / 1000);

/** Each once, the last to end first. Within a second they keep the order in which they are given. */
export function latest(rows: readonly Row[]): Row[] {
  const byId = new Map(rows.map((row) => [row.QUERY_ID, row]));
  return [...byId.values()].sort((left, right) => endOf(right) - endOf(left));
}
