package report

import (
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

// The states of a stale table's mend.
const (
	MendNotRequested = "not_requested"
	MendWaiting      = "waiting"
	MendRunning      = "running"
	MendRefused      = "refused"
)

// StaleTable is a table whose delivered rows may be wrong, missing or dead.
type StaleTable struct {
	Table  string    `json:"table"`
	Since  time.Time `json:"since"`
	Causes []string  `json:"causes"`
	Mend   string    `json:"mend"`
	// Refusal says why a mend is refused, and what to do instead.
	Refusal string `json:"refusal,omitempty"`
	// NotBefore is set while a mend waits out the interval after the last one.
	NotBefore time.Time `json:"not_before,omitzero"`
}

func (t *StaleTable) notice() connect.Notice {
	n := connect.Notice{Kind: connect.NoticeStale, Table: t.Table, Since: t.Since, Message: t.Causes[0]}
	switch t.Mend {
	case MendRunning:
		n.Message, n.Passing = n.Message+"; it is being reloaded", true
	case MendWaiting:
		n.Message, n.Passing = n.Message+"; it waits to be reloaded", true
	case MendRefused:
		n.Message, n.Remedies = n.Message+"; the source will not reload it by itself. "+t.Refusal, reload(t.Table)
	default:
		n.Message, n.Remedies = n.Message+"; no sink has asked for a reload", reload(t.Table)
	}
	return n
}

// StaleTables shows the stale tables in the metrics and over HTTP. It is safe for concurrent use.
type StaleTables struct {
	reporter *Reporter
	mu       sync.Mutex
	tables   []StaleTable
	// refused has an entry for each table whose gauge is 1, which says whether its mend is refused.
	refused map[string]bool
}

// Set replaces the list. The caller must not change tables afterwards.
func (s *StaleTables) Set(tables []StaleTable) {
	s.mu.Lock()
	defer s.mu.Unlock()
	refused := make(map[string]bool, len(tables))
	for _, t := range tables {
		refused[t.Table] = t.Mend == MendRefused
		if wasRefused, wasStale := s.refused[t.Table]; !wasStale || wasRefused != refused[t.Table] {
			s.setGauges(t.Table, true, refused[t.Table])
		}
	}
	for table := range s.refused {
		if _, isStale := refused[table]; !isStale {
			s.setGauges(table, false, false)
		}
	}
	s.tables, s.refused = tables, refused
}

func (s *StaleTables) setGauges(table string, stale, refused bool) {
	value := map[bool]float64{true: 1}
	metrics := s.reporter.metrics
	metrics.Gauge("millrace_mysql_table_stale", "1 for a table whose delivered rows may be wrong, missing or dead.", "table", table).Set(value[stale])
	metrics.Gauge("millrace_mysql_table_mend_refused", "1 for a stale table that the source will not reload by itself.", "table", table).Set(value[refused])
}

func (s *StaleTables) notices() []connect.Notice {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]connect.Notice, len(s.tables))
	for i := range s.tables {
		all[i] = s.tables[i].notice()
	}
	return all
}

// ServeHTTP answers with the list as a JSON array.
func (s *StaleTables) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	tables := append([]StaleTable{}, s.tables...)
	s.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(tables) // Only a client that has left can fail it.
}
