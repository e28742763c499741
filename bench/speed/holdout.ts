/** A schema and queries that the kernels were not tuned on, to show whether their gains are general. */
import { oneOf, skewed, uniform } from '../support/data.ts';
import type { BenchTable, Suite } from './suite.ts';

const COUNTRIES = 'DE FR PL ES IT NL SE CZ AT PT DK IE FI GR'.split(' ');
const SERVICES = ['standard', 'next day', 'economy', 'locker', 'freight'];
const OUTCOMES = ['delivered', 'left with a neighbour', 'collected', 'returned to sender', 'damaged', 'lost'];
const TRADES = ['fashion', 'electronics', 'books', 'home and garden', 'pharmacy', 'toys', 'spare parts'];
const MERCHANTS = 250_000;
const DEPOTS = 600;

/** Parcels in order of booking, over 18 months. */
function tables(rows: number): BenchTable[] {
  const depots = `SELECT i::SMALLINT AS depot_id, 'Depot ' || i AS depot, ${oneOf(1, COUNTRIES, 2)} AS country,
    ${uniform(2)} < 0.2 AS is_automated FROM range(${DEPOTS}) AS numbers(i)`;
  const merchants = `SELECT (i * 3 + 1000)::INT AS merchant_id, 'Shop ' || hex(hash(i) >> 36) AS merchant,
    ${oneOf(3, TRADES, 1.5)} AS trade, DATE '2015-01-01' + ${skewed(4, 3600)}::INT AS joined
    FROM range(${MERCHANTS}) AS numbers(i)`;
  const parcels = `SELECT 'PX' || lpad(hex(hash(i) >> 12), 13, '0') AS tracking,
      TIMESTAMP '2025-01-01' + to_seconds(i * ${546 * 86_400} // ${rows}) AS booked,
      (booked::DATE + 1 + ${skewed(5, 14, 4)}::INT) AS arrived, (${skewed(6, MERCHANTS, 4)} * 3 + 1000)::INT AS merchant_id,
      ${skewed(7, DEPOTS, 2)}::SMALLINT AS origin, ${skewed(8, DEPOTS, 1.5)}::SMALLINT AS destination,
      'user' || ${skewed(9, rows / 8, 2)} || '@' || ${oneOf(9, ['mail.example', 'post.example', 'inbox.example'])} AS recipient,
      (10000 + ${skewed(10, 80_000, 1.5)})::VARCHAR AS postcode, ${oneOf(11, SERVICES, 2.5)} AS service,
      ${oneOf(12, OUTCOMES, 9)} AS outcome, (50 + ${skewed(13, 30_000, 4)})::INT AS grams, 0.2 + 90 * pow(${uniform(14)}, 3) AS litres,
      (2.9 + grams * 0.0008)::DECIMAL(8, 2) AS postage,
      (CASE WHEN ${uniform(15)} < 0.15 THEN 20 + ${skewed(16, 2000, 3)} END)::DECIMAL(10, 2) AS insured,
      (1 + ${skewed(17, 4, 6)})::TINYINT AS attempts
    FROM range(${rows}) AS numbers(i)`;
  return [
    {
      name: 'depots',
      definition: '(depot_id SMALLINT, depot VARCHAR(20), country CHAR(2), is_automated BOOLEAN)',
      rows: depots,
    },
    {
      name: 'merchants',
      definition: '(merchant_id INT, merchant VARCHAR(20), trade VARCHAR(20), joined DATE)',
      rows: merchants,
    },
    {
      name: 'parcels',
      definition: `(tracking VARCHAR(16), booked DATETIME, arrived DATE, merchant_id INT, origin SMALLINT,
        destination SMALLINT, recipient VARCHAR(40), postcode VARCHAR(5), service VARCHAR(12), outcome VARCHAR(24), grams INT,
        litres DOUBLE, postage DECIMAL(8, 2), insured DECIMAL(10, 2), attempts TINYINT) DUPLICATE KEY (booked)`,
      rows: parcels,
    },
  ];
}

