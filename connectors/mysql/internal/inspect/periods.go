package inspect

import (
	"maps"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps/detect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/history"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
)

// period is a time in which the connector wrote values under the same settings.
// The first one also stands for the time before settings were recorded.
type period struct {
	start   connect.VersionStart
	props   connect.Props
	format  *record.Format
	planner *column.Planner
	rules   *detect.Rules
}

func (d *database) newPeriod(cfg *config.Config) *period {
	return &period{
		format: record.NewFormat(cfg, 0, &d.server.Facts), planner: &column.Planner{Options: &cfg.Values},
		rules: detect.NewRules(cfg, d.server.MariaDB),
	}
}

// appendPeriod adds a period if a record shows that a task has started with other settings.
func (d *database) appendPeriod(periods []*period, r gaps.Record) []*period {
	start := r.Start
	if start == nil || len(periods) > 0 && maps.Equal(periods[len(periods)-1].props, start.Settings.Props) {
		return periods
	}
	cfg, err := start.Settings.Restore(d.config)
	if err != nil { // The task that met these settings could not read them either, and has made its tables stale.
		cfg = d.config
	}
	var ran time.Time
	if start.Seconds > 0 {
		ran = time.Unix(start.Seconds, 0)
	}
	p := d.newPeriod(cfg)
	p.props = start.Settings.Props
	p.start = d.startOf(&history.Statement{File: start.File, Pos: start.Pos, GTIDs: start.GTIDs, Ran: ran, Recorded: r.Recorded}, start.Epoch)
	return append(periods, p)
}

// withSettings repeats a definition wherever a period begins that writes the table's values differently.
func withSettings(definitions []definition, periods []*period) (all []definition) {
	for i, current := range definitions {
		all = append(all, current)
		lastPeriod := len(periods) - 1
		if i+1 < len(definitions) {
			lastPeriod = definitions[i+1].period
		}
		for next := current.period + 1; next <= lastPeriod; next++ {
			if !periods[next].rules.WritesLike(periods[current.period].rules, current.table) {
				current.period, current.start = next, periods[next].start
				all = append(all, current)
			}
			// Settings that give the same form may still differ in what they alter, and rows are read with the newest.
			all[len(all)-1].period = next
		}
	}
	return all
}
