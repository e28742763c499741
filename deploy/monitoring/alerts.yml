# Alerts for one cluster.
groups:
  - name: bulkhead-availability
    rules:
      - alert: BulkheadProcessDown
        expr: up{job=~"bulkhead.*"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."
      - alert: BulkheadNotReady
        expr: bulkhead_ready == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} takes no work. Its /readyz says why."
      - alert: BulkheadBackendDead
        expr: min by (compute_group, backend) (bulkhead_fe_backend_up) == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.backend }} in {{ $labels.compute_group }} answers no heartbeats. See ErrMsg in SHOW BACKENDS."
      - alert: BulkheadComputeGroupDown
        expr: >-
          min by (compute_group) (bulkhead_fe_serving_backends) == 0
          and on (compute_group) bulkhead_fe_backend_up
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "No member of {{ $labels.compute_group }} takes work."
      - alert: BulkheadRestarting
        expr: changes(process_start_time_seconds[30m]) > 2 and on (instance) bulkhead_build_info
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps restarting."
      - alert: BulkheadStatementsFailing
        expr: >-
          sum(rate(bulkhead_fe_statements_total{outcome=~"INTERNAL|STORAGE|UNAVAILABLE"}[5m]))
          / sum(rate(bulkhead_fe_statements_total[5m])) > 0.01
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Over 1% of statements fail through no fault of their own. See the audit log."
      - alert: BulkheadMixedVersions
        expr: count(count by (version) (bulkhead_build_info)) > 1
        for: 6h
        labels: { severity: warning }
        annotations:
          summary: "An upgrade has not been finished."

  - name: bulkhead-tenants
    rules:
      - alert: BulkheadQueueRejecting
        expr: sum by (compute_group, workload_group) (rate(bulkhead_fe_workload_limit_hits_total[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The queue of {{ $labels.workload_group }} in {{ $labels.compute_group }} keeps turning statements away."
      - alert: BulkheadBackendOutOfMemory
        expr: sum by (instance) (rate(bulkhead_be_workload_limit_hits_total{limit="backend_memory"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps ending queries for lack of memory."
      - alert: BulkheadExclusiveCoresMissing
        expr: >-
          bulkhead_be_workload_exclusive_cores{state="granted"}
          < ignoring (state) bulkhead_be_workload_exclusive_cores{state="requested"}
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.workload_group }} has fewer exclusive cores on {{ $labels.instance }} than it asks for."
      - alert: BulkheadConnectionsNearLimit
        expr: bulkhead_fe_connections / bulkhead_fe_max_connections > 0.9
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is near --max-connections."
      - alert: BulkheadLoginsFailing
        expr: rate(bulkhead_fe_failed_logins_total[5m]) > 0.2
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Logins to {{ $labels.instance }} keep failing."
      - alert: BulkheadAuditRecordsLost
        expr: increase(bulkhead_fe_audit_lost_total[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot write its audit log."
      - alert: BulkheadQueryHistoryLost
        expr: increase(bulkhead_fe_history_lost_total[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is leaving statements out of the query history."

  - name: bulkhead-storage
    rules:
      - alert: BulkheadStoreRetrying
        expr: >-
          sum by (instance) (rate(bulkhead_store_requests_total{kind="retry"}[5m]))
          / sum by (instance) (rate(bulkhead_store_requests_total[5m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Over 10% of the store requests of {{ $labels.instance }} are retries."
      - alert: BulkheadCacheUnwritable
        expr: bulkhead_cache_unwritable_folders > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A cache disk of {{ $labels.instance }} refuses writes."
      - alert: BulkheadCacheCorrupt
        expr: increase(bulkhead_cache_corruptions_total[1h]) > 10
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps finding damaged cache files. Check its disk."
      - alert: BulkheadDiskNearlyFull
        expr: bulkhead_be_disk_available_bytes / bulkhead_be_disk_total_bytes < 0.03
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has little disk left for loads and spill."
      - alert: BulkheadCatalogSlow
        expr: histogram_quantile(0.9, rate(bulkhead_fe_catalog_write_seconds_bucket[5m])) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Catalog writes take over a second on {{ $labels.instance }}."
      - alert: BulkheadUpkeepFailing
        expr: rate(bulkhead_fe_upkeep_failures_total[5m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps failing to {{ $labels.task }}. See its log."
      - alert: BulkheadCleanUpOff
        expr: max(bulkhead_fe_clean_up_disabled) == 1
        for: 1d
        labels: { severity: warning }
        annotations:
          summary: "Clean-up has been off for a day, so the storage only grows. See disable_clean_up."
