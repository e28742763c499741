/** Arrays, maps and lambdas, over shopping baskets. */
import { oneOf, skewed, uniform } from '../../support/data.ts';
import type { BenchTable } from '../suite.ts';

const COLOURS = ['red', 'green', 'blue', 'black', 'white', 'grey'];

function tables(rows: number): BenchTable[] {
  const each = (count: string, value: string): string => `list_transform(range(${count}), lambda n: ${value})`;
  const item = 'i * 16 + n';
  return [
    {
      name: 'baskets',
      definition: `(basket_id BIGINT, shopper INT, items ARRAY<INT>, prices ARRAY<DOUBLE>, labels ARRAY<STRING>,
        counts MAP<STRING, INT>, trail STRING)`,
      rows: `SELECT i AS basket_id, ${skewed(1, Math.ceil(rows / 40), 2)}::INT AS shopper,
        ${each('size', `${skewed(2, 50_000, 3, item)}::INT`)} AS items,
        ${each('size', `round(100 * ${uniform(3, item)}) / 4`)} AS prices,
        ${each(`1 + ${skewed(4, 5)}`, `${oneOf(5, COLOURS, 1, item)} || '-' || ${skewed(6, 300, 2, item)}`)} AS labels,
        map(${each('1 + size // 3', "'shelf' || (n + i % 7)")}, ${each('1 + size // 3', `${skewed(7, 90, 1, item)}::INT`)}) AS counts,
        array_to_string(${each('1 + size', `'page' || ${skewed(8, 400, 2, item)}`)}, '/') AS trail
        FROM (SELECT i, ${skewed(9, 13)} AS size FROM range(${Math.ceil(rows / 2)}) AS numbers(i))`,
    },
  ];
}

export const ARRAYS = {
  tables,
  queries: {
    'arrays: contains': 'SELECT COUNT(*) FROM baskets WHERE ARRAY_CONTAINS(items, 77)',
    'arrays: overlap': `SELECT COUNT(*) FROM baskets WHERE {ARRAYS_OVERLAP|list_has_any}(labels, ['red-1', 'blue-20', 'grey-7'])`,
    'arrays: sum and max': 'SELECT SUM({ARRAY_SUM|list_sum}(prices)), SUM({ARRAY_MAX|list_max}(items)) FROM baskets',
    'arrays: sort': 'SELECT SUM(ARRAY_SORT(items)[2]) FROM baskets',
    'arrays: distinct': 'SELECT SUM(ARRAY_LENGTH(ARRAY_DISTINCT(items))) FROM baskets',
    'arrays: join': "SELECT MAX({ARRAY_JOIN|array_to_string}(labels, ', ')) FROM baskets",
    'arrays: split': "SELECT SUM(ARRAY_LENGTH(SPLIT(trail, '/'))), MAX(SPLIT(trail, '/')[2]) FROM baskets",
    'arrays: lambda map':
      'SELECT SUM({ARRAY_SUM(ARRAY_MAP(x -> x * 3 + shopper, items))|list_sum(list_transform(items, lambda x: x * 3 + shopper))}) FROM baskets',
    'arrays: lambda filter':
      "SELECT SUM(ARRAY_LENGTH({ARRAY_FILTER(x -> x LIKE 'bl%', labels)|list_filter(labels, lambda x: x LIKE 'bl%')})) FROM baskets",
    'arrays: map keys':
      "SELECT COUNT(*), SUM(counts['shelf6']) FROM baskets WHERE {MAP_CONTAINS_KEY|map_contains}(counts, 'shelf4')",
    'arrays: unnest numbers':
      'SELECT item, COUNT(*) AS n FROM {baskets, UNNEST(items) u(item)|(SELECT unnest(items) AS item FROM baskets)} GROUP BY item ORDER BY n DESC, item LIMIT 10',
    'arrays: unnest strings':
      'SELECT label, SUM(shopper) AS n FROM {baskets LATERAL VIEW EXPLODE(labels) v AS label|(SELECT shopper, unnest(labels) AS label FROM baskets)} GROUP BY label ORDER BY n DESC, label LIMIT 10',
    'arrays: series': 'SELECT SUM(n % 7) FROM GENERATE_SERIES(1, 5000000) g(n)',
    'arrays: collect':
      'SELECT SUM(ARRAY_LENGTH(ids)) FROM (SELECT ARRAY_AGG(basket_id) AS ids FROM baskets GROUP BY shopper) t',
    'arrays: collect in order':
      'SELECT SUM(ids[1]) FROM (SELECT ARRAY_AGG(basket_id ORDER BY basket_id DESC) AS ids FROM baskets GROUP BY shopper) t',
    'arrays: collect a set':
      'SELECT SUM(ARRAY_LENGTH(seen)) FROM (SELECT {COLLECT_SET(|list(DISTINCT }title_id) AS seen FROM events GROUP BY member_id) t',
  },
};
