/** A table of awkward values, and expressions over it on which Doris follows MySQL. */
import fc from 'fast-check';

const quoted = (...texts) => texts.map((text) => `'${text}'`);

const VALUES = {
  's VARCHAR(40)': quoted(
    '',
    'a',
    'Hello',
    'hello world',
    '  pad  ',
    'héllo wörld',
    '日本語',
    'a,b,,c',
    'aaa',
    'xxaxx',
    '50%_x',
    'a.b.c',
  ),
  'p VARCHAR(40)': quoted('', 'a', 'l', 'lo', ',', 'x', 'aa', '.', '本', '%o%', '_', 'h_llo%', '%a%a%'),
  'digits VARCHAR(40)': quoted('0', '12', '-7', '1.5', '-0.25', '007', ' 42', '101'),
  'i INT': [-12, -5, -3, -2, -1, 0, 1, 2, 3, 4, 5, 7, 12],
  'j INT': [-3, -1, 0, 1, 2, 3, 6, 20],
  'n BIGINT': [-2147483648, -1555, -15, -1, 0, 1, 5, 25, 65, 255, 999, 86399, 1700000000, 2147483647],
  'm DECIMAL(10,2)': ['-99999999.99', '-2.50', '-0.05', '0', '0.01', '0.50', '1.25', '2.50', '15.55', '1234567.89'],
  'k DECIMAL(24,6)': ['-123456789012.345678', '-1.5', '-0.000001', '0', '0.333333', '3', '99.999999', '1000000.5'],
  'f DOUBLE': ['-1234.5678', '-1', '-0.3', '0', '0.001', '0.7', '1', '2.75', '10', '123456.789'],
  'd DATE': quoted(
    '1000-03-01',
    '1969-12-31',
    '1999-12-31',
    '2000-01-01',
    '2000-02-29',
    '2005-01-02',
    '2008-12-29',
    '2012-01-01',
    '2018-12-31',
    '2021-01-03',
    '2023-01-31',
    '2024-02-29',
    '2024-12-30',
    '2026-01-01',
    '9999-12-31',
  ),
  't DATETIME': quoted(
    '1970-01-01 00:00:01',
    '1999-12-31 23:59:59',
    '2023-03-31 12:00:00',
    '2024-01-31 00:00:00',
    '2024-02-29 13:05:09',
    '2024-03-22 00:30:00',
    '2025-02-28 13:05:08',
  ),
  'u DATETIME(6)': quoted(
    '1975-06-01 01:02:03.000004',
    '2024-02-29 13:05:09.123456',
    '2024-03-31 23:59:59.4',
    '2030-12-03 11:00:00',
  ),
  'stamp VARCHAR(40)': quoted(
    '2024-01-02',
    '2024-1-2 3:4:5',
    '2024/12/31 23:59:59',
    '20240229',
    '20240229101112',
    '2024-02-30',
    '2024-13-01',
    '2024-03-04T05:06:07',
  ),
  'clock VARCHAR(40)': quoted('00:00:00', '01:02:03', '12:00:00', '23:59:59', '100:30:00', '-02:15:01', '7:05'),
  'doc VARCHAR(200)': quoted(
    '{"a":1,"b":[1,2,{"c":"x"}]}',
    '{"a":"text","b":{"c":true}}',
    '[1,[2,3],"z"]',
    '[]',
    '{}',
    '7',
    '"s"',
    '{"a":2.5,"b":[]}',
  ),
};

export const GRID_COLUMNS = ['id INT', ...Object.keys(VALUES)].join(', ');

export const GRID_ROWS = fc
  .sample(fc.tuple(...Object.values(VALUES).map((values) => fc.constantFrom('NULL', ...values))), {
    seed: 7,
    numRuns: 600,
    unbiased: true,
  })
  .map((row, id) => `(${id}, ${row.join(', ')})`)
  .join(', ');

const each = (items, write) => items.split(' ').flatMap(write);
const list = (text) =>
  text
    .split(/[;\n]/)
    .map((item) => item.trim())
    .filter(Boolean);
const UNITS = 'YEAR QUARTER MONTH WEEK DAY HOUR MINUTE SECOND MICROSECOND';
const MODES = '0 1 2 3 4 5 6 7';