const QUERIES: Record<string, string> = {
  'postage by quarter': 'SELECT YEAR(booked), QUARTER(booked), SUM(postage) FROM parcels GROUP BY 1, 2 ORDER BY 1, 2',
  'December peak': `SELECT CAST(booked AS DATE), COUNT(*), MAX(grams) FROM parcels
    WHERE booked >= '2025-12-01' AND booked < '2025-12-25' GROUP BY 1 ORDER BY 1`,
  'first-time success': `SELECT service, AVG(CASE WHEN attempts = 1 AND outcome = 'delivered' THEN 100 ELSE 0 END)
    FROM parcels GROUP BY 1 ORDER BY 1`,
  'insured losses': "SELECT COUNT(insured), SUM(insured) FROM parcels WHERE outcome IN ('lost', 'damaged')",
  'late express parcels': `SELECT COUNT(*) FROM parcels
    WHERE service = 'next day' AND arrived > CAST(booked AS DATE) + INTERVAL 1 DAY`,
  'bulky for their weight': 'SELECT service, COUNT(*) FROM parcels WHERE litres * 200 > grams GROUP BY 1 ORDER BY 1',
  'weight bands': 'SELECT FLOOR(grams / 2500), COUNT(*), AVG(postage) FROM parcels GROUP BY 1 ORDER BY 1',
  'median weight': 'SELECT service, MEDIAN(grams) FROM parcels GROUP BY 1 ORDER BY 1',
  'one parcel': "SELECT COUNT(*), MIN(booked) FROM parcels WHERE tracking = 'PX0123456789ABC'",
  'one mail provider': "SELECT COUNT(*), SUM(postage) FROM parcels WHERE recipient LIKE '%7@post.example'",
  'postal districts': `SELECT SUBSTRING(postcode, 1, 2), COUNT(*), AVG(attempts) FROM parcels
    GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 15`,
  'heaviest lanes': 'SELECT origin, destination, SUM(grams) FROM parcels GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 20',
  'frequent returners': `SELECT recipient, COUNT(*) FROM parcels WHERE outcome = 'returned to sender'
    GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10`,
  'recipients by service': 'SELECT service, COUNT(DISTINCT recipient) FROM parcels GROUP BY 1 ORDER BY 1',
  'dearest losses': `SELECT tracking, recipient, insured FROM parcels WHERE outcome = 'lost' AND insured IS NOT NULL
    ORDER BY insured DESC, tracking LIMIT 25`,
  'running total': `SELECT arrived, SUM(SUM(postage)) OVER (ORDER BY arrived) FROM parcels GROUP BY arrived
    ORDER BY 1 DESC LIMIT 30`,
  'across borders': `SELECT o.country, d.country, COUNT(*) FROM parcels p
    JOIN depots o ON o.depot_id = p.origin JOIN depots d ON d.depot_id = p.destination
    WHERE o.country <> d.country GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 20`,
  'damage by trade': `SELECT m.trade, d.is_automated, COUNT(*) FROM parcels p
    JOIN merchants m ON m.merchant_id = p.merchant_id JOIN depots d ON d.depot_id = p.origin
    WHERE p.outcome = 'damaged' GROUP BY 1, 2 ORDER BY 1, 2`,
  'best new merchants': `SELECT m.merchant, SUM(p.postage) FROM merchants m JOIN parcels p ON p.merchant_id = m.merchant_id
    WHERE m.joined >= '2024-01-01' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10`,
  'merchants gone quiet': `SELECT trade, COUNT(*) FROM merchants
    WHERE merchant_id NOT IN (SELECT merchant_id FROM parcels WHERE booked >= '2026-05-01') GROUP BY 1 ORDER BY 1`,
};

export function holdoutSuite(rows: number): Suite {
  const title = `Untuned queries on parcels, ${rows.toLocaleString('en')} rows`;
  const queries = Object.entries(QUERIES).map(([name, sql]) => ({ name, sql }));
  return { name: 'holdout', title, tables: tables(rows), queries };
}
