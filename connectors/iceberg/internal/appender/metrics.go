package appender

import (
	"time"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

type tableMetrics struct {
	commits, rows, files, bytes connect.Counter
	lastCommit                  connect.Gauge
}

func newTableMetrics(metrics connect.Metrics, table iceberg.Name) tableMetrics {
	label := []string{"table", table.String()}
	return tableMetrics{
		commits:    metrics.Counter("millrace_iceberg_append_commits_total", "Commits that have appended rows to the table.", label...),
		rows:       metrics.Counter("millrace_iceberg_append_rows_total", "Rows that have been appended to the table.", label...),
		files:      metrics.Counter("millrace_iceberg_append_files_total", "Data files that have been appended to the table.", label...),
		bytes:      metrics.Counter("millrace_iceberg_append_bytes_total", "Size of those files.", label...),
		lastCommit: metrics.Gauge("millrace_iceberg_append_last_commit_timestamp_seconds", "When the task last appended rows to the table.", label...),
	}
}

func (m tableMetrics) committed(files []iceberggo.DataFile) {
	m.commits.Add(1)
	m.files.Add(float64(len(files)))
	m.lastCommit.Set(float64(time.Now().Unix()))
	for _, file := range files {
		m.rows.Add(float64(file.Count()))
		m.bytes.Add(float64(file.FileSizeBytes()))
	}
}
