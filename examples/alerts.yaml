# Prometheus rules. Scrape every worker's /metrics, in a job whose name starts with millrace.
groups:
  - name: millrace
    rules:
      # The other alerts say nothing about a worker that is not scraped.
      - alert: MillraceWorkerNotScraped
        expr: up{job=~"millrace.*"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The worker {{ $labels.instance }} is down, or refuses Prometheus's login."

      - alert: MillraceTaskFailed
        expr: kafka_connect_connector_status{status="failed"} == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Task {{ $labels.task }} of {{ $labels.connector }} has failed. Its trace names the remedy."

      - alert: MillraceTaskKeepsRestarting
        expr: sum by (connector, task) (increase(millrace_task_restarts_total[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Task {{ $labels.task }} of {{ $labels.connector }} keeps restarting. Its trace names the cause."

      - alert: MillraceConnectorIdle
        expr: max by (job) (millrace_cluster_idle_connectors) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: A connector has failed, or no worker runs one of its tasks. See /millrace/.

      # Every worker serves the series of these three for a source that is stopped, or that no worker runs.
      - alert: MillraceSourceLags
        expr: max by (connector) (millrace_mysql_lag_seconds) > 600
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.connector }} is {{ $value | humanizeDuration }} behind MySQL."

      - alert: MillraceBinlogAboutToExpire
        expr: min by (connector) (millrace_mysql_binlog_retention_left_seconds) < 6 * 3600
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "MySQL may soon purge binlog that {{ $labels.connector }} needs. Get it running, or raise binlog_expire_logs_seconds."

      - alert: MillraceTableSetAside
        expr: max by (connector, table) (millrace_mysql_table_set_aside) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.connector }} no longer captures {{ $labels.table }}. /millrace/ names the cause."

      - alert: MillraceCatalogBehind
        expr: millrace_s3_catalog_delayed > 0 or millrace_s3_catalog_table_failed > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.connector }} cannot keep its catalog up to date. The trace of its task 0 names the cause."

      # Keep this above the longest rotation interval, plus the time that a reload of your largest table takes.
      - alert: MillraceTableSuspect
        expr: max by (connector, source, table) (millrace_sink_table_suspect{kind=~"mending|landing"}) > 0
        for: 2h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.connector }} may show wrong rows for {{ $labels.table }} of {{ $labels.source }}, whose mend has not landed yet."

      - alert: MillraceTableStaysSuspect
        expr: millrace_sink_table_suspect{kind=~"blocked|unknown"} > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.connector }} may show wrong rows for {{ or $labels.table \"the tables\" }} of {{ $labels.source }}. /millrace/connectors/{{ $labels.connector }}/tasks/0/suspect names the remedy."

      - alert: MillraceMendRefused
        expr: millrace_sink_table_suspect{kind="refused"} > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.source }} will not reload {{ $labels.table }}. /millrace/connectors/{{ $labels.connector }}/tasks/0/suspect names the remedy."

      # A sink that follows the table has it mended, keeps its removed rows on purpose, or raises one of the alerts above.
      - alert: MillraceTableStale
        expr: >-
          millrace_mysql_table_stale > 0 unless on (connector, table)
          label_replace(max by (source, table) (millrace_sink_stale_table_followed) > 0, "connector", "$1", "source", "(.*)")
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The records of {{ $labels.table }} from {{ $labels.connector }} do not add up to MySQL's rows. Reload the table, or name the source in a sink's millrace.sources."

      # The series is born with its first warning, which increase() would miss.
      - alert: MillraceChangesNotShown
        expr: millrace_mysql_warnings_total > 0 unless millrace_mysql_warnings_total == millrace_mysql_warnings_total offset 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.table }} may differ from its records ({{ $labels.kind }}). See the worker's log."

      # Keep this above the longest rotation interval.
      - alert: MillraceRecordsNotLanding
        expr: millrace_sink_oldest_unlanded_seconds > 2 * 3600
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.connector }} has not landed a record that is {{ $value | humanizeDuration }} old."

      # Keep this above the commit interval. The metric is 0 while a table has never been complete.
      - alert: MillraceMirrorBehind
        expr: time() - (millrace_iceberg_mirror_complete_until_seconds > 0) > 3600
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "A table of {{ $labels.connector }} may lack MySQL's changes of the last {{ $value | humanizeDuration }}. See /millrace/."

      # Every worker reports it, until it is acknowledged.
      - alert: MillraceRecordsMissed
        expr: max by (connector, topic) (millrace_sink_offsets_missed) > 0
        labels: { severity: critical }
        annotations:
          summary: "Kafka removed records of {{ $labels.topic }} before {{ $labels.connector }} read them. Its trace names the remedy, and how to acknowledge this."

      - alert: MillraceRecordsSkipped
        expr: increase(kafka_connect_task_error_total_records_skipped[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.connector }} skips records, as errors.tolerance=all says."
