/**
 * Tables with the schema, sizes and value distributions that TPC-H describes, made by DuckDB from hashes of the row
 * number. They are not dbgen's rows, so figures are not comparable with published TPC-H results.
 */
import type { BenchTable } from '../speed/suite.ts';
import { fingerprint, skewed } from '../support/data.ts';
import { quoted } from '../support/duckdb.ts';

export interface TpchTable extends BenchTable {
  /** Names and types, spelt so that both Bulkhead and DuckDB accept them. */
  columns: Record<string, string>;
}

type Columns = Record<string, [type: string, value: string]>;

const words = (text: string): string[] => text.split(/,\s*/);

const REGIONS = words('AFRICA, AMERICA, ASIA, EUROPE, MIDDLE EAST');
const NATIONS = words(`ALGERIA, ARGENTINA, BRAZIL, CANADA, EGYPT, ETHIOPIA, FRANCE, GERMANY, INDIA, INDONESIA, IRAN,
  IRAQ, JAPAN, JORDAN, KENYA, MOROCCO, MOZAMBIQUE, PERU, CHINA, ROMANIA, SAUDI ARABIA, VIETNAM, RUSSIA, UNITED KINGDOM,
  UNITED STATES`);
const REGION_OF_NATION = [0, 1, 1, 1, 4, 0, 3, 3, 2, 2, 4, 4, 2, 4, 0, 0, 0, 1, 2, 3, 4, 2, 3, 3, 1];
const COLOURS =
  words(`amber, apricot, ash, beige, berry, black, blue, brick, bronze, brown, cedar, cherry, clay, cobalt,
  copper, coral, cream, crimson, denim, ebony, fern, flame, forest, ginger, gold, granite, grape, green, grey, hazel,
  honey, indigo, ivory, jade, lemon, lilac, lime, mango, maple, mauve, mint, moss, navy, ochre, olive, onyx, orange,
  peach, pearl, pine, pink, plum, red, rose, ruby, rust, sage, sand, silver, slate, teal, violet, white, yellow`);
const REMARKS = words(`about, accounts, after, against, arrive, before, beside, boxes, bulk, carriers, checked, claims,
  crates, daily, delayed, deposits, dock, early, entered, express, final, freight, held, invoices, late, loaded, manual,
  near, notes, open, packages, paid, pallets, partial, pending, quotes, refunds, regular, requests, returned, routes,
  sealed, signed, special, stacked, urgent, weekly, weighed`);

const MONEY = 'DECIMAL(15,2)';
const TEXT = 'VARCHAR(200)';
/** The day on which the data was taken: later shipments are still open. */
const TODAY = "DATE '1995-06-17'";
const MAX_LINES = 7;

/** SQL for random values. Each depends only on the seed, its own name and the row. */
class Draws {
  readonly #seed: number;

  constructor(seed: number) {
    this.#seed = seed;
  }

  integer(name: string, low: number, high: number, row = 'i'): string {
    const seed = Number.parseInt(fingerprint(`${name} ${this.#seed}`), 16);
    return `(${low} + ${skewed(seed, high - low + 1, 1, row)}::INTEGER)`;
  }

  money(name: string, low: number, high: number): string {
    return `(${this.integer(name, low, high)} * 0.01)`;
  }

  choice(name: string, choices: string[]): string {
    return `${listOf(choices)}[${this.integer(name, 1, choices.length)}]`;
  }

  phrase(name: string, ...vocabularies: string[][]): string {
    return `concat_ws(' ', ${vocabularies.map((choices, index) => this.choice(`${name} ${index}`, choices))})`;
  }

  remark(name: string, length: number): string {
    return this.phrase(name, ...Array.from({ length }, () => REMARKS));
  }
}

function listOf(values: string[]): string {
  return `[${values.map(quoted)}]`;
}

function table(name: string, from: string, columns: Columns): TpchTable {
  const entries = Object.entries(columns);
  return {
    name,
    columns: Object.fromEntries(entries.map(([column, [type]]) => [column, type])),
    definition: `(${entries.map(([column, [type]]) => `${column} ${type}`).join(', ')})`,
    rows: `SELECT ${entries.map(([column, [type, value]]) => `(${value})::${type} AS ${column}`)} FROM ${from}`,
  };
}

