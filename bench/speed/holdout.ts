/** A schema and queries that the kernels were not tuned on, to show whether their gains are general. */
import { oneOf, skewed, uniform } from '../support/data.ts';
import type { BenchTable, Suite } from './suite.ts';

const CITIES = 'Lisbon Oslo Kraków Lyon Zürich Porto Graz Malmö Turin Ghent Brno Cork'.split(' ');
const PAYMENTS = ['card', 'wallet', 'cash', 'voucher', 'invoice'];
const DRIVERS = 60_000;

function tables(rows: number): BenchTable[] {
  const drivers = `SELECT range::INT AS driver_id, 'Driver ' || range AS name, ${oneOf(1, CITIES, 1, 'range')} AS home,
    DATE '2019-01-01' + ${skewed(2, 2000, 1, 'range')}::INT AS hired FROM range(${DRIVERS})`;
  const trips = `SELECT ${skewed(3, DRIVERS, 2)}::INT AS driver_id, ${skewed(4, rows / 10, 1.5)} * 37 AS rider_id,
      TIMESTAMP '2025-01-01' + to_milliseconds(${skewed(5, 2 * 365 * 86_400_000)}) AS started,
      ${oneOf(6, CITIES, 2)} AS city, 'Z' || ${skewed(7, 4000, 2)} AS pickup, 'Z' || ${skewed(8, 4000, 2)} AS dropoff,
      (0.3 + 40 * pow(${uniform(9)}, 3))::FLOAT AS km, (60 + ${skewed(10, 5000, 2)})::INT AS seconds,
      (2.5 + km * 1.4)::DECIMAL(9, 2) AS fare, (CASE WHEN ${uniform(11)} < 0.3 THEN fare * 0.1 END)::DECIMAL(9, 2) AS tip,
      ${oneOf(12, PAYMENTS, 2)} AS payment, (CASE WHEN ${uniform(13)} < 0.6 THEN 5 - ${skewed(14, 5, 3)} END)::TINYINT AS stars
    FROM range(${rows}) AS numbers(i)`;
  return [
    { name: 'drivers', definition: '(driver_id INT, name VARCHAR(20), home VARCHAR(20), hired DATE)', rows: drivers },
    {
      name: 'trips',
      definition: `(driver_id INT, rider_id BIGINT, started DATETIME(3), city VARCHAR(20), pickup VARCHAR(8),
        dropoff VARCHAR(8), km FLOAT, seconds INT, fare DECIMAL(9, 2), tip DECIMAL(9, 2), payment VARCHAR(10), stars TINYINT)`,
      rows: trips,
    },
  ];
}

const QUERIES: Record<string, string> = {
  'takings by city': 'SELECT city, SUM(fare + COALESCE(tip, 0)), COUNT(tip) FROM trips GROUP BY 1 ORDER BY 1',
  'one quarter': "SELECT COUNT(*), AVG(fare) FROM trips WHERE started >= '2026-04-01' AND started < '2026-07-01'",
  'by year and month': 'SELECT YEAR(started), MONTH(started), SUM(fare) FROM trips GROUP BY 1, 2 ORDER BY 1, 2',
  'night rides': 'SELECT city, COUNT(*) FROM trips WHERE HOUR(started) NOT BETWEEN 5 AND 22 GROUP BY 1 ORDER BY 1',
  'tip rate': 'SELECT payment, SUM(tip) / SUM(fare) FROM trips GROUP BY 1 ORDER BY 1',
  speed: 'SELECT city, AVG(km / seconds * 3600.0) FROM trips WHERE seconds > 300 GROUP BY 1 ORDER BY 1',
  ratings: 'SELECT stars, COUNT(*), MIN(fare), MAX(started) FROM trips GROUP BY 1 ORDER BY 1',
  'round trips': 'SELECT COUNT(*), SUM(fare) FROM trips WHERE pickup = dropoff',
  'busiest routes': 'SELECT pickup, dropoff, COUNT(*) FROM trips GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 10',
  'best drivers': `SELECT driver_id, SUM(stars), COUNT(stars) FROM trips GROUP BY 1 HAVING AVG(stars) > 4.2
    ORDER BY 2 DESC, 1 LIMIT 20`,
  'biggest spenders': 'SELECT rider_id, SUM(fare) FROM trips GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10',
  'riders by city': 'SELECT city, COUNT(DISTINCT rider_id) FROM trips GROUP BY 1 ORDER BY 1',
  'drivers by day':
    "SELECT CAST(started AS DATE), COUNT(DISTINCT driver_id) FROM trips WHERE city = 'Oslo' GROUP BY 1 ORDER BY 1",
  'rides for each rider':
    'SELECT n, COUNT(*) FROM (SELECT COUNT(*) AS n FROM trips GROUP BY rider_id) r GROUP BY 1 ORDER BY 1',
  'longest cash rides': "SELECT rider_id, fare FROM trips WHERE payment = 'cash' ORDER BY fare DESC, rider_id LIMIT 50",
  'upper-case names': 'SELECT UPPER(city), COUNT(*) FROM trips WHERE stars < 3 GROUP BY 1 ORDER BY 1',
  'spread of fares': 'SELECT payment, STDDEV_POP(fare) FROM trips GROUP BY 1 ORDER BY 1',
  'share of each city': 'SELECT city, COUNT(*) * 100 / SUM(COUNT(*)) OVER () FROM trips GROUP BY 1 ORDER BY 1',
  'away from home': `SELECT d.home, COUNT(*), SUM(t.fare) FROM trips t JOIN drivers d ON d.driver_id = t.driver_id
    WHERE t.city <> d.home AND d.hired >= '2023-01-01' GROUP BY 1 ORDER BY 1`,
  'never badly rated': `SELECT COUNT(*) FROM drivers d
    WHERE NOT EXISTS (SELECT 1 FROM trips t WHERE t.driver_id = d.driver_id AND t.stars = 1 AND t.fare > 50)`,
};

export function holdoutSuite(rows: number): Suite {
  const title = `Untuned queries on taxi trips, ${rows.toLocaleString('en')} rows`;
  const queries = Object.entries(QUERIES).map(([name, sql]) => ({ name, sql }));
  return { name: 'holdout', title, tables: tables(rows), queries };
}
