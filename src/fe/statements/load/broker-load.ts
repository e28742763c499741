/** LOAD LABEL is checked at once, and then runs in the background. */

import { invalid } from '../../../common/errors.ts';
import type { LoadInput } from '../../jobs/broker-load.ts';
import { LoadJob } from '../../jobs/load-job.ts';
import { formatOfPath, readFileFormat } from '../../query/external/file-format.ts';
import { Options } from '../../query/external/options.ts';
import { readS3Access, type S3Access, s3Location } from '../../query/external/s3-location.ts';
import type { TableName } from '../../sql/ast.ts';
import { quoteName } from '../../sql/names.ts';
import { chooseComputeGroup } from '../../state/session/compute-group.ts';
import { readLoadSettings } from '../../write/file-load.ts';
import type { ColumnMapping } from '../../write/file-rows.ts';
import {
  checkMergeOptions,
  type MergeClauses,
  type MergeOptions,
  readUpdateOptions,
  withClauses,
} from '../../write/keys/load-options.ts';
import { databaseOf, resolveTable, type StatementContext } from '../context.ts';
import { OK, type StatementResult } from '../result.ts';

interface DataClause {
  uris: string[];
  table: string;
  pathFields: string[];
  mapping: ColumnMapping;
  merging: MergeClauses;
  options: [string, string][];
}

export interface BrokerLoadStatement {
  kind: 'broker load';
  label: TableName;
  inputs: DataClause[];
  access: [string, string][];
  properties: [string, string][];
  comment: string;
}

function checkInput(
  clause: DataClause,
  { database, access, merge }: { database: string; access: S3Access; merge: MergeOptions },
  context: StatementContext,
): LoadInput {
  const table = resolveTable(context, { database, name: clause.table }, 'LOAD');
  const options = new Options(clause.options);
  const format = readFileFormat(options, formatOfPath(clause.uris[0] ?? ''));
  options.refuseUnread('A load of this format');
  const locations = clause.uris.map((uri) => s3Location(uri, access, context));
  const s3 = locations[0]?.bucket;
  if (locations.some(({ bucket }) => bucket.bucket !== s3?.bucket || bucket.endpoint !== s3.endpoint)) {
    throw invalid('The files of one DATA INFILE must be in one bucket; add a DATA INFILE for each');
  }
  const files = {
    name: `s3://${s3?.bucket}`,
    store: { s3, text: undefined },
    patterns: locations.map(({ pattern }) => pattern),
  };
  const mapping = { ...clause.mapping, merge: withClauses(merge, clause.merging) };
  checkMergeOptions(table, mapping.merge);
  return { table, format, files, pathFields: clause.pathFields, mapping };
}

export async function submitBrokerLoad(
  statement: BrokerLoadStatement,
  context: StatementContext,
): Promise<StatementResult> {
  const { services } = context;
  const database = databaseOf(context, statement.label.database);
  const options = new Options([...statement.access, ...statement.properties]);
  const access = readS3Access(options);
  const settings = readLoadSettings(options);
  const merge = readUpdateOptions(options);
  options.refuseUnread('Broker Load');
  const inputs = statement.inputs.map((clause) => checkInput(clause, { database, access, merge }, context));
  const variables = context.variables.withHints(settings.hints);
  const { name: label } = statement.label;
  const request = {
    label,
    type: 'BROKER' as const,
    tables: inputs.map(({ table }) => table),
    comment: statement.comment,
  };

  const inherited = { database, variables, computeGroup: chooseComputeGroup(services.cluster, context) };
  const job = await LoadJob.begin(services, { ...request, ...settings }, { ...context, variables });
  const sql = `LOAD LABEL ${quoteName(database)}.${quoteName(label)}`;
  const payer = { account: context.access.account, clientHost: context.session.clientHost, sql, settings: inherited };
  services.brokerLoads.start(payer, inputs, settings, job);
  return OK;
}