const rows = (count: number): string => `range(${count}) rows(i)`;
const numbered = (label: string, number: string): string => `'${label}#' || lpad((${number})::VARCHAR, 9, '0')`;
const retailPrice = (part: string): string => `((90000 + ${part} // 10 % 20001 + 100 * (${part} % 1000)) * 0.01)`;

/** Each part has four suppliers, and `which` is from 0 to 3. */
function supplierOf(part: string, which: string, suppliers: number): string {
  return `(${part} + (${part} - 1) // ${suppliers} + ${which} * ${Math.floor(suppliers / 4)}) % ${suppliers} + 1`;
}

/** The columns that suppliers and customers share. */
function party(draw: Draws, prefix: string, label: string): Columns {
  const nation = draw.integer(`${prefix} nation`, 0, NATIONS.length - 1);
  return {
    [`${prefix}_name`]: [TEXT, numbered(label, 'i + 1')],
    [`${prefix}_address`]: [TEXT, `left(md5('${prefix}' || i), ${draw.integer('address', 10, 32)})`],
    [`${prefix}_nationkey`]: ['INT', nation],
    [`${prefix}_phone`]: [TEXT, `concat_ws('-', 10 + ${nation}, ${draw.integer('phone', 10 ** 8, 10 ** 9 - 1)})`],
    [`${prefix}_acctbal`]: [MONEY, draw.money(`${prefix} balance`, -99_999, 999_999)],
  };
}

function places(draw: Draws): TpchTable[] {
  return [
    table('region', rows(REGIONS.length), {
      r_regionkey: ['INT', 'i'],
      r_name: [TEXT, `${listOf(REGIONS)}[i + 1]`],
      r_comment: [TEXT, draw.remark('region', 8)],
    }),
    table('nation', rows(NATIONS.length), {
      n_nationkey: ['INT', 'i'],
      n_name: [TEXT, `${listOf(NATIONS)}[i + 1]`],
      n_regionkey: ['INT', `[${REGION_OF_NATION}][i + 1]`],
      n_comment: [TEXT, draw.remark('nation', 8)],
    }),
  ];
}

interface Sizes {
  suppliers: number;
  parts: number;
  customers: number;
  orders: number;
}

function catalogue(draw: Draws, { suppliers, parts }: Sizes): TpchTable[] {
  const maker = draw.integer('maker', 1, 5);
  const grades = words('STANDARD, SMALL, MEDIUM, LARGE, ECONOMY, PROMO');
  const finishes = words('ANODIZED, BURNISHED, PLATED, POLISHED, BRUSHED');
  const containers = words('CASE, BOX, BAG, JAR, PKG, PACK, CAN, DRUM');
  const complaint = `if(${draw.integer('complaint', 1, 2000)} = 1, ' Customer Complaints', '')`;
  return [
    table('supplier', rows(suppliers), {
      s_suppkey: ['INT', 'i + 1'],
      ...party(draw, 's', 'Supplier'),
      s_comment: [TEXT, `${draw.remark('supplier', 8)} || ${complaint}`],
    }),
    table('part', rows(parts), {
      p_partkey: ['INT', 'i + 1'],
      p_name: [TEXT, draw.phrase('name', COLOURS, COLOURS, COLOURS, COLOURS)],
      p_mfgr: [TEXT, `'Manufacturer#' || ${maker}`],
      p_brand: [TEXT, `'Brand#' || ${maker} || ${draw.integer('brand', 1, 5)}`],
      p_type: [TEXT, draw.phrase('type', grades, finishes, words('TIN, NICKEL, BRASS, STEEL, COPPER'))],
      p_size: ['INT', draw.integer('size', 1, 50)],
      p_container: [TEXT, draw.phrase('container', words('SM, LG, MED, JUMBO, WRAP'), containers)],
      p_retailprice: [MONEY, retailPrice('(i + 1)')],
      p_comment: [TEXT, draw.remark('part', 2)],
    }),
    table('partsupp', rows(4 * parts), {
      ps_partkey: ['INT', 'i // 4 + 1'],
      ps_suppkey: ['INT', supplierOf('(i // 4 + 1)', '(i % 4)', suppliers)],
      ps_availqty: ['INT', draw.integer('available', 1, 9999)],
      ps_supplycost: [MONEY, draw.money('cost', 100, 100_000)],
      ps_comment: [TEXT, draw.remark('partsupp', 16)],
    }),
  ];
}

