rule_files: [../../../examples/alerts.yaml]
tests:
  - name: a healthy pipeline is quiet, also after a restart and an old warning
    interval: 1m
    input_series:
      - { series: 'kafka_connect_connector_status{connector="c",task="0",status="running"}', values: 1x90 }
      - { series: 'millrace_task_restarts_total{connector="c",task="0"}', values: 0x80 1x10 }
      - { series: 'millrace_mysql_lag_seconds{connector="c"}', values: 0x90 }
      - { series: 'millrace_mysql_binlog_retention_left_seconds{connector="c"}', values: 2592000x90 }
      - { series: 'millrace_mysql_warnings_total{connector="c",kind="k",table="t"}', values: 3x90 }
      - { series: 'millrace_sink_oldest_unlanded_seconds{connector="s"}', values: 3500x90 }
      - { series: 'millrace_sink_table_suspect{connector="s",source="c",table="t",kind="landing"}', values: 1x90 }
      - { series: 'millrace_mysql_table_stale{connector="c",task="0",table="kept"}', values: 1x90 }
      - { series: 'millrace_sink_stale_table_followed{connector="s",task="0",source="c",table="kept"}', values: 1x90 }
    promql_expr_test:
      - { expr: 'ALERTS{alertstate="firing"}', eval_time: 90m, exp_samples: [] }
  - name: each rule fires
    interval: 1m
    input_series:
      - { series: 'kafka_connect_connector_status{connector="c",task="0",status="failed"}', values: 1x30 }
      - { series: 'millrace_task_restarts_total{connector="c",task="0"}', values: 0+5x30 }
      - { series: 'up{job="millrace/data/millrace"}', values: 0x30 }
      - { series: 'millrace_cluster_idle_connectors{job="j"}', values: 1x30 }
      - { series: 'millrace_mysql_lag_seconds{connector="c"}', values: 700x30 }
      - { series: 'millrace_mysql_binlog_retention_left_seconds{connector="c"}', values: 60x30 }
      - { series: 'millrace_mysql_table_set_aside{connector="c",table="t"}', values: 1x30 }
      - { series: 'millrace_mysql_warnings_total{connector="c",kind="k",table="t"}', values: _x20 1x10 }
      - { series: 'millrace_sink_oldest_unlanded_seconds{connector="s"}', values: 9000x30 }
      - { series: 'millrace_sink_offsets_missed{connector="s",topic="t"}', values: 7x30 }
      - { series: 'kafka_connect_task_error_total_records_skipped{connector="s"}', values: 0+1x30 }
      - { series: 'millrace_sink_table_suspect{connector="s",source="c",table="a",kind="blocked"}', values: 1x30 }
      - { series: 'millrace_sink_table_suspect{connector="s",source="c",table="b",kind="refused"}', values: 1x30 }
      - { series: 'millrace_mysql_table_stale{connector="c",task="0",table="t"}', values: 1x30 }
      - { series: 'millrace_sink_stale_table_followed{connector="s",task="0",source="c",table="t"}', values: 0x30 }
    promql_expr_test:
      - { expr: 'count(count by (alertname) (ALERTS{alertstate="firing"}))', eval_time: 25m, exp_samples: [{ labels: "{}", value: 14 }] }
  - name: a stopped source, whose series every worker serves, fires once
    interval: 1m
    input_series:
      - { series: 'millrace_mysql_binlog_retention_left_seconds{connector="c",task="0",instance="a"}', values: 22000-60x30 }
      - { series: 'millrace_mysql_binlog_retention_left_seconds{connector="c",task="0",instance="b"}', values: 22000-60x30 }
    promql_expr_test:
      - { expr: 'count(ALERTS{alertstate="firing"})', eval_time: 25m, exp_samples: [{ labels: "{}", value: 1 }] }
  - name: a mend that does not land fires, although its kind changes
    interval: 1m
    input_series:
      - { series: 'millrace_sink_table_suspect{connector="s",source="c",table="t",kind="mending"}', values: 1x60 0x70 }
      - { series: 'millrace_sink_table_suspect{connector="s",source="c",table="t",kind="landing"}', values: 0x60 1x70 }
    promql_expr_test:
      - { expr: 'count(ALERTS{alertstate="firing"})', eval_time: 125m, exp_samples: [{ labels: "{}", value: 1 }] }
  - name: of three mirrors, only the one that has stopped advancing fires
    interval: 1m
    input_series:
      - { series: 'millrace_iceberg_mirror_complete_until_seconds{connector="current"}', values: 0+60x90 }
      - { series: 'millrace_iceberg_mirror_complete_until_seconds{connector="loading"}', values: 0x90 }
      - { series: 'millrace_iceberg_mirror_complete_until_seconds{connector="stuck"}', values: 60x90 }
    promql_expr_test:
      - { expr: 'count by (connector) (ALERTS{alertstate="firing"})', eval_time: 80m, exp_samples: [{ labels: '{connector="stuck"}', value: 1 }] }
