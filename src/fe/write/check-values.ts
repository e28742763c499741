/** Runs a sink's checks within the FE, on rows that are not to be written yet. */
import { addon, type Handle } from '../../common/addon.ts';
import { BulkheadError } from '../../common/errors.ts';
import { TableSink } from '../../generated/load.ts';
import type { TableColumn } from '../catalog/table.ts';

interface Functions {
  openSink(sink: TableSink): Handle<'sink'>;
  checkValues(sink: Handle<'sink'>, text: string): void;
}

/** Whether a sink would take all the rows of a text. */
export type ValuesCheck = (text: string) => boolean;

/** For rows with a value for each of `given`. Undefined if the sink does more with one of them than store it. */
export function valuesCheck(sink: TableSink, given: readonly TableColumn[]): ValuesCheck | undefined {
  const columns = given.map(({ fieldId }) => sink.columns.find((column) => column.fieldId === fieldId));
  if (sink.defectColumn !== undefined || !columns.every((column) => column !== undefined)) return undefined;
  const partitionColumns = sink.partitionColumns.map((at) =>
    columns.indexOf(sink.columns[at] as TableSink['columns'][0]),
  );
  // A partition that follows from a default is found, or not, when the rows are written.
  const partitions = partitionColumns.includes(-1) ? {} : { partitionColumns, partitionRanges: sink.partitionRanges };
  const handle = addon<Functions>().openSink(
    TableSink.create({
      // The sink makes an id for a NULL.
      columns: columns.map((column, at) => (given[at]?.autoIncrement ? { ...column, nullable: true } : column)),
      timeZone: sink.timeZone,
      originColumn: columns.length,
      originNames: ['row'],
      ...partitions,
    }),
  );
  return (text) => {
    try {
      addon<Functions>().checkValues(handle, text);
      return true;
    } catch (error) {
      if (error instanceof BulkheadError && error.code === 'BAD_VALUE') return false;
      throw error;
    }
  };
}
