/** Unique users, funnels and distributions. DuckDB has no bitmaps or funnels, so it counts distinct values and uses windows. */
const DAY = 'CAST(ts AS DATE)';
const ROUGHLY = (count: string): string => `${count} BETWEEN 100 AND 1e9`;
const STEPS = "action = 'search', action = 'play', action = 'subscribe'";
const BY_MEMBER = 'OVER (PARTITION BY member_id ORDER BY ts RANGE UNBOUNDED PRECEDING)';
const FUNNEL_BY_WINDOWS = `SELECT MAX(CASE WHEN action = 'subscribe' AND ts <= played + INTERVAL 7 DAY THEN 3
  WHEN played IS NOT NULL THEN 2 WHEN action = 'search' THEN 1 ELSE 0 END) AS level
  FROM (SELECT *, MAX(CASE WHEN action = 'play' AND ts <= searched + INTERVAL 7 DAY THEN searched END) ${BY_MEMBER} AS played
  FROM (SELECT member_id, ts, action, MAX(CASE WHEN action = 'search' THEN ts END) ${BY_MEMBER} AS searched FROM events
  WHERE action IN ('search', 'play', 'subscribe'))) GROUP BY member_id`;

export const SKETCHES = {
  queries: {
    'bitmap: unique users': 'SELECT {BITMAP_UNION_COUNT(TO_BITMAP(member_id))|COUNT(DISTINCT member_id)} FROM events',
    'bitmap: unique users by day': `SELECT ${DAY}, {BITMAP_UNION_COUNT(TO_BITMAP(member_id))|COUNT(DISTINCT member_id)} FROM events GROUP BY 1 ORDER BY 1`,
    'bitmap: users of two actions': `SELECT {INTERSECT_COUNT(TO_BITMAP(member_id), action, 'like', 'share') FROM events|COUNT(*) FROM
      (SELECT member_id FROM events WHERE action = 'like' INTERSECT SELECT member_id FROM events WHERE action = 'share')}`,
    'bitmap: users in the last week': `{SELECT day, BITMAP_UNION_COUNT(users) OVER (ORDER BY day ROWS 6 PRECEDING)
      FROM (SELECT ${DAY} AS day, BITMAP_AGG(member_id) AS users FROM events GROUP BY 1) d|SELECT day + back::INT, COUNT(DISTINCT member_id)
      FROM (SELECT DISTINCT ${DAY} AS day, member_id FROM events), range(7) r(back) GROUP BY 1} ORDER BY 1 LIMIT 180`,
    'hll: unique pages by action': `SELECT action, ${ROUGHLY('{HLL_UNION_AGG(HLL_HASH(url))|approx_count_distinct(url)}')} FROM events GROUP BY 1 ORDER BY 1`,
    'events: funnel': `SELECT level, COUNT(*) FROM ({SELECT WINDOW_FUNNEL(7 * 86400, 'default', ts, ${STEPS}) AS level
      FROM events GROUP BY member_id|${FUNNEL_BY_WINDOWS}}) f WHERE level > 0 GROUP BY 1 ORDER BY 1`,
    'events: sequence': `SELECT SUM(n) FROM ({SELECT SEQUENCE_COUNT('(?1)(?2)', ts, action = 'search', action = 'play') AS n
      FROM events GROUP BY member_id|SELECT (action = 'play' AND LAG(action) OVER (PARTITION BY member_id ORDER BY ts) = 'search')::INT AS n
      FROM events WHERE action IN ('search', 'play')}) s`,
    'events: retention': `SELECT SUM(r[1]), SUM(r[2]) FROM (SELECT {RETENTION(action = 'like', action = 'share')|[bool_or(action = 'like'),
      bool_or(action = 'like') AND bool_or(action = 'share')]} AS r FROM events GROUP BY member_id) m`,
    'spread: commonest values':
      'SELECT platform, {TOPN_ARRAY|approx_top_k}(title_id, 10)[10] IS NOT NULL FROM events GROUP BY 1 ORDER BY 1',
    'spread: histogram':
      "SELECT {JSON_LENGTH(HISTOGRAM(seconds, 10000), '$.buckets')|cardinality(histogram(seconds))} FROM events",
    'spread: moments and a line': `SELECT platform, SKEWNESS(latency) > 1, ROUND({KURTOSIS|kurtosis_pop}(latency), 1), REGR_SLOPE(latency, title_id)
      FROM events GROUP BY 1 ORDER BY 1`,
  },
};
