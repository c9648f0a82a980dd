# Prometheus rules. Scrape every worker's /metrics, and alert on `up` for that job as well.
groups:
  - name: millrace
    rules:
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

      - alert: MillraceSourceLags
        expr: millrace_mysql_lag_seconds > 600
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.connector }} is {{ $value | humanizeDuration }} behind MySQL."

      - alert: MillraceBinlogAboutToExpire
        expr: millrace_mysql_binlog_retention_left_seconds < 6 * 3600
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "MySQL may soon purge binlog that {{ $labels.connector }} needs. Raise binlog_expire_logs_seconds."

      - alert: MillraceTableSetAside
        expr: millrace_mysql_table_set_aside > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.connector }} no longer captures {{ $labels.table }}. /millrace/ names the cause."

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
