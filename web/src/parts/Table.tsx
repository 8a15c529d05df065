import type { ComponentChildren } from "preact";

import { usePaging } from "./paging";

export interface Column<T> {
  title: string;
  cell: (row: T) => ComponentChildren;
  isNumber?: boolean;
}

interface Props<T> {
  columns: Column<T>[];
  rows: T[];
  /** Keeps the focus on a row while others come and go. */
  keyOf?: (row: T) => string;
  /** Shown in place of no rows. */
  empty: string;
  first?: number;
}

export function Table<T>({ columns, rows, keyOf, empty, first = 100 }: Props<T>) {
  const [shown, more] = usePaging(rows, first);
  if (rows.length === 0) return <p class="empty">{empty}</p>;
  const classOf = (column: Column<T>) => (column.isNumber ? "number" : undefined);
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column.title} scope="col" class={classOf(column)}>
                {column.title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((row, index) => (
            <tr key={keyOf?.(row) ?? index}>
              {columns.map((column) => (
                <td key={column.title} class={classOf(column)}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </div>
  );
}
