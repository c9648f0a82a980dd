package report

import (
	"strconv"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// FromOffset returns what an offset tells of a source that does not run, and sets the gauges that the alerts watch.
func FromOffset(offset connect.SourceOffset, now time.Time, metrics connect.Metrics) (report connect.Report) {
	aside, _ := parseSetAside(offset) // A task that starts says what is damaged.
	for _, t := range aside {
		setAsideGauge(metrics, t.Table).Set(1)
		report.Notices = append(report.Notices, t.notice())
	}
	report.Tables.SetAside = len(aside)

	stored, err := position.Parse(offset)
	eventTime, _ := offset["ts_sec"].(int64)
	watermark, _ := offset[debezium.OffsetWatermark].(int64)
	seconds := max(eventTime, watermark/1000, stored.FileTime)
	if err != nil || stored.PlaceEdited || stored.GTIDsEdited || seconds == 0 { // After an edit, the times are those of another place.
		return report
	}
	until := time.Unix(seconds, 0)
	lag := max(now.Sub(until), 0).Seconds()
	report.LagSeconds = &lag
	lagGauge(metrics).Set(lag)
	text, _ := offset[position.KeyRetention].(string)
	if retention, err := strconv.ParseFloat(text, 64); err == nil {
		report.LogExpires = expiry(until, retention)
		retentionGauge(metrics).Set(retention - lag)
	}
	return report
}
