/** What a job's clauses and PROPERTIES mean. */
import { invalid } from '../../../common/errors.ts';
import type { TextFormat } from '../../../generated/table.ts';
import { type FileFormat, readFileFormat } from '../../query/external/file-format.ts';
import { Options } from '../../query/external/options.ts';
import type { Expression } from '../../sql/ast.ts';
import { parseRoutineLoadClauses } from '../../sql/parse.ts';
import { integer, oneOf, type Variable } from '../../state/session/variable-kinds.ts';
import { type LoadSettings, readLoadSettings } from '../../write/file-load.ts';
import type { ColumnMapping } from '../../write/file-rows.ts';
import { readUpdateOptions, withClauses } from '../../write/keys/load-options.ts';
import { OPERATION } from '../../write/keys/markers.ts';
import type { Spec } from './spec.ts';

interface Clauses {
  separators: [option: string, value: string][];
  columns?: { name: string; value?: Expression }[];
  precedingFilter?: Expression;
  where?: Expression;
  partitions?: ColumnMapping['partitions'];
  deleteOn?: Expression;
  sequenceField?: string;
}

export interface Settings extends LoadSettings {
  format: FileFormat & { text: TextFormat };
  mapping: ColumnMapping;
  maxTasks: number;
  intervalMs: number;
  maxBatchRows: number;
  maxBatchBytes: number;
  maxErrors: number;
}

const SECONDS: Variable<number> = {
  initial: 0.25,
  expected: 'seconds from 0.1 to 3600',
  parse: (text) => (Number(text) >= 0.1 && Number(text) <= 3600 ? Number(text) : undefined),
};

function readFormat(options: Options): Settings['format'] {
  const isDebezium = options.value('envelope', oneOf('none', 'debezium')) === 'debezium';
  const perFile = ['compress_type', 'compression', 'skip_lines', 'skip_header', ...(isDebezium ? ['json_root'] : [])];
  const refused = perFile.find((name) => options.has(name));
  if (refused) throw invalid(`'${refused}' does not apply to these messages`);
  const { text, jsonPaths } = readFileFormat(options, isDebezium ? 'json' : 'csv');
  if (!text || text.csv?.headerLines || (isDebezium && !text.json)) {
    throw invalid(
      isDebezium ? "Debezium's events must be in the format json" : 'The format of messages must be csv or json',
    );
  }
  // A guess from a task's first row would differ from task to task.
  const csv = text.csv && { ...text.csv, trimSpace: text.csv.trimSpace ?? false };
  return {
    text: { ...text, csv, messages: isDebezium ? 'DEBEZIUM' : 'PLAIN' },
    jsonPaths: jsonPaths && isDebezium ? [...jsonPaths, [{ key: OPERATION }]] : jsonPaths,
  };
}

export function readSettings({
  clauses: texts,
  sqlMode,
  properties,
  mergeType,
}: Pick<Spec, 'clauses' | 'sqlMode' | 'properties' | 'mergeType'>): Settings {
  const clauses = parseRoutineLoadClauses<Clauses>(Object.values(texts).join(', '), sqlMode);
  const options = new Options([...clauses.separators, ...Object.entries(properties)]);
  const format = readFormat(options);
  const columns = clauses.columns ?? [];
  const { deleteOn, sequenceField } = clauses;
  const hiddenFields = format.text.messages === 'DEBEZIUM' ? [OPERATION] : undefined;
  const mapping = {
    fields: columns.filter(({ value }) => !value).map(({ name }) => name),
    derived: columns.filter((item): item is { name: string; value: Expression } => item.value !== undefined),
    precedingFilter: clauses.precedingFilter ?? null,
    where: clauses.where ?? null,
    partitions: clauses.partitions,
    merge: withClauses({ ...readUpdateOptions(options), hiddenFields }, { mergeType, deleteOn, sequenceField }),
  };
  const hasRatio = options.has('max_filter_ratio');
  const { maxFilterRatio, hints } = readLoadSettings(options);
  const workloadGroup = options.text('workload_group');
  // Layout hints of the peers.
  for (const name of ['send_batch_parallelism', 'load_to_single_tablet']) options.text(name);
  const settings: Settings = {
    format,
    mapping,
    hints: workloadGroup ? [...hints, ['workload_group', workloadGroup]] : hints,
    maxFilterRatio: hasRatio ? maxFilterRatio : 1,
    maxErrors: options.count('max_error_number'),
    maxTasks: options.value('desired_concurrent_number', integer(256, 1, 2 ** 31)),
    intervalMs: 1000 * options.value('max_batch_interval', SECONDS),
    maxBatchRows: options.value('max_batch_rows', integer(20_000_000, 1, 2 ** 40)),
    maxBatchBytes: options.value('max_batch_size', integer(2 ** 30, 1, 2 ** 40)),
  };
  options.refuseUnread('A Routine Load of this format');
  return settings;
}
