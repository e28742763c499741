import { oneOf, skewed, uniform } from '../support/data.ts';
import type { BenchTable } from './suite.ts';

const WORDS = `news sport travel music video market photo forum games health school weather movies recipes finance
  garden phones books hotels fashion science flights jobs maps cars tools pets shoes camera tickets`.split(/\s+/);
const BROWSERS = ['Chrome', 'Safari', 'Firefox', 'Edge', 'Samsung Internet', 'Opera', 'Brave', 'Vivaldi'];
const SYSTEMS = ['Android', 'Windows', 'iOS', 'macOS', 'Linux', 'ChromeOS'];
const EVENTS = ['view', 'scroll', 'click', 'search', 'add_to_cart', 'checkout', 'purchase'];
const DAYS = 90;

/** Page views in order of time. A visit of about six views shares its user, and a user their country and device. */
export function webTable(rows: number): BenchTable {
  const word = (seed: number, of: string): string => oneOf(seed, WORDS, 1.5, of);
  const address = (page: string): string =>
    `'https://www.' || ${word(30, `${page} % 2000`)} || (${page} % 2000) || '.example/' || ${word(31, page)} || '/' ||
     ${word(32, page)} || '-' || ${word(33, page)} || '?id=' || ${page}`;
  return {
    name: 'hits',
    definition: `(
      event_date DATE NOT NULL, event_time DATETIME NOT NULL, event_id BIGINT NOT NULL, user_id BIGINT NOT NULL,
      visit_id BIGINT NOT NULL, site_id INT NOT NULL, region_id INT NOT NULL, country VARCHAR(2) NOT NULL,
      client_ip INT NOT NULL, browser VARCHAR(20) NOT NULL, os VARCHAR(20) NOT NULL, phone_model VARCHAR(30),
      is_mobile BOOLEAN NOT NULL, screen_width SMALLINT NOT NULL, event_type VARCHAR(20) NOT NULL,
      url VARCHAR(200) NOT NULL, referrer VARCHAR(200), search_phrase VARCHAR(100) NOT NULL,
      search_engine TINYINT NOT NULL, campaign_id SMALLINT, status SMALLINT NOT NULL, bytes_sent INT NOT NULL,
      load_ms INT, scroll_depth DOUBLE NOT NULL, revenue DECIMAL(12, 2), quantity TINYINT NOT NULL
    ) DUPLICATE KEY (event_date, event_time)`,
    rows: `
      WITH visits AS (SELECT range AS i, range // 600 * 100 + ${skewed(1, 100, 1, 'range')} AS visit FROM range(${rows})),
      views AS (
        SELECT *, ${skewed(2, rows / 4, 3, 'visit')} AS person, ${skewed(3, rows / 4, 6)} AS page,
          ${skewed(4, rows / 20, 5)} AS source, ${skewed(5, rows / 8, 3)} AS phrase, ${uniform(6)} < 0.13 AS searched,
          TIMESTAMP '2026-07-01' + to_seconds(i * ${DAYS * 86400} // ${rows}) AS event_time
        FROM visits)
      SELECT event_time::DATE AS event_date, event_time, (hash(i) >> 1)::BIGINT AS event_id,
        (hash(person + 7) >> 1)::BIGINT AS user_id, visit AS visit_id, (page % 2000)::INT AS site_id,
        ${skewed(7, 9000, 4, 'person')}::INT AS region_id,
        chr(65 + region_id % 14) || chr(65 + region_id // 14 % 13) AS country,
        (hash(person + (visit % 3)) >> 33)::INT AS client_ip,
        ${oneOf(8, BROWSERS, 2.5, 'person')} AS browser, ${oneOf(9, SYSTEMS, 2, 'person')} AS os,
        CASE WHEN os IN ('Android', 'iOS') THEN 'Model ' || ${skewed(10, 160, 3, 'person')} END AS phone_model,
        phone_model IS NOT NULL AS is_mobile, (320 + 40 * ${skewed(11, 56, 1.5, 'person')})::SMALLINT AS screen_width,
        ${oneOf(12, EVENTS, 3)} AS event_type, ${address('page')} AS url,
        CASE WHEN ${uniform(13)} < 0.4 THEN ${address('source')} END AS referrer,
        CASE WHEN searched THEN ${word(14, 'phrase')} || ' ' || ${word(15, 'phrase')} || ' ' || phrase ELSE '' END
          AS search_phrase,
        (CASE WHEN searched THEN 1 + ${skewed(16, 30, 4)} ELSE 0 END)::TINYINT AS search_engine,
        (CASE WHEN ${uniform(17, 'visit')} < 0.06 THEN 1 + ${skewed(18, 400, 2, 'visit')} END)::SMALLINT AS campaign_id,
        [200, 304, 302, 404, 403, 500][1 + ${skewed(19, 6, 12)}]::SMALLINT AS status,
        (200 + ${skewed(20, 3_000_000, 5)})::INT AS bytes_sent,
        (CASE WHEN ${uniform(21)} < 0.9 THEN 20 + ${skewed(22, 20_000, 4)} END)::INT AS load_ms,
        ${uniform(23)} AS scroll_depth,
        (CASE WHEN event_type = 'purchase' THEN 1 + ${skewed(24, 200_000, 3)} / 100 END)::DECIMAL(12, 2) AS revenue,
        (1 + ${skewed(25, 9, 3)})::TINYINT AS quantity
      FROM views`,
  };
}
