import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { showCount } from '../format.ts';
import { nextOrder, type Order, type SortKey, sortItems } from './sorting.ts';

export type Column<Item> = [
  heading: string,
  cell: (item: Item) => ComponentChildren,
  style?: 'number' | 'wide' | 'actions',
  /** Without it, a column sorts by its cells if they are plain text, and otherwise not at all. */
  sortKey?: (item: Item) => SortKey,
];

/** A column that shows a number through one of format.ts, and sorts by the number itself. */
export function figure<Item>(
  heading: string,
  numberOf: (item: Item) => number | string | undefined,
  show: (value: number | string | undefined) => string,
): Column<Item> {
  return [heading, (item) => show(numberOf(item)), 'number', numberOf];
}

interface DataTableProps<Item> {
  columns: readonly Column<Item>[];
  items: readonly Item[];
  /** Keeps a row's buttons, and the keyboard's focus, with the same item while others come and go. */
  keyOf?: (item: Item) => string | undefined;
  /** It scrolls sideways like a spreadsheet. Any other table wraps, and on a narrow screen makes each row a card. */
  isGrid?: boolean;
  /** Draws this many rows at first, and as many more each time it is asked. All of them are sorted. */
  step?: number;
  /** Goes above the table, and gets the items in the order shown. */
  toolbar?: (items: readonly Item[]) => ComponentChildren;
}

/** An address or a time stays on one line. */
const UNBROKEN_CHARACTERS = 21;

function sortKeyOf<Item>([, cell, style, sortKey]: Column<Item>, items: readonly Item[]): Column<Item>[3] {
  if (sortKey || style === 'actions') return sortKey;
  const isPlain = items.every((item) => typeof (cell(item) ?? '') !== 'object');
  return isPlain ? (item) => cell(item) as SortKey : undefined;
}

export function DataTable<Item>(props: DataTableProps<Item>): JSX.Element {
  const { columns, items, keyOf, isGrid, step = Number.POSITIVE_INFINITY, toolbar } = props;
  const [drawn, setDrawn] = useState(step);
  const [order, setOrder] = useState<Order>();
  const sortKeys = columns.map((column) => sortKeyOf(column, items));
  const sortKey = order && sortKeys[order.column];
  const sorted = sortKey ? sortItems(items, sortKey, columns[order.column]?.[2] === 'number', order.direction) : items;

  const headingOf = ([heading, , style]: Column<Item>, at: number): JSX.Element => (
    <th key={at} scope="col" class={style} aria-sort={order?.column === at ? order.direction : undefined}>
      {sortKeys[at] ? (
        <button type="button" class="sort" onClick={() => setOrder(nextOrder(order, at, style === 'number'))}>
          {heading}
        </button>
      ) : (
        <span class={style === 'actions' ? 'unseen' : undefined}>{heading}</span>
      )}
    </th>
  );
  const cellOf = (item: Item, [heading, cell, style]: Column<Item>, at: number): JSX.Element => {
    const content = cell(item);
    const isShort = !isGrid && typeof content === 'string' && content.length <= UNBROKEN_CHARACTERS;
    return (
      <td key={at} class={style ?? (isShort ? 'short' : undefined)} data-heading={isGrid ? undefined : heading}>
        {content}
      </td>
    );
  };
  const table = (
    <div class={isGrid ? 'scroll grid' : 'scroll fitted'}>
      <table>
        <thead>
          <tr>{columns.map(headingOf)}</tr>
        </thead>
        <tbody>
          {sorted.slice(0, drawn).map((item, index) => (
            <tr key={keyOf?.(item) ?? index}>{columns.map((column, at) => cellOf(item, column, at))}</tr>
          ))}
        </tbody>
      </table>
      {drawn < items.length && (
        <button type="button" class="small more" onClick={() => setDrawn(drawn + step)}>
          Show more: {showCount(drawn)} of {showCount(items.length)} are shown
        </button>
      )}
    </div>
  );
  return (
    <>
      {toolbar?.(sorted)}
      {table}
    </>
  );
}
