/** Strings and hashes, and formats, paths and zones that vary by row. */
const byPlatform = (of: (format: string) => string): string =>
  `CASE WHEN platform = 'Web' THEN ${of("'%Y-%m-%d'")} WHEN platform = 'iOS' THEN ${of("'%d/%m %H'")} ELSE ${of("'%Y%m'")} END`;
const PATH = "CASE WHEN platform = 'Web' THEN '$.build' ELSE '$.net.kind' END";
const ZONE =
  "CASE WHEN platform = 'Web' THEN 'Asia/Seoul' WHEN platform = 'iOS' THEN 'America/Lima' ELSE 'Europe/Paris' END";
const SOME = 'FROM events WHERE event_id % 4 = 0';

export const TEXT = {
  queries: {
    'text: digest': `SELECT MAX({MD5SUM(url, props)|md5(concat(url, props))}) ${SOME}`,
    'text: hash': 'SELECT COUNT(*) > 1000 FROM events WHERE {MURMUR_HASH3_64(props)|hash(props)} % 8 = 0',
    'text: mask': `SELECT MAX({MASK(email)|regexp_replace(regexp_replace(regexp_replace(email, '[a-z]', 'x', 'g'), '[A-Z]', 'X', 'g'), '[0-9]', 'n', 'g')}) FROM members`,
    'text: domain': "SELECT {DOMAIN(url)|split_part(url, '/', 3)}, COUNT(*) FROM events GROUP BY 1",
    'text: several patterns': `SELECT COUNT(*) FROM events
      WHERE {MULTI_MATCH_ANY(url, ['kids/1[0-9]+', 'news.*ads'])|regexp_matches(url, 'kids/1[0-9]+|news.*ads')}`,
    'numbers: round to even': 'SELECT SUM({ROUND_BANKERS|round_even}(latency, 0)) FROM events',
    'numbers: distance on the globe': `SELECT ROUND(AVG({ST_DISTANCE_SPHERE(latency / 10, title_id / 300, 0, 0)|12742020 * asin(sqrt(
      pow(sin(radians(title_id / 300) / 2), 2) + pow(sin(radians(latency / 10) / 2), 2) * cos(radians(title_id / 300))))})) FROM events`,
    'by row: date format': `SELECT MAX({DATE_FORMAT(ts, ${byPlatform(String)})|${byPlatform((format) => `strftime(ts, ${format})`)}}) FROM events`,
    'by row: JSON path': `SELECT MAX({GET_JSON_STRING|json_extract_string}(props, ${PATH})) ${SOME}`,
    'by row: time zone': `SELECT MAX({CONVERT_TZ(ts, 'UTC', ${ZONE})|timezone(${ZONE}, timezone('UTC', ts))}) ${SOME}`,
  },
};