function sales(draw: Draws, { suppliers, parts, customers, orders }: Sizes): TpchTable[] {
  const orderKey = (order: string): string => `${order} // 8 * 32 + ${order} % 8 + 1`;
  const orderDate = (order: string): string => `(DATE '1992-01-01' + ${draw.integer('ordered', 0, 2405, order)})`;
  const order = `(i // ${MAX_LINES})`;
  const lines = `${rows(MAX_LINES * orders)} WHERE i % ${MAX_LINES} < ${draw.integer('lines', 1, MAX_LINES, order)}`;
  const part = draw.integer('part', 1, parts);
  const quantity = draw.integer('quantity', 1, 50);
  const shipped = `(${orderDate(order)} + ${draw.integer('shipped', 1, 121)})`;
  const received = `(${shipped} + ${draw.integer('received', 1, 30)})`;
  // Every third customer has no orders.
  const buyer = `${draw.integer('buyer', 0, Math.floor(customers / 3) - 1)} * 3 + ${draw.integer('offset', 1, 2)}`;
  const status = `CASE WHEN ${orderDate('i')} > ${TODAY} THEN 'O' WHEN ${orderDate('i')} + 121 > ${TODAY} THEN 'P' ELSE 'F' END`;
  return [
    table('customer', rows(customers), {
      c_custkey: ['INT', 'i + 1'],
      ...party(draw, 'c', 'Customer'),
      c_mktsegment: [TEXT, draw.choice('segment', words('AUTOMOBILE, BUILDING, FURNITURE, MACHINERY, HOUSEHOLD'))],
      c_comment: [TEXT, draw.remark('customer', 10)],
    }),
    table('orders', rows(orders), {
      o_orderkey: ['BIGINT', orderKey('i')],
      o_custkey: ['INT', buyer],
      o_orderstatus: [TEXT, status],
      o_totalprice: [MONEY, draw.money('total', 90_000, 50_000_000)],
      o_orderdate: ['DATE', orderDate('i')],
      o_orderpriority: [TEXT, draw.choice('priority', words('1-URGENT, 2-HIGH, 3-MEDIUM, 4-NOT SPECIFIED, 5-LOW'))],
      o_clerk: [TEXT, numbered('Clerk', draw.integer('clerk', 1, Math.ceil(orders / 1500)))],
      o_shippriority: ['INT', '0'],
      o_comment: [TEXT, draw.remark('order', 7)],
    }),
    table('lineitem', lines, {
      l_orderkey: ['BIGINT', orderKey(order)],
      l_partkey: ['INT', part],
      l_suppkey: ['INT', supplierOf(part, draw.integer('supplier', 0, 3), suppliers)],
      l_linenumber: ['INT', `i % ${MAX_LINES} + 1`],
      l_quantity: [MONEY, quantity],
      l_extendedprice: [MONEY, `${quantity} * ${retailPrice(part)}`],
      l_discount: [MONEY, draw.money('discount', 0, 10)],
      l_tax: [MONEY, draw.money('tax', 0, 8)],
      l_returnflag: [TEXT, `if(${received} <= ${TODAY}, ${draw.choice('returned', ['R', 'A'])}, 'N')`],
      l_linestatus: [TEXT, `if(${shipped} > ${TODAY}, 'O', 'F')`],
      l_shipdate: ['DATE', shipped],
      l_commitdate: ['DATE', `${orderDate(order)} + ${draw.integer('promised', 30, 90)}`],
      l_receiptdate: ['DATE', received],
      l_shipinstruct: [TEXT, draw.choice('handling', words('DELIVER IN PERSON, COLLECT COD, NONE, TAKE BACK RETURN'))],
      l_shipmode: [TEXT, draw.choice('mode', words('REG AIR, AIR, RAIL, SHIP, TRUCK, MAIL, FOB'))],
      l_comment: [TEXT, draw.remark('line', 4)],
    }),
  ];
}

/** Scale 1 has about six million line items. */
export function tpchTables(scale: number, seed = 1): TpchTable[] {
  const draw = new Draws(seed);
  const scaled = (count: number): number => Math.round(count * scale);
  const sizes = {
    suppliers: scaled(10_000),
    parts: scaled(200_000),
    customers: scaled(150_000),
    orders: scaled(1_500_000),
  };
  return [...places(draw), ...catalogue(draw, sizes), ...sales(draw, sizes)];
}
