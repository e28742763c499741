/** The PROPERTIES of a materialized view: those of its refresh, and those of the table that it is. */
import { DYNAMIC_PREFIX } from '../../catalog/partitions/dynamic.ts';
import { EXPIRY_PROPERTIES } from '../../catalog/partitions/expiry.ts';
import type { Table } from '../../catalog/table.ts';
import { propertyMap } from '../../sql/names.ts';
import { refuse } from '../../sql/refuse.ts';

type Properties = Record<string, string>;

const ANY = /^/;
const BATCH = /^(-1|[1-9]\d{0,8})$/;
/** Each batch is one write, and one commit. */
const MAX_BATCH_PARTITIONS = 1024;

/** Each with the values that it may have. */
const REFRESH_PROPERTIES = new Map<string, RegExp>([
  ['workload_group', ANY],
  ['resource_group', ANY],
  ['excluded_trigger_tables', ANY],
  ['excluded_refresh_tables', ANY],
  ['refresh_partition_num', BATCH],
  ['partition_refresh_number', BATCH],
  // These values ask for nothing.
  ['auto_refresh_partitions_limit', /^-1$/],
  ['partition_ttl_number', /^-1$/],
  ['transparent_mv_rewrite_mode', /^false$/i],
  ['warehouse', /^default_warehouse$/],
  // No query is rewritten onto a view, so these are hints.
  ['async_mv.query_rewrite.consistency_relaxed_tables', ANY],
  ['enable_nondeterministic_function', ANY],
  ['enable_query_rewrite', ANY],
  ['force_external_table_query_rewrite', ANY],
  ['foreign_key_constraints', ANY],
  ['grace_period', ANY],
  ['mv_rewrite_staleness_second', ANY],
  ['partition_refresh_strategy', ANY],
  ['query_rewrite_consistency', ANY],
  ['unique_constraints', ANY],
  ['use_for_rewrite', ANY],
]);

/** Those of the table have yet to be checked. */
export function splitProperties(pairs: [string, string][]): { refresh: Properties; table: [string, string][] } {
  const [refresh, table]: [Properties, [string, string][]] = [{}, []];
  for (const [key, value] of propertyMap(pairs)) {
    const values = key.startsWith('session.') ? ANY : REFRESH_PROPERTIES.get(key);
    // A refresh would bring back the partitions that retention drops.
    const isRetention = key.startsWith(DYNAMIC_PREFIX) || new Map(EXPIRY_PROPERTIES).has(key);
    if (isRetention || values?.test(value) === false)
      refuse(`The property '${key}' = '${value}' of a materialized view`);
    if (values) refresh[key] = value;
    else table.push([key, value]);
  }
  return { refresh, table };
}

export function batchSizeOf({ refresh_partition_num, partition_refresh_number }: Properties): number {
  const count = Number(refresh_partition_num ?? partition_refresh_number);
  return count > 0 ? Math.min(count, MAX_BATCH_PARTITIONS) : MAX_BATCH_PARTITIONS;
}

/** Whether the table's changes leave the view up to date. */
export function isExcluded(properties: Properties, { database, name }: Table): boolean {
  const names = `${properties.excluded_trigger_tables ?? ''},${properties.excluded_refresh_tables ?? ''}`.split(',');
  return names.some((one) => [name, `${database}.${name}`, `internal.${database}.${name}`].includes(one.trim()));
}
