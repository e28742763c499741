/** The 22 questions that TPC-H asks, in SQL that both Bulkhead and DuckDB accept. Every order is total. */
import type { BenchQuery } from '../speed/suite.ts';

const NET = 'l_extendedprice * (1 - l_discount)';

function within(column: string, start: string, months: number): string {
  return `${column} >= DATE '${start}' AND ${column} < DATE '${start}' + INTERVAL ${months} MONTH`;
}

function smallOrder(brand: number, size: string, containers: string[], quantity: number, maxSize: number): string {
  return `(p_partkey = l_partkey AND p_brand = 'Brand#${brand}'
    AND p_container IN (${containers.map((container) => `'${size} ${container}'`).join(', ')})
    AND l_quantity BETWEEN ${quantity} AND ${quantity + 10} AND p_size BETWEEN 1 AND ${maxSize}
    AND l_shipmode IN ('AIR', 'REG AIR') AND l_shipinstruct = 'DELIVER IN PERSON')`;
}

const IN_EUROPE =
  "s_suppkey = ps_suppkey AND s_nationkey = n_nationkey AND n_regionkey = r_regionkey AND r_name = 'EUROPE'";
const GERMAN_STOCK =
  "partsupp, supplier, nation WHERE ps_suppkey = s_suppkey AND s_nationkey = n_nationkey AND n_name = 'GERMANY'";
const IS_PRESSING = "o_orderpriority IN ('1-URGENT', '2-HIGH')";
const HAS_COUNTRY_CODE = "SUBSTRING(c_phone, 1, 2) IN ('13', '31', '23', '29', '30', '18', '17')";

