import type { KafkaTopic, OffsetRange } from '../../../generated/kafka.ts';
import type { Table } from '../../catalog/table.ts';
import { textSource } from '../../query/external/text-source.ts';
import type { ExpressionContext } from '../../sql/bind-context.ts';
import { textFormatFor } from '../../write/file-load.ts';
import { rowsOfFiles } from '../../write/file-rows.ts';
import type { RowsToWrite } from '../../write/write-rows.ts';
import type { Settings } from './settings.ts';

/** A bound, since a message may hold many rows. */
const MAX_ROWS_OF_RANGE = 2 ** 40;

export interface TopicTask {
  topic: KafkaTopic;
  ranges: OffsetRange[];
  /** The gRPC address of the BE that reads them. */
  backend?: string;
}

/** A load of messages is a load of files, with a file for each partition. */
export function rowsOfTopic(
  table: Table,
  { format, mapping }: Settings,
  { topic, ranges, backend }: TopicTask,
  context: ExpressionContext,
): RowsToWrite {
  const store = { kafka: { topic, ranges }, text: textFormatFor(table, format, mapping, [], context) };
  const files = ranges.map(({ partition }) => ({
    key: `partition ${partition}`,
    sizeBytes: 1,
    version: '',
    rowGroups: [{ rowCount: MAX_ROWS_OF_RANGE, stats: {} }],
  }));
  const source = { ...textSource(topic.name, store, files, 'with origin and defect'), pinnedTo: backend };
  const rows = rowsOfFiles(table, source, mapping, new Map(), context);
  return { ...rows, originNames: files.map(({ key }) => `${key} offset`), badRows: 'SKIP' };
}