export const GRID_EXPRESSIONS = [
  ...each('+ - * / % DIV = <> < <= > >= <=> AND OR XOR', (op) =>
    ['n ? i', 'm ? i', 'n ? m', 'k ? m', 'm ? k', 'f ? i', 'm ? 1.255', 'i ? 2.5', 'digits ? i', 'j ? NULL'].map(
      (form) => form.replace('?', op),
    ),
  ),
  ...each('= < <= > >= <=>', (op) => [
    `s ${op} p`,
    `d ${op} t`,
    `d ${op} '2024-02-29'`,
    `d ${op} '2024-02-29 00:00:01'`,
    `t ${op} '2024-01-31'`,
    `u ${op} t`,
    `i ${op} '3'`,
    `(i, j) ${op} (1, 2)`,
  ]),
  ...each(UNITS, (unit) => [
    `DATE_ADD(d, INTERVAL i ${unit})`,
    `t - INTERVAL i ${unit}`,
    `TIMESTAMPADD(${unit}, j, u)`,
    `TIMESTAMPDIFF(${unit}, t, u)`,
    `TIMESTAMPDIFF(${unit}, d, t)`,
    `EXTRACT(${unit} FROM u)`,
  ]),
  ...each('YEAR_MONTH DAY_MINUTE HOUR_SECOND', (unit) => `EXTRACT(${unit} FROM t)`),
  ...each(MODES, (mode) => [`WEEK(d, ${mode})`, `YEARWEEK(d, ${mode})`]),
  ...each('a b c D d e f H h I i j k l M m p r S s T U u V v W w X x Y y % q', (letter) => [
    `DATE_FORMAT(u, '<%${letter}>')`,
    `DATE_FORMAT(d, '%${letter}')`,
  ]),
  ...each(
    'YEAR QUARTER MONTH DAY DAYOFWEEK WEEKDAY DAYOFYEAR WEEKOFYEAR DAYNAME MONTHNAME LAST_DAY TO_DAYS TO_SECONDS DATE',
    (name) => [`${name}(d)`, `${name}(u)`, `${name}(stamp)`],
  ),
  ...each('HOUR MINUTE SECOND MICROSECOND', (name) => [`${name}(u)`, `${name}(d)`, `${name}(clock)`]),
  ...each('ROUND TRUNCATE', (name) => [
    `${name}(m, 1)`,
    `${name}(m, 0)`,
    `${name}(m, -1)`,
    `${name}(k, 4)`,
    `${name}(m, 4)`,
    `${name}(n, -1)`,
    `${name}(n, 2)`,
    `${name}(f, 2)`,
    `${name}(f, -2)`,
    `${name}(k, j)`,
    `${name}(n, j)`,
  ]),
  ...each('ABS SIGN FLOOR CEIL ROUND', (name) => [`${name}(n)`, `${name}(k)`, `${name}(f)`]),
  ...each('SQRT LN LOG LOG2 LOG10 SIN COS TAN ASIN ACOS ATAN DEGREES RADIANS', (name) => `${name}(f)`),
  ...each(
    'UPPER LOWER LENGTH CHAR_LENGTH BIT_LENGTH REVERSE TRIM LTRIM RTRIM ASCII ORD HEX MD5 SHA1 TO_BASE64 JSON_QUOTE',
    (name) => `${name}(s)`,
  ),
  ...each('n m k f d t u', (column) => [`CAST(${column} AS CHAR)`, `CONCAT(${column}, '|', i)`, `LENGTH(${column})`]),
  ...list(String.raw`
    -m; -n; NOT i; !m; NOT digits; i IS TRUE; m IS NOT FALSE; s IS NULL; f IS UNKNOWN
    ABS(n) & ABS(i); ABS(n) | 5; ABS(n) ^ 12; ABS(n) << ABS(j); ABS(n) >> ABS(j); BIT_COUNT(n); 1 + 2 * i - j DIV 2 % 3
    i BETWEEN j AND 5; m NOT BETWEEN 0 AND 2.5; d BETWEEN '2000-01-01' AND '2023-01-31 10:00:00'; s BETWEEN 'a' AND p
    i IN (1, 2, 3); i IN (1, NULL); i IN (1.5, 2.0); i NOT IN (0.5, 1.5); i IN (0.5, NULL); i NOT IN (j, 2); m IN (0.5, 2.5, 7); s IN ('a', 'hello'); digits IN (12, 7); d IN ('2000-01-01', '2024-02-29 00:00:00'); (i, j) IN ((1, 1), (2, 0))
    s LIKE p; s LIKE '%l_o%'; s LIKE '50\%\_x'; s LIKE '50|%%' ESCAPE '|'; s NOT LIKE 'h%'; s LIKE CONCAT('%', p, '%'); s LIKE '___'; s LIKE 'a.b%'; s LIKE ''; n LIKE '1%'
    s REGEXP '^h.*o'; s RLIKE 'a{2}'; s NOT REGEXP '[[:space:]]'; REGEXP_REPLACE(s, '(l+)o', '<\\1>'); NULLIF(REGEXP_SUBSTR(s, '[a-z]+'), '')
    CASE WHEN i > 0 THEN m WHEN j > 0 THEN n END; CASE i WHEN 1 THEN 'one' WHEN j THEN 2 ELSE s END; IF(i, d, t); IF(f, i, f); IFNULL(m, k); COALESCE(i, m, s); NULLIF(i, j); NULLIF(s, 'a'); ISNULL(d); NVL2(i, s, p)
    GREATEST(i, j, 0); LEAST(m, i); GREATEST(s, p); LEAST(d, t); ELT(i, s, p, 'z'); FIELD(i, j, 1, 2); FIELD(s, 'a', p)
    CONCAT(f * POW(10, i * 2)); CAST(m AS SIGNED); CAST(f AS SIGNED); CAST(digits AS SIGNED); CAST(k AS DECIMAL(20,2)); CAST(f AS DECIMAL(12,2)); CAST(digits AS DECIMAL(8,1)); CAST(digits AS DOUBLE); CAST(k AS DOUBLE); CAST(s AS CHAR(3)); CONVERT(n, CHAR)
    CAST(u AS DATE); CAST(d AS DATETIME); CAST(u AS DATETIME); CAST(t AS DATETIME(3)); CAST(stamp AS DATE); CAST(stamp AS DATETIME); CAST(t AS TIME); CAST(clock AS TIME); CAST(d AS SIGNED); t + 0; u + 0; CAST(d + 0 AS DATE); TIME(u); TIMESTAMP(d); CONCAT(TIME(u)); CONCAT(CAST(clock AS TIME))
    CONCAT(s, p); CONCAT_WS(p, s, i, NULL); SUBSTRING(s, i); SUBSTRING(s, i, j); SUBSTRING(s FROM 2 FOR 3); MID(s, -3, 2); LEFT(s, i); RIGHT(s, i); LPAD(s, i, CONCAT(p, '-')); RPAD(s, j, CONCAT(p, '-')); REPEAT(s, j); SPACE(j); REPLACE(s, p, '<>'); REPLACE(s, 'l', ''); INSERT(s, i, j, p)
    TRIM(p FROM s); TRIM(LEADING p FROM s); TRIM(TRAILING 'xx' FROM s); TRIM(BOTH FROM s); INSTR(s, p); LOCATE(p, s); LOCATE(NULLIF(p, ''), s, i); POSITION(p IN s); SUBSTRING_INDEX(s, p, i); FIND_IN_SET(p, s); STRCMP(s, p)
    HEX(n); BIN(n); OCT(n); CONV(n, 10, 36); CONV(HEX(n), 16, 10); CONV(digits, 2, 10); UNHEX(HEX(s)); UNHEX(p); FROM_BASE64(TO_BASE64(s)); SHA2(s, 256); CHAR(ABS(i) + 65, 66); INET_NTOA(n); INET_ATON(INET_NTOA(n)); FORMAT(k, 2); FORMAT(n, 0); FORMAT(m, 3)
    MOD(k, m); POW(ABS(f) + 1, j); EXP(i); LOG(j, f); ATAN2(f, i); COT(f + 0.1); PI() * f
    DATEDIFF(d, t); ADDDATE(d, i); SUBDATE(t, j); INTERVAL i DAY + d; t + INTERVAL 1.5 SECOND; d + INTERVAL '3' MONTH; TIMEDIFF(t, t + INTERVAL i HOUR); TIMEDIFF(u, DATE(u) + INTERVAL 1 HOUR); TIMEDIFF(CAST(clock AS TIME), '01:00:00'); ADDTIME(t, CAST(clock AS TIME)); SUBTIME(TIME(t), '01:30:00'); TIME_TO_SEC(CAST(clock AS TIME)); SEC_TO_TIME(n); SEC_TO_TIME(GREATEST(m, -100)); FROM_DAYS(TO_DAYS(d)); MAKEDATE(2000 + i, j * 30); MAKETIME(i, j, 5); PERIOD_ADD(202401, i); PERIOD_DIFF(202403 + ABS(j) * 100, 202311)
    UNIX_TIMESTAMP(t); UNIX_TIMESTAMP(u); FROM_UNIXTIME(n); FROM_UNIXTIME(m); FROM_UNIXTIME(n, '%Y/%m/%d %H'); CONVERT_TZ(u, '+01:00', '-05:30'); TIME_FORMAT(clock, '%H|%k|%i|%s|%T'); TIME_FORMAT(TIME(u), '%h %p %f %r')
    STR_TO_DATE(DATE_FORMAT(t, '%e %M %Y, %r'), '%e %M %Y, %r'); STR_TO_DATE(DATE_FORMAT(t, '%y%m%d'), '%y%m%d'); STR_TO_DATE(DATE_FORMAT(u, '%a %b %D %Y %T.%f'), '%a %b %D %Y %T.%f'); STR_TO_DATE(NULLIF(stamp, '2024-02-30'), '%Y-%m-%d'); STR_TO_DATE(d, '%Y-%m-%d %H:%i:%s'); STR_TO_DATE(TIME(t), '%H:%i'); STR_TO_DATE(DATE_FORMAT(d, '%Y %j'), '%Y %j'); STR_TO_DATE(CONCAT(YEARWEEK(d), ' Sunday'), '%X%V %W'); STR_TO_DATE(DATE_FORMAT(d, '%x%v %W'), '%x%v %W')
    JSON_EXTRACT(doc, '$.a'); JSON_EXTRACT(doc, '$.b[2].c'); JSON_EXTRACT(doc, '$[1]'); JSON_EXTRACT(doc, '$.b[*]'); JSON_EXTRACT(doc, '$.a', '$.b.c'); JSON_EXTRACT(doc, '$.*'); JSON_UNQUOTE(JSON_EXTRACT(doc, '$.a')); JSON_VALUE(doc, '$.a'); JSON_VALID(doc); JSON_VALID(s); JSON_TYPE(doc); JSON_TYPE(JSON_EXTRACT(doc, '$.a')); JSON_LENGTH(doc); JSON_LENGTH(doc, '$.b'); JSON_KEYS(doc); JSON_EXISTS(doc, '$.b.c')
    JSON_CONTAINS(doc, '1'); JSON_CONTAINS(doc, '{"a":1}'); JSON_CONTAINS(doc, '[2,1]', '$.b') IS TRUE; JSON_CONTAINS(doc, '{"c":"x"}', '$.b') IS TRUE; JSON_CONTAINS(doc, '"x"'); JSON_ARRAY(i, s, m, d, NULL, JSON_ARRAY(j)); JSON_OBJECT('k', s, 'n', i); JSON_SET(doc, '$.a', i, '$.z', s); JSON_INSERT(doc, '$.a', 0, '$.z', 1); JSON_REPLACE(doc, '$.a', 0, '$.z', 1); JSON_REMOVE(doc, '$.a', '$.b[0]'); JSON_MERGE_PATCH(doc, '{"a":null,"z":1}')
  `),
];

