import { isUtf8 } from 'node:buffer';
import { invalid } from '../../common/errors.ts';
import type { Table } from '../catalog/table.ts';
import { expressionContext } from '../query/expression-context.ts';
import type { FileFormat } from '../query/external/file-format.ts';
import { parquetSource } from '../query/external/parquet-source.ts';
import { textFiles, textSource } from '../query/external/text-source.ts';
import type { Dispatcher, ExternalFiles } from '../query/run-plan.ts';
import type { Scalar } from '../sql/relation.ts';
import type { DataFile, TableSource } from '../sql/table-source.ts';
import { STRING } from '../sql/typing/kinds.ts';
import { literal } from '../sql/typing/literals.ts';
import type { Execution } from '../state/session/execution.ts';
import { type Committer, changeOf } from '../write/commit.ts';
import { badRowPolicy, type LoadSettings, textFormatFor, withDefaults } from '../write/file-load.ts';
import { type ColumnMapping, rowsOfFiles } from '../write/file-rows.ts';
import { type RowWriter, rowCountOf, type Written } from '../write/write-rows.ts';
import { LOAD, type LoadJob } from './load-job.ts';
import type { JobRunner, Payer } from './runner.ts';

export interface LoadInput {
  pathFields: string[];
  mapping: ColumnMapping;
  table: Table;
  format: FileFormat;
  files: ExternalFiles;
}

/** Files that one write reads. */
interface Batch {
  input: LoadInput;
  source: TableSource;
  constants: Map<string, Scalar>;
  written: Written;
}

/** Hive escapes only some of ASCII, while Arrow and DuckDB also escape each byte of other characters. */
function unescapeBytes(escaped: string): string {
  const bytes = Buffer.from(escaped.replaceAll('%', ''), 'hex');
  return isUtf8(bytes) ? bytes.toString() : escaped;
}

/** The value of a folder named `name=value`, as Hive writes it. */
function pathValue(key: string, name: string): string | null {
  const folder = key.split('/').findLast((part) => part.toLowerCase().startsWith(`${name.toLowerCase()}=`));
  if (!folder) throw invalid(`The path ${key} has no folder named ${name}=...`);
  const value = folder.slice(name.length + 1).replace(/(?:%[0-9A-F]{2})+/g, unescapeBytes);
  return value === '__HIVE_DEFAULT_PARTITION__' ? null : value;
}

function batchesOf(input: LoadInput, source: TableSource, job: LoadJob): Batch[] {
  const batches = new Map<string, Batch & { source: { files: DataFile[] } }>();
  for (const file of source.files) {
    const values = input.pathFields.map((name) => pathValue(file.key, name));
    const key = JSON.stringify(values);
    if (!batches.has(key)) {
      const constants = new Map(input.pathFields.map((name, index) => [name, literal(STRING, values[index] ?? null)]));
      batches.set(key, { input, source: { ...source, files: [] }, constants, written: job.newPart() });
    }
    batches.get(key)?.source.files.push(file);
  }
  return [...batches.values()];
}

function shareRead(batches: readonly Batch[]): number {
  let [read, total] = [0, 0];
  for (const { source, written } of batches) {
    const bytes = source.files.reduce((sum, file) => sum + file.sizeBytes, 0);
    read += source.external?.text ? written.readBytes : (bytes * written.loadedRows) / (rowCountOf(source.files) || 1);
    total += bytes;
  }
  return read / (total || 1);
}

type Uses = { committer: Committer; jobs: JobRunner; dispatcher: Dispatcher; writer: RowWriter };

/** Runs each load as a job, in a session of its owner's. */
export class BrokerLoads {
  readonly #uses: Uses;

  constructor(uses: Uses) {
    this.#uses = uses;
  }

  start(payer: Payer, inputs: LoadInput[], settings: LoadSettings, job: LoadJob): void {
    const work = (own: Execution) => job.run(own.session, () => this.#load(inputs, settings, job, own));
    const step = () => this.#uses.jobs.charge(payer, work).then(() => undefined);
    this.#uses.jobs.start({ kind: LOAD, step, failed: (error) => job.fail(error) });
  }

  async #load(inputs: LoadInput[], settings: LoadSettings, job: LoadJob, execution: Execution): Promise<void> {
    const batches: Batch[] = [];
    for (const input of inputs) batches.push(...batchesOf(input, await this.#sourceOf(input, execution), job));
    job.share = () => shareRead(batches);
    for (const { input, source, constants, written } of batches) {
      const rows = rowsOfFiles(input.table, source, input.mapping, constants, expressionContext(execution));
      await this.#uses.writer.writeRows(input.table, { ...rows, badRows: badRowPolicy(settings) }, execution, written);
    }
    job.checkBadRows(settings.maxFilterRatio);
    const changes = batches.map(({ input, written }) => changeOf(input.table, 'LOAD', written));
    await this.#uses.committer.commit(changes, execution, { alongside: job.finish });
  }

  async #sourceOf(
    { table, format, files, mapping, pathFields }: LoadInput,
    execution: Execution,
  ): Promise<TableSource> {
    const { text, jsonPaths } = format;
    if (!text)
      return withDefaults(
        await parquetSource(this.#uses.dispatcher, files, execution),
        table,
        expressionContext(execution),
      );
    const store = {
      ...files.store,
      text: textFormatFor(table, { text, jsonPaths }, mapping, pathFields, expressionContext(execution)),
    };
    const { objects } = await this.#uses.dispatcher.inspect({ ...files, store }, execution);
    return textSource(files.name, store, textFiles(objects, text), 'with origin and defect');
  }
}
