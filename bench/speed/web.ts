import type { BenchQuery, Suite } from './suite.ts';
import { webTable } from './web-table.ts';

const AUGUST = "event_date BETWEEN '2026-08-01' AND '2026-08-31'";

const query = (name: string, sql: string, duckdb?: string): BenchQuery => ({ name, sql, duckdb });

/** The ten most frequent values of `keys`, with ties broken by the keys. */
const topTen = (name: string, keys: string, where = 'TRUE', measures = 'COUNT(*) AS n'): BenchQuery =>
  query(
    name,
    `SELECT ${keys}, ${measures} FROM hits WHERE ${where} GROUP BY ${keys} ORDER BY n DESC, ${keys} LIMIT 10`,
  );

const byFirst = (name: string, key: string, measures: string, where = 'TRUE', duckdbKey = key): BenchQuery => {
  const spelt = (first: string): string =>
    `SELECT ${first} AS k, ${measures} FROM hits WHERE ${where} GROUP BY k ORDER BY k`;
  return query(name, spelt(key), spelt(duckdbKey));
};

const total = (name: string, measures: string, where = 'TRUE'): BenchQuery =>
  query(name, `SELECT ${measures} FROM hits WHERE ${where}`);

export const FILTERED_SUM = total('filtered sum', 'SUM(bytes_sent)', 'screen_width > 1000');

const QUERIES: BenchQuery[] = [
  total('filtered count', 'COUNT(*)', 'status <> 200'),
  FILTERED_SUM,
  total('sum, count and average', 'SUM(bytes_sent), COUNT(load_ms), AVG(screen_width)'),
  total('average of 64-bit values', 'AVG(user_id)'),
  total('four predicates', 'SUM(revenue * quantity)', `${AUGUST} AND quantity < 4 AND revenue BETWEEN 20 AND 900`),
  total('minimum and maximum', 'MIN(load_ms), MAX(load_ms), MAX(scroll_depth)', 'is_mobile'),
  total('floating point', 'SUM(scroll_depth * bytes_sent), AVG(scroll_depth)', 'scroll_depth > 0.25'),
  total('IN lists', 'COUNT(*), SUM(bytes_sent)', "country IN ('AA', 'CB', 'FD') AND status IN (403, 404, 500)"),
  total('OR and NULLs', 'COUNT(*), COUNT(referrer)', 'load_ms IS NULL OR campaign_id IS NOT NULL OR load_ms > 15000'),
  total(
    'conditional sums',
    `SUM(CASE WHEN status >= 400 THEN 1 ELSE 0 END), SUM(CASE WHEN is_mobile THEN bytes_sent ELSE 0 END),
     SUM(COALESCE(revenue, 0))`,
  ),
  total('LIKE inside', 'COUNT(*)', "url LIKE '%travel%'"),
  total('LIKE at the start', 'COUNT(*), AVG(load_ms)', "referrer LIKE 'https://www.music1%'"),
  total('one user', 'COUNT(*), MAX(event_time)', 'user_id = 4242424242424242'),
  total('distinct users', 'COUNT(DISTINCT user_id)'),
  total('distinct phrases', 'COUNT(DISTINCT search_phrase)'),
  total('two distinct counts', 'COUNT(DISTINCT visit_id), COUNT(DISTINCT site_id)', AUGUST),
  byFirst('8 groups', 'browser', 'COUNT(*), SUM(bytes_sent), AVG(load_ms)'),
  query(
    '42 groups, many measures',
    `SELECT os, event_type, COUNT(*), SUM(quantity), SUM(revenue * quantity), AVG(screen_width), MIN(load_ms),
       MAX(bytes_sent) FROM hits WHERE event_date < '2026-09-25' GROUP BY os, event_type ORDER BY os, event_type`,
  ),
  byFirst('by day', 'event_date', 'COUNT(*), SUM(revenue)'),
  byFirst('by month', 'MONTH(event_date)', 'COUNT(*), AVG(bytes_sent)'),
  byFirst('by hour of day', 'HOUR(event_time)', 'COUNT(*), AVG(load_ms)'),
  byFirst('by weekday', 'WEEKDAY(event_time)', 'SUM(revenue)', 'TRUE', 'isodow(event_time) - 1'),
  byFirst(
    'by minute, one day',
    "DATE_TRUNC(event_time, 'minute')",
    'COUNT(*)',
    "event_date = '2026-08-14'",
    "date_trunc('minute', event_time)",
  ),
  byFirst('by formatted date', "DATE_FORMAT(event_date, '%Y-%m')", 'COUNT(*)', 'TRUE', "strftime(event_date, '%Y-%m')"),
  byFirst('by CASE', "CASE WHEN load_ms < 200 THEN 'fast' WHEN load_ms < 2000 THEN 'fair' ELSE 'slow' END", 'COUNT(*)'),
  byFirst('by bucket', 'bytes_sent DIV 100000', 'COUNT(*)', 'TRUE', 'bytes_sent // 100000'),
  byFirst('by substring', 'SUBSTRING(url, 13, 4)', 'COUNT(*)'),
  topTen('nullable key', 'campaign_id', 'campaign_id IS NOT NULL', 'COUNT(*) AS n, SUM(revenue)'),
  topTen('9,000 groups', 'region_id', 'TRUE', 'COUNT(*) AS n, SUM(bytes_sent), AVG(screen_width)'),
  topTen('three string keys', 'country, browser, event_type'),
  topTen('distinct users by region', 'region_id', 'TRUE', 'COUNT(DISTINCT user_id) AS n'),
  topTen('distinct users by phone', 'phone_model', 'is_mobile', 'COUNT(DISTINCT user_id) AS n, AVG(load_ms)'),
  topTen('top phrases', 'search_phrase', "search_phrase <> ''"),
  topTen('top engines and phrases', 'search_engine, search_phrase', "search_phrase <> ''"),
  topTen('top users', 'user_id'),
  topTen('top visits', 'visit_id', 'TRUE', 'SUM(bytes_sent) AS n, COUNT(*)'),
  topTen('top users and sites', 'user_id, site_id'),
  topTen('top addresses', 'client_ip', 'TRUE', 'COUNT(*) AS n, SUM(quantity), AVG(screen_width)'),
  topTen('every row a group', 'event_id, client_ip', 'TRUE', 'SUM(bytes_sent) AS n'),
  topTen('top pages', 'url'),
  topTen('top pages of a site', 'url', `site_id = 62 AND ${AUGUST} AND status = 200`),
  topTen('phrases by LIKE', 'search_phrase', "url LIKE '%games%' AND search_phrase <> ''", 'COUNT(*) AS n, MIN(url)'),
  query(
    'HAVING on lengths',
    `SELECT site_id, AVG(CHAR_LENGTH(url)) AS l, COUNT(*) FROM hits GROUP BY site_id HAVING COUNT(*) > 4000
     ORDER BY COUNT(*) DESC, site_id LIMIT 25`,
  ),
  query('largest responses', 'SELECT event_id, url, bytes_sent FROM hits ORDER BY bytes_sent DESC, event_id LIMIT 10'),
  query(
    'latest errors',
    'SELECT * FROM hits WHERE status = 500 AND is_mobile ORDER BY event_time DESC, event_id LIMIT 20',
  ),
  query('first phrases', "SELECT search_phrase FROM hits WHERE search_phrase <> '' ORDER BY search_phrase LIMIT 10"),
];

export function webSuite(rows: number): Suite {
  const title = `Web analytics, ${rows.toLocaleString('en')} rows`;
  return { name: 'web', title, tables: [webTable(rows)], queries: QUERIES };
}