const queries = (scale: number): Record<string, string> => ({
  'pricing summary': `
    SELECT l_returnflag, l_linestatus, SUM(l_quantity), SUM(l_extendedprice), SUM(${NET}), SUM(${NET} * (1 + l_tax)),
      AVG(l_quantity), AVG(l_extendedprice), AVG(l_discount), COUNT(*)
    FROM lineitem WHERE l_shipdate <= DATE '1998-12-01' - INTERVAL 90 DAY GROUP BY 1, 2 ORDER BY 1, 2`,
  'cheapest supplier': `
    SELECT s_acctbal, s_name, n_name, p_partkey, p_mfgr, s_address, s_phone, s_comment
    FROM part, supplier, partsupp, nation, region
    WHERE p_partkey = ps_partkey AND p_size = 15 AND p_type LIKE '%BRASS' AND ${IN_EUROPE} AND ps_supplycost = (
      SELECT MIN(ps_supplycost) FROM partsupp, supplier, nation, region WHERE p_partkey = ps_partkey AND ${IN_EUROPE})
    ORDER BY 1 DESC, 3, 2, 4 LIMIT 100`,
  'largest unshipped orders': `
    SELECT l_orderkey, SUM(${NET}), o_orderdate, o_shippriority FROM customer, orders, lineitem
    WHERE c_custkey = o_custkey AND l_orderkey = o_orderkey AND c_mktsegment = 'BUILDING'
      AND o_orderdate < DATE '1995-03-15' AND l_shipdate > DATE '1995-03-15'
    GROUP BY 1, 3, 4 ORDER BY 2 DESC, 3, 1 LIMIT 10`,
  'late orders by priority': `
    SELECT o_orderpriority, COUNT(*) FROM orders
    WHERE ${within('o_orderdate', '1993-07-01', 3)}
      AND EXISTS (SELECT 1 FROM lineitem WHERE l_orderkey = o_orderkey AND l_commitdate < l_receiptdate)
    GROUP BY 1 ORDER BY 1`,
  'domestic revenue': `
    SELECT n_name, SUM(${NET}) FROM customer, orders, lineitem, supplier, nation, region
    WHERE c_custkey = o_custkey AND l_orderkey = o_orderkey AND l_suppkey = s_suppkey AND c_nationkey = s_nationkey
      AND s_nationkey = n_nationkey AND n_regionkey = r_regionkey AND r_name = 'ASIA'
      AND ${within('o_orderdate', '1994-01-01', 12)}
    GROUP BY 1 ORDER BY 2 DESC, 1`,
  'cost of discounts': `
    SELECT SUM(l_extendedprice * l_discount) FROM lineitem
    WHERE ${within('l_shipdate', '1994-01-01', 12)} AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24`,
  'trade between two nations': `
    SELECT seller.n_name, buyer.n_name, YEAR(l_shipdate), SUM(${NET})
    FROM supplier, lineitem, orders, customer, nation seller, nation buyer
    WHERE s_suppkey = l_suppkey AND o_orderkey = l_orderkey AND c_custkey = o_custkey
      AND s_nationkey = seller.n_nationkey AND c_nationkey = buyer.n_nationkey AND ${within('l_shipdate', '1995-01-01', 24)}
      AND ((seller.n_name = 'FRANCE' AND buyer.n_name = 'GERMANY') OR (seller.n_name = 'GERMANY' AND buyer.n_name = 'FRANCE'))
    GROUP BY 1, 2, 3 ORDER BY 1, 2, 3`,
  'market share': `
    SELECT YEAR(o_orderdate), SUM(CASE WHEN seller.n_name = 'BRAZIL' THEN ${NET} ELSE 0 END) / SUM(${NET})
    FROM part, supplier, lineitem, orders, customer, nation buyer, nation seller, region
    WHERE p_partkey = l_partkey AND s_suppkey = l_suppkey AND l_orderkey = o_orderkey AND o_custkey = c_custkey
      AND c_nationkey = buyer.n_nationkey AND buyer.n_regionkey = r_regionkey AND s_nationkey = seller.n_nationkey
      AND r_name = 'AMERICA' AND p_type = 'ECONOMY ANODIZED STEEL' AND ${within('o_orderdate', '1995-01-01', 24)}
    GROUP BY 1 ORDER BY 1`,
  'profit on green parts': `
    SELECT n_name, YEAR(o_orderdate), SUM(${NET} - ps_supplycost * l_quantity)
    FROM part, supplier, lineitem, partsupp, orders, nation
    WHERE s_suppkey = l_suppkey AND ps_suppkey = l_suppkey AND ps_partkey = l_partkey AND p_partkey = l_partkey
      AND o_orderkey = l_orderkey AND s_nationkey = n_nationkey AND p_name LIKE '%green%'
    GROUP BY 1, 2 ORDER BY 1, 2 DESC`,
  'customers who return most': `
    SELECT c_custkey, c_name, SUM(${NET}), c_acctbal, n_name, c_address, c_phone, c_comment
    FROM customer, orders, lineitem, nation
    WHERE c_custkey = o_custkey AND l_orderkey = o_orderkey AND c_nationkey = n_nationkey AND l_returnflag = 'R'
      AND ${within('o_orderdate', '1993-10-01', 3)}
    GROUP BY 1, 2, 4, 5, 6, 7, 8 ORDER BY 3 DESC, 1 LIMIT 20`,
  'most valuable stock': `
    SELECT ps_partkey, SUM(ps_supplycost * ps_availqty) AS worth FROM ${GERMAN_STOCK}
    GROUP BY 1 HAVING worth > (SELECT SUM(ps_supplycost * ps_availqty) * ${(0.0001 / scale).toFixed(8)} FROM ${GERMAN_STOCK})
    ORDER BY 2 DESC, 1`,
  'lateness by shipping mode': `
    SELECT l_shipmode, SUM(CASE WHEN ${IS_PRESSING} THEN 1 ELSE 0 END), SUM(CASE WHEN ${IS_PRESSING} THEN 0 ELSE 1 END)
    FROM orders, lineitem
    WHERE o_orderkey = l_orderkey AND l_shipmode IN ('MAIL', 'SHIP') AND l_shipdate < l_commitdate
      AND l_commitdate < l_receiptdate AND ${within('l_receiptdate', '1994-01-01', 12)}
    GROUP BY 1 ORDER BY 1`,
  'customers by number of orders': `
    SELECT placed, COUNT(*) FROM (
      SELECT c_custkey, COUNT(o_orderkey) AS placed
      FROM customer LEFT JOIN orders ON c_custkey = o_custkey AND o_comment NOT LIKE '%special%requests%' GROUP BY 1) counts
    GROUP BY 1 ORDER BY 2 DESC, 1 DESC`,
  'share of promotions': `
    SELECT 100.00 * SUM(CASE WHEN p_type LIKE 'PROMO%' THEN ${NET} ELSE 0 END) / SUM(${NET})
    FROM lineitem, part WHERE l_partkey = p_partkey AND ${within('l_shipdate', '1995-09-01', 1)}`,
  'best supplier': `
    WITH earnings AS (
      SELECT l_suppkey, SUM(${NET}) AS earned FROM lineitem WHERE ${within('l_shipdate', '1996-01-01', 3)} GROUP BY 1)
    SELECT s_suppkey, s_name, s_address, s_phone, earned FROM supplier, earnings
    WHERE s_suppkey = l_suppkey AND earned = (SELECT MAX(earned) FROM earnings) ORDER BY 1`,
  'suppliers for each kind of part': `
    SELECT p_brand, p_type, p_size, COUNT(DISTINCT ps_suppkey) FROM partsupp, part
    WHERE p_partkey = ps_partkey AND p_brand <> 'Brand#45' AND p_type NOT LIKE 'MEDIUM POLISHED%'
      AND p_size IN (3, 9, 14, 19, 23, 36, 45, 49)
      AND ps_suppkey NOT IN (SELECT s_suppkey FROM supplier WHERE s_comment LIKE '%Customer%Complaints%')
    GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3`,
  'revenue from small quantities': `
    SELECT SUM(l_extendedprice) / 7.0 FROM lineitem, part
    WHERE p_partkey = l_partkey AND p_brand = 'Brand#23' AND p_container = 'MED BOX'
      AND l_quantity < (SELECT 0.2 * AVG(l_quantity) FROM lineitem WHERE l_partkey = p_partkey)`,
  'largest orders': `
    SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, SUM(l_quantity) FROM customer, orders, lineitem
    WHERE c_custkey = o_custkey AND o_orderkey = l_orderkey
      AND o_orderkey IN (SELECT l_orderkey FROM lineitem GROUP BY 1 HAVING SUM(l_quantity) > 300)
    GROUP BY 1, 2, 3, 4, 5 ORDER BY 5 DESC, 4, 3 LIMIT 100`,
  'revenue by air': `
    SELECT SUM(${NET}) FROM lineitem, part
    WHERE ${smallOrder(12, 'SM', ['CASE', 'BOX', 'PACK', 'PKG'], 1, 5)}
      OR ${smallOrder(23, 'MED', ['BAG', 'BOX', 'PKG', 'PACK'], 10, 10)}
      OR ${smallOrder(34, 'LG', ['CASE', 'BOX', 'PACK', 'PKG'], 20, 15)}`,
  'overstocked suppliers': `
    SELECT s_name, s_address FROM supplier, nation
    WHERE s_nationkey = n_nationkey AND n_name = 'CANADA' AND s_suppkey IN (
      SELECT ps_suppkey FROM partsupp
      WHERE ps_partkey IN (SELECT p_partkey FROM part WHERE p_name LIKE 'forest%') AND ps_availqty > (
        SELECT 0.5 * SUM(l_quantity) FROM lineitem
        WHERE l_partkey = ps_partkey AND l_suppkey = ps_suppkey AND ${within('l_shipdate', '1994-01-01', 12)}))
    ORDER BY 1`,
  'suppliers who alone were late': `
    SELECT s_name, COUNT(*) FROM supplier, lineitem own, orders, nation
    WHERE s_suppkey = own.l_suppkey AND o_orderkey = own.l_orderkey AND s_nationkey = n_nationkey
      AND o_orderstatus = 'F' AND n_name = 'SAUDI ARABIA' AND own.l_receiptdate > own.l_commitdate
      AND EXISTS (SELECT 1 FROM lineitem WHERE l_orderkey = own.l_orderkey AND l_suppkey <> own.l_suppkey)
      AND NOT EXISTS (
        SELECT 1 FROM lineitem
        WHERE l_orderkey = own.l_orderkey AND l_suppkey <> own.l_suppkey AND l_receiptdate > l_commitdate)
    GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 100`,
  'idle customers with money': `
    SELECT SUBSTRING(c_phone, 1, 2), COUNT(*), SUM(c_acctbal) FROM customer
    WHERE ${HAS_COUNTRY_CODE} AND NOT EXISTS (SELECT 1 FROM orders WHERE o_custkey = c_custkey)
      AND c_acctbal > (SELECT AVG(c_acctbal) FROM customer WHERE c_acctbal > 0 AND ${HAS_COUNTRY_CODE})
    GROUP BY 1 ORDER BY 1`,
});

export function tpchQueries(scale: number): BenchQuery[] {
  return Object.entries(queries(scale)).map(([title, sql], index) => ({
    name: `Q${index + 1} ${title}`,
    sql: sql.trim(),
  }));
}
