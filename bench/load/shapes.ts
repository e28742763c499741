/** The tables of the bulk load benchmark. */
import { generatedParquet, oneOf, skewed, uniform } from '../support/data.ts';
import { COLUMNS, eventsParquet } from './events.ts';

export interface Shape {
  name: string;
  /** At scale 1. */
  rows: number;
  columns: Record<string, string>;
  sortKey: string[];
  /** A date or time, for a partition each month. */
  partitionedBy: string;
  parquet(rows: number): Promise<string>;
}

const WORDS = 'quickly final pending express deposits packages above sleep among the furiously ironic accounts'.split(
  ' ',
);
const day = (seed: number): string => `DATE '2022-01-01' + ${skewed(seed, 1095)}::INT`;

/** Each with its type and its value. Their dates are in no order. */
const ORDERS: Record<string, [string, string]> = {
  order_id: ['BIGINT', 'i // 4 * 7'],
  line: ['TINYINT', 'i % 4'],
  customer_id: ['INT', skewed(1, 3_000_000)],
  product_id: ['INT', skewed(2, 200_000, 2)],
  quantity: ['SMALLINT', `1 + ${skewed(3, 50)}`],
  price: ['DECIMAL(15,2)', `${skewed(4, 10_000_000)} / 100`],
  discount: ['DECIMAL(4,2)', `${skewed(5, 11)} / 100`],
  weight: ['DOUBLE', `round(${uniform(6)} * 40, 3)`],
  is_gift: ['BOOLEAN', `${uniform(7)} < 0.1`],
  ordered_on: ['DATE', day(8)],
  returned_on: ['DATE', `CASE WHEN ${uniform(9)} < 0.2 THEN ${day(10)} END`],
  status: ['VARCHAR(12)', oneOf(11, ['open', 'paid', 'shipped', 'returned'], 2)],
  carrier: ['VARCHAR(24)', oneOf(12, ['air', 'rail', 'deliver in person', 'collect on delivery', 'mail'])],
  token: ['VARCHAR(32)', 'md5(i::VARCHAR)'],
  note: ['VARCHAR(80)', `concat_ws(' ', ${[13, 14, 15, 16, 17].map((seed) => oneOf(seed, WORDS))}, i % 997)`],
};

function ordersParquet(rows: number): Promise<string> {
  const values = Object.entries(ORDERS).map(([name, [type, value]]) => `(${value})::${type} AS ${name}`);
  return generatedParquet('order-lines', `SELECT ${values} FROM range(${rows}) AS numbers (i)`);
}

export const SHAPES: Shape[] = [
  {
    name: 'events',
    rows: 4_000_000,
    columns: COLUMNS,
    sortKey: ['user_id', 'at'],
    partitionedBy: 'at',
    parquet: eventsParquet,
  },
  {
    name: 'orders',
    rows: 1_500_000,
    columns: Object.fromEntries(Object.entries(ORDERS).map(([name, [type]]) => [name, type])),
    sortKey: ['status', 'customer_id'],
    partitionedBy: 'ordered_on',
    parquet: ordersParquet,
  },
];
