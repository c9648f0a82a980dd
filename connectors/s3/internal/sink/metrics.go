package sink

import "github.com/millrace-cdc/millrace/connect"

type metrics struct {
	objects, records, bytes connect.Counter
	replays, closedEarly    connect.Counter
	deletions, lateRecords  connect.Counter
	buffered, spilled       connect.Gauge
}

func newMetrics(m connect.Metrics) metrics {
	return metrics{
		objects:     m.Counter("millrace_s3_objects_total", "Objects published."),
		records:     m.Counter("millrace_s3_records_total", "Records in published objects."),
		bytes:       m.Counter("millrace_s3_bytes_total", "Bytes in published objects."),
		replays:     m.Counter("millrace_s3_replayed_cuts_total", "Pending segments taken over from an earlier task."),
		closedEarly: m.Counter("millrace_s3_memory_cuts_total", "Segments closed early for lack of memory."),
		deletions:   m.Counter("millrace_s3_deleted_objects_total", "Old objects deleted because their records land again."),
		lateRecords: m.Counter("millrace_s3_late_records_total", "Records published into a directory that had its _SUCCESS already."),
		spilled:     m.Gauge("millrace_s3_spilled_bytes", "Disk space held by objects not yet published."),
		buffered:    m.Gauge("millrace_s3_buffered_bytes", "Memory held by objects not yet published."),
	}
}

func (m *metrics) published(records, bytes int64) {
	m.objects.Add(1)
	m.records.Add(float64(records))
	m.bytes.Add(float64(bytes))
}