/** Each is selected with `GROUP BY j`. */
export const GRID_AGGREGATES = list(`
  COUNT(*); COUNT(s); COUNT(DISTINCT s); COUNT(DISTINCT s, i); SUM(n); SUM(m); SUM(f); SUM(DISTINCT i); SUM(i > 0); SUM(digits); AVG(n); AVG(m); AVG(k); AVG(f); AVG(DISTINCT m); SUM(m) / SUM(i)
  MIN(s); MAX(s); MIN(d); MAX(u); MAX(k); STDDEV(f); STDDEV_SAMP(f); VARIANCE(f); VAR_SAMP(f); BIT_AND(ABS(n) | 6); BIT_OR(ABS(n)); BIT_XOR(ABS(n))
  GROUP_CONCAT(i ORDER BY id); GROUP_CONCAT(DISTINCT i ORDER BY i); GROUP_CONCAT(DISTINCT i, '/', s ORDER BY s DESC, i); GROUP_CONCAT(DISTINCT s ORDER BY s DESC SEPARATOR '|'); GROUP_CONCAT(i, ':', d ORDER BY id); JSON_ARRAYAGG(i ORDER BY id)
`);

export const GRID_WINDOWS = [
  ...each(
    'RANK() DENSE_RANK() PERCENT_RANK() CUME_DIST() SUM(m) AVG(n) COUNT(s) MIN(d)',
    (call) => `${call} OVER (PARTITION BY j ORDER BY i DESC)`,
  ),
  ...each(
    'ROW_NUMBER() NTILE(7) LAG(s) LEAD(m,2) FIRST_VALUE(d) LAST_VALUE(f) NTH_VALUE(s,3)',
    (call) => `${call} OVER (PARTITION BY j ORDER BY i, id)`,
  ),
  ...list(`
    SUM(m) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING); AVG(i) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)
    COUNT(*) OVER (ORDER BY i RANGE BETWEEN 2 PRECEDING AND CURRENT ROW); SUM(i) OVER (ORDER BY m RANGE BETWEEN 0.5 PRECEDING AND 1 FOLLOWING); MAX(s) OVER ()
  `),
];
