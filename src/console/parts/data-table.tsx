import type { ComponentChildren, JSX } from 'preact';

export type Column<Item> = [
  heading: string,
  cell: (item: Item) => ComponentChildren,
  style?: 'number' | 'wide' | 'actions',
];

interface DataTableProps<Item> {
  columns: readonly Column<Item>[];
  items: readonly Item[];
  /** Keeps a row's buttons, and the keyboard's focus, with the same item while others come and go. */
  keyOf?: (item: Item) => string | undefined;
}

export function DataTable<Item>({ columns, items, keyOf }: DataTableProps<Item>): JSX.Element {
  return (
    <div class="scroll">
      <table>
        <thead>
          <tr>
            {columns.map(([heading, , style], at) => (
              <th key={at} scope="col" class={style}>
                {style === 'actions' ? <span class="unseen">{heading}</span> : heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {items.map((item, index) => (
            <tr key={keyOf?.(item) ?? index}>
              {columns.map(([, cell, style], at) => (
                <td key={at} class={style}>
                  {cell(item)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
