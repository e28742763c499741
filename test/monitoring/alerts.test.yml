rule_files: [../../deploy/monitoring/alerts.yml]
evaluation_interval: 1m

tests:
  - name: blips, users' own errors, an emptied group and other programs raise nothing
    interval: 1m
    input_series:
      - { series: 'up{job="bulkhead-be", instance="be"}', values: 1x30 }
      - { series: 'up{job="other", instance="other"}', values: 0x30 }
      - { series: 'bulkhead_ready{instance="fe"}', values: 1x28 0 0 }
      - { series: 'bulkhead_fe_backend_up{compute_group="bi", backend="be:9050"}', values: 1x28 0 1 }
      - { series: 'bulkhead_fe_serving_backends{compute_group="bi"}', values: 1x30 }
      - { series: 'bulkhead_fe_serving_backends{compute_group="emptied"}', values: 0x30 }
      - { series: 'process_start_time_seconds{instance="be"}', values: 1x15 2x14 }
      - { series: 'process_start_time_seconds{instance="other"}', values: 1+1x30 }
      - { series: 'bulkhead_build_info{instance="be", version="1"}', values: 1x30 }
      - { series: 'bulkhead_fe_statements_total{outcome="OK"}', values: 0+1000x30 }
      - { series: 'bulkhead_fe_statements_total{outcome="SYNTAX"}', values: 0+1000x30 }
      - { series: 'bulkhead_fe_statements_total{outcome="STORAGE"}', values: 0+1x30 }
      - { series: 'bulkhead_fe_workload_limit_hits_total{compute_group="bi", workload_group="acme"}', values: 0x27 9x2 }
      - { series: 'bulkhead_be_workload_limit_hits_total{instance="be", limit="query_memory"}', values: 0+9x30 }
      - { series: 'bulkhead_be_workload_limit_hits_total{instance="be", limit="backend_memory"}', values: 1x30 }
      - {
          series: 'bulkhead_be_workload_exclusive_cores{instance="be", workload_group="acme", state="requested"}',
          values: 2x30,
        }
      - {
          series: 'bulkhead_be_workload_exclusive_cores{instance="be", workload_group="acme", state="granted"}',
          values: 2x30,
        }
      - { series: 'bulkhead_fe_max_connections{instance="fe"}', values: 100x30 }
      - { series: 'bulkhead_fe_connections{instance="fe"}', values: 80x30 }
      - { series: 'bulkhead_fe_failed_logins_total{instance="fe"}', values: 0+1x30 }
      - { series: 'bulkhead_fe_audit_lost_total{instance="fe"}', values: 5x30 }
      - { series: 'bulkhead_fe_history_lost_total{instance="fe"}', values: 5x30 }
      - { series: 'bulkhead_store_requests_total{instance="be", kind="first"}', values: 0+100x30 }
      - { series: 'bulkhead_store_requests_total{instance="be", kind="retry"}', values: 0+2x30 }
      - { series: 'bulkhead_cache_unwritable_folders{instance="be"}', values: 0x30 }
      - { series: 'bulkhead_cache_corruptions_total{instance="be"}', values: 0x20 2x9 }
      - { series: 'bulkhead_be_disk_total_bytes{instance="be"}', values: 100x30 }
      - { series: 'bulkhead_be_disk_available_bytes{instance="be"}', values: 10x30 }
      - { series: 'bulkhead_fe_catalog_write_seconds_bucket{instance="fe", le="1.024"}', values: 0+99x30 }
      - { series: 'bulkhead_fe_catalog_write_seconds_bucket{instance="fe", le="+Inf"}', values: 0+100x30 }
      - { series: 'bulkhead_fe_upkeep_failures_total{instance="fe", task="compact"}', values: 0x27 1x2 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []

  - name: each lasting fault raises its alert
    interval: 1m
    input_series:
      - { series: 'up{job="bulkhead-be", instance="be"}', values: 0x30 }
      - { series: 'bulkhead_ready{instance="fe"}', values: 0x30 }
      - { series: 'bulkhead_fe_backend_up{compute_group="bi", backend="be:9050"}', values: 0x30 }
      - { series: 'bulkhead_fe_serving_backends{compute_group="bi"}', values: 0x30 }
      - { series: 'bulkhead_fe_serving_backends{compute_group="emptied"}', values: 0x30 }
      - { series: 'process_start_time_seconds{instance="be"}', values: 1+1x30 }
      - { series: 'bulkhead_build_info{instance="be", version="1"}', values: 1x30 }
      - { series: 'bulkhead_fe_statements_total{outcome="OK"}', values: 0+1000x30 }
      - { series: 'bulkhead_fe_statements_total{outcome="STORAGE"}', values: 0+50x30 }
      - { series: 'bulkhead_fe_workload_limit_hits_total{compute_group="bi", workload_group="acme"}', values: 0+1x30 }
      - { series: 'bulkhead_be_workload_limit_hits_total{instance="be", limit="backend_memory"}', values: 0+1x30 }
      - {
          series: 'bulkhead_be_workload_exclusive_cores{instance="be", workload_group="acme", state="requested"}',
          values: 2x30,
        }
      - {
          series: 'bulkhead_be_workload_exclusive_cores{instance="be", workload_group="acme", state="granted"}',
          values: 1x30,
        }
      - { series: 'bulkhead_fe_max_connections{instance="fe"}', values: 100x30 }
      - { series: 'bulkhead_fe_connections{instance="fe"}', values: 95x30 }
      - { series: 'bulkhead_fe_failed_logins_total{instance="fe"}', values: 0+60x30 }
      - { series: 'bulkhead_fe_audit_lost_total{instance="fe"}', values: 0x28 1 1 }
      - { series: 'bulkhead_fe_history_lost_total{instance="fe"}', values: 0x28 1 1 }
      - { series: 'bulkhead_store_requests_total{instance="be", kind="first"}', values: 0+100x30 }
      - { series: 'bulkhead_store_requests_total{instance="be", kind="retry"}', values: 0+30x30 }
      - { series: 'bulkhead_cache_unwritable_folders{instance="be"}', values: 1x30 }
      - { series: 'bulkhead_cache_corruptions_total{instance="be"}', values: 0+1x30 }
      - { series: 'bulkhead_be_disk_total_bytes{instance="be"}', values: 100x30 }
      - { series: 'bulkhead_be_disk_available_bytes{instance="be"}', values: 1x30 }
      - { series: 'bulkhead_fe_catalog_write_seconds_bucket{instance="fe", le="1.024"}', values: 0+10x30 }
      - { series: 'bulkhead_fe_catalog_write_seconds_bucket{instance="fe", le="+Inf"}', values: 0+100x30 }
      - { series: 'bulkhead_fe_upkeep_failures_total{instance="fe", task="compact"}', values: 0+1x30 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="BulkheadProcessDown"}', value: 1 }
          - { labels: '{alertname="BulkheadNotReady"}', value: 1 }
          - { labels: '{alertname="BulkheadBackendDead"}', value: 1 }
          - { labels: '{alertname="BulkheadComputeGroupDown"}', value: 1 }
          - { labels: '{alertname="BulkheadRestarting"}', value: 1 }
          - { labels: '{alertname="BulkheadStatementsFailing"}', value: 1 }
          - { labels: '{alertname="BulkheadQueueRejecting"}', value: 1 }
          - { labels: '{alertname="BulkheadBackendOutOfMemory"}', value: 1 }
          - { labels: '{alertname="BulkheadExclusiveCoresMissing"}', value: 1 }
          - { labels: '{alertname="BulkheadConnectionsNearLimit"}', value: 1 }
          - { labels: '{alertname="BulkheadLoginsFailing"}', value: 1 }
          - { labels: '{alertname="BulkheadAuditRecordsLost"}', value: 1 }
          - { labels: '{alertname="BulkheadQueryHistoryLost"}', value: 1 }
          - { labels: '{alertname="BulkheadStoreRetrying"}', value: 1 }
          - { labels: '{alertname="BulkheadCacheUnwritable"}', value: 1 }
          - { labels: '{alertname="BulkheadCacheCorrupt"}', value: 1 }
          - { labels: '{alertname="BulkheadDiskNearlyFull"}', value: 1 }
          - { labels: '{alertname="BulkheadCatalogSlow"}', value: 1 }
          - { labels: '{alertname="BulkheadUpkeepFailing"}', value: 1 }

  - name: an upgrade and a restore are given time
    interval: 1m
    input_series:
      - { series: 'bulkhead_build_info{instance="a", version="1"}', values: 1x1500 }
      - { series: 'bulkhead_build_info{instance="b", version="2"}', values: 1x1500 }
      - { series: "bulkhead_fe_clean_up_disabled", values: 1x1500 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5h
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25h
        exp_samples:
          - { labels: '{alertname="BulkheadMixedVersions"}', value: 1 }
          - { labels: '{alertname="BulkheadCleanUpOff"}', value: 1 }
