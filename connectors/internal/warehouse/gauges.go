package warehouse

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
)

// gauges shows a report in the task's metrics. A table has a series only once it has been suspect or stale.
type gauges struct {
	metrics connect.Metrics
	raised  map[series]connect.Gauge
}

// series has no kind if it is one of millrace_sink_stale_table_followed.
type series struct {
	table sourceTable
	kind  table.SuspicionKind
}

func (g *gauges) show(r *report) {
	raised := make(map[series]connect.Gauge, len(g.raised))
	for _, s := range r.suspects {
		g.raise(series{sourceTable{s.Source, s.SourceTable}, s.Kind}, raised)
	}
	for _, t := range r.stale {
		g.raise(series{table: t}, raised)
	}
	for s, gauge := range g.raised {
		if raised[s] == nil {
			gauge.Set(0)
		}
	}
	g.raised = raised
}

func (g *gauges) raise(s series, raised map[series]connect.Gauge) {
	gauge := g.raised[s]
	switch {
	case gauge != nil:
	case s.kind == "":
		gauge = g.metrics.Gauge("millrace_sink_stale_table_followed", "1 while a table is stale at its source, and this sink follows its gaps.",
			"source", s.table.source, "table", s.table.table)
	default:
		gauge = g.metrics.Gauge("millrace_sink_table_suspect", "1 while a table's landed rows may differ from MySQL's.",
			"source", s.table.source, "table", s.table.table, "kind", string(s.kind))
	}
	gauge.Set(1)
	raised[s] = gauge
}
