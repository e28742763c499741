import { checkDynamicProperty, DYNAMIC_PREFIX } from '../../catalog/partitions/dynamic.ts';
import { EXPIRY_PROPERTIES } from '../../catalog/partitions/expiry.ts';
import { SEQUENCE_COLUMN_PROPERTY, SEQUENCE_TYPE_PROPERTY } from '../../catalog/table-key.ts';
import { propertyMap } from '../../sql/names.ts';
import { refuse } from '../../sql/refuse.ts';

/** These tell Doris or StarRocks how to lay data out. They change no result, so they are kept and have no effect. */
const LAYOUT_HINTS = new Set([
  '_auto_bucket',
  'auto_analyze_policy',
  'base_compaction_forbidden_time_ranges',
  'binlog.max_bytes',
  'binlog.max_history_nums',
  'binlog.ttl_seconds',
  'binlog_max_size',
  'binlog_ttl_second',
  'bloom_filter_columns',
  'bloom_filter_fpp',
  'bucket_size',
  'cloud_native_fast_schema_evolution_v2',
  'colocate_with',
  'compaction_policy',
  'compaction_strategy',
  'compression',
  'datacache.enable',
  'datacache.partition_duration',
  'enable_async_write_back',
  'enable_duplicate_without_keys_by_default',
  'enable_load_profile',
  'enable_mow_delete_on_predicate',
  'enable_mow_light_delete',
  'enable_persistent_index',
  'enable_single_replica_compaction',
  'enable_statistic_collect_on_first_load',
  'enable_unique_key_merge_on_write',
  'enable_unique_key_skip_bitmap_column',
  'estimate_partition_size',
  'fast_schema_evolution',
  'file_bundling',
  'flat_json.column.max',
  'flat_json.enable',
  'flat_json.null.factor',
  'flat_json.sparsity.factor',
  'foreign_key_constraints',
  'in_memory',
  'inverted_index_storage_format',
  'is_being_synced',
  'labels.location',
  'lake_compaction_max_parallel',
  'light_schema_change',
  'min_load_replica_num',
  'mutable_bucket_num',
  'persistent_index_type',
  'primary_index_cache_expire_sec',
  'primary_key_encoding_type',
  'replicated_storage',
  'replication_allocation',
  'replication_num',
  'row_store_columns',
  'row_store_page_size',
  'short_key',
  'skip_write_index_on_load',
  'storage_cooldown_time',
  'storage_cooldown_ttl',
  'storage_dict_page_size',
  'storage_format',
  'storage_medium',
  'storage_page_size',
  'storage_policy',
  'storage_type',
  'storage_vault_id',
  'storage_vault_name',
  'storage_volume',
  'store_row_column',
  'time_series_compaction_empty_rowsets_threshold',
  'time_series_compaction_file_count_threshold',
  'time_series_compaction_goal_size_mbytes',
  'time_series_compaction_level_threshold',
  'time_series_compaction_time_threshold_seconds',
  'unique_constraints',
  'vertical_compaction_num_columns_per_group',
  'write_quorum',
]);

/** Properties that Bulkhead acts on, or accepts with the value that asks for nothing, and the values each may have. */
const VALUES = new Map<string, RegExp>([
  ['binlog.enable', /^false$/i],
  ['binlog_enable', /^false$/i],
  ['deprecated_variant_enable_flatten_nested', /^false$/i],
  ['variant_enable_flatten_nested', /^false$/i],
  ['mutable', /^true$/i],
  ['tde_algorithm', /^plaintext$/i],
  ['disable_auto_compaction', /^(true|false)$/i],
  ...EXPIRY_PROPERTIES,
  ['file_cache_ttl_seconds', /^\d{1,10}$/],
  ['group_commit_data_bytes', /^\d{1,15}$/],
  ['group_commit_interval_ms', /^\d{1,10}$/],
  ['group_commit_mode', /^(off|sync|async)_mode$/i],
  [SEQUENCE_COLUMN_PROPERTY, /./],
  [SEQUENCE_TYPE_PROPERTY, /./],
]);

export function checkTableProperties(pairs: readonly (readonly [string, string])[]): Record<string, string> {
  const properties = propertyMap(pairs);
  for (const [key, value] of properties) {
    if (key.startsWith(DYNAMIC_PREFIX)) checkDynamicProperty(key, value);
    if (key.startsWith(DYNAMIC_PREFIX) || LAYOUT_HINTS.has(key) || VALUES.get(key)?.test(value)) continue;
    const what = VALUES.has(key) ? `'${key}' = '${value}'` : `'${key}'`;
    refuse(`The property ${what}`);
  }
  return Object.fromEntries(properties);
}

/** A partition keeps no properties, so it takes only those that have no effect. */
export function checkPartitionProperties(pairs: readonly (readonly [string, string])[]): void {
  for (const [key, value] of propertyMap(pairs)) {
    const isIdle = key === 'mutable' && /^true$/i.test(value);
    if (!isIdle && !LAYOUT_HINTS.has(key)) refuse(`The property '${key}' = '${value}' of a partition`);
  }
}

/** A database keeps no properties and its tables inherit none, so it takes only those that have no effect. */
export function checkDatabaseProperties(pairs: readonly (readonly [string, string])[]): void {
  for (const key of propertyMap(pairs).keys()) {
    if (!LAYOUT_HINTS.has(key)) refuse(`The property '${key}' of a database`);
  }
}
