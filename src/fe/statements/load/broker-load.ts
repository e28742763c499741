/** LOAD LABEL is checked at once, and then runs in the background. */

import { invalid } from '../../../common/errors.ts';
import type { LoadInput } from '../../jobs/broker-load.ts';
import { LoadJob } from '../../jobs/load-job.ts';
import { formatOfPath, readFileFormat } from '../../query/external/file-format.ts';
import {
  inOneStore,
  type Location,
  locate,
  readStoreAccess,
  type StoreAccess,
  type StoreKind,
  storeKindOf,
} from '../../query/external/location.ts';
import { Options } from '../../query/external/options.ts';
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
  /** WITH BROKER leaves it to the paths. */
  store?: StoreKind;
  access: [string, string][];
  properties: [string, string][];
  comment: string;
}

function checkInput(
  clause: DataClause,
  { database, access, merge }: { database: string; access: StoreAccess; merge: MergeOptions },
  context: StatementContext,
): LoadInput {
  const table = resolveTable(context, { database, name: clause.table }, 'LOAD');
  const options = new Options(clause.options);
  const format = readFileFormat(options, formatOfPath(clause.uris[0] ?? ''));
  options.refuseUnread('A load of this format');
  const locations = clause.uris.map((uri) => locate(uri, access, context));
  if (!inOneStore(locations)) {
    throw invalid('The files of one DATA INFILE must be in one bucket or file system; add a DATA INFILE for each');
  }
  const { store, root } = locations[0] as Location;
  const files = { name: root, store: { ...store, text: undefined }, patterns: locations.map(({ key }) => key) };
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
  const access = readStoreAccess(options, statement.store ?? storeKindOf(statement.inputs[0]?.uris[0] ?? ''));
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
