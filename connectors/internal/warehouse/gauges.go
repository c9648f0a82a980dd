package warehouse

import "github.com/millrace-cdc/millrace/connect"

// gauges shows a report in the task's metrics. A table has a series only once it has been suspect or stale.
type gauges struct {
	metrics  connect.Metrics
	suspects flags[Suspect]
	stale    flags[sourceTable]
}

func (g *gauges) show(r *report) {
	labels := make([]Suspect, len(r.suspects))
	for i, s := range r.suspects {
		labels[i] = Suspect{Source: s.Source, SourceTable: s.SourceTable, Kind: s.Kind}
	}
	g.suspects = g.suspects.raiseOnly(labels, func(s Suspect) connect.Gauge {
		return g.metrics.Gauge("millrace_sink_table_suspect", "1 while a table's landed rows may differ from MySQL's.",
			"source", s.Source, "table", s.SourceTable, "kind", string(s.Kind))
	})
	g.stale = g.stale.raiseOnly(r.stale, func(t sourceTable) connect.Gauge {
		return g.metrics.Gauge("millrace_sink_stale_table_followed", "1 while a table is stale at its source, and this sink follows its gaps.",
			"source", t.source, "table", t.table)
	})
}

// flags are the series of one metric that are 1.
type flags[K comparable] map[K]connect.Gauge

// raiseOnly sets the series of keys to 1 and the others to 0, and returns the former.
func (f flags[K]) raiseOnly(keys []K, newGauge func(K) connect.Gauge) flags[K] {
	raised := make(flags[K], len(keys))
	for _, key := range keys {
		raised[key] = f[key]
		if raised[key] == nil {
			raised[key] = newGauge(key)
			raised[key].Set(1)
		}
	}
	for key, gauge := range f {
		if raised[key] == nil {
			gauge.Set(0)
		}
	}
	return raised
}
