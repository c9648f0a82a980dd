package warehouse

import (
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
)

// notice leaves out the source, which its remedy and its table's shards name.
func (s *Suspect) notice() connect.Notice {
	n := connect.Notice{
		Kind: connect.NoticeSuspect, Table: s.SourceTable, Message: s.Cause,
		Passing: s.Kind == table.Mending || s.Kind == table.Landing || s.isStarting,
	}
	if s.SourceTable == "" && s.Source != "" {
		n.Message = s.Source + ": " + s.Cause
	}
	if s.needsReload {
		n.Remedies = []connect.Remedy{{Action: connect.ActionReload, Connector: s.Source, Tables: []string{s.SourceTable}}}
	}
	return n
}

// describe also reports whether any of the shards still exists.
func (t *sinkTable) describe() (described connect.TableReport, isLive bool) {
	described.Name = t.name
	for _, s := range t.shards {
		described.Topics = append(described.Topics, s.topic())
		if !s.captured.Dropped {
			described.Shards = append(described.Shards, connect.Shard{Source: s.source.Connector, Table: s.id.QualifiedName()})
		}
	}
	slices.Sort(described.Topics)
	described.Topics = slices.Compact(described.Topics)
	return described, len(described.Shards) > 0
}

// Report implements [connect.Reporter].
func (s *reportServer) Report() connect.Report {
	r := s.report.Load()
	var notices []connect.Notice
	suspect := map[string]bool{}
	for i := range r.suspects {
		if entry := &r.suspects[i]; !entry.isStarting {
			notices = append(notices, entry.notice())
		}
		suspect[r.suspects[i].Table] = true
	}
	delete(suspect, "")
	return connect.Report{Tables: connect.TableCounts{Total: len(r.tables), Suspect: len(suspect)}, Notices: connect.FirstNotices(notices)}
}

// ReportTables implements [connect.Reporter].
func (s *reportServer) ReportTables() []connect.TableReport {
	r := s.report.Load()
	byTable, bySource := map[string][]connect.Notice{}, map[string][]connect.Notice{}
	for i := range r.suspects {
		if entry := &r.suspects[i]; entry.SourceTable == "" {
			bySource[entry.Source] = append(bySource[entry.Source], entry.notice())
		} else {
			byTable[entry.Table] = append(byTable[entry.Table], entry.notice())
		}
	}
	tables := slices.Clone(r.tables)
	for i := range tables {
		t := &tables[i]
		t.Notices = byTable[t.Name]
		for source, notices := range bySource {
			if slices.ContainsFunc(t.Shards, func(shard connect.Shard) bool { return shard.Source == source }) {
				t.Notices = append(t.Notices, notices...)
			}
		}
	}
	return tables
}
